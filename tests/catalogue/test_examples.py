"""Each example runs in a real kernel. The faulty one gives its code alone, and the fixed one no alarm."""

import re
from functools import partial

import pytest

from rlinspect.report.catalogue import CATALOGUE, EXAMPLE, INSTALLATION_CODES, TEXT
from tests.installation.environments import alarms
from tests.support import Kernel, needs

# The only blocks that belong to no code are the two cells that the examples follow.
FIRST_CELL, DOCTORS_FIRST_CELL = (
    block for block in EXAMPLE.findall(TEXT) if not any(block in e.examples for e in CATALOGUE.values())
)
ENV_CODES = [code for code in CATALOGUE if code not in INSTALLATION_CODES]


def libraries(code):
    return re.findall(r"^(?:from|import) (ray|torch)\b", CATALOGUE[code].examples[0], re.M)


def alarms_from(kernel, first_cell, example):
    """Those of the report that the example ends in, or of the pop-up under its crash."""
    assert kernel.run(first_cell).ok
    ran = kernel.run(example)
    if not ran.ok:
        assert re.search(r"^✗ ", ran.text, re.M), ran.tracebacks
        return alarms(kernel.last_report())
    result = f"Out.get({ran.reply['execution_count']})"
    report = kernel.value(f"{result}.to_dict() if hasattr({result}, 'findings') else None")
    return alarms(report) if report else []


def verify(code, run):
    faulty, fixed = CATALOGUE[code].examples
    assert [(found["code"], found["severity"]) for found in run(faulty)] == [(code, CATALOGUE[code].severity)]
    assert run(fixed) == []


@pytest.fixture(scope="module")
def plain_kernel(tmp_path_factory):
    with Kernel(tmp_path_factory.mktemp("examples")) as kernel:
        yield kernel


@pytest.fixture(scope="module")
def trainers_kernel(tmp_path_factory):
    with Kernel(tmp_path_factory.mktemp("examples"), isolated=True) as kernel:
        yield kernel


@pytest.mark.parametrize("code", [code for code in ENV_CODES if not libraries(code)])
def test_an_example(plain_kernel, code):
    verify(code, partial(alarms_from, plain_kernel, FIRST_CELL))


@pytest.mark.slow
@pytest.mark.parametrize("code", list(filter(libraries, ENV_CODES)))
def test_an_example_with_a_trainers_library(trainers_kernel, code):
    needs(*libraries(code))
    verify(code, partial(alarms_from, trainers_kernel, FIRST_CELL))


@pytest.mark.slow
@pytest.mark.parametrize("code", sorted(INSTALLATION_CODES))
def test_an_example_in_a_venv_of_its_own(env, code):
    def in_a_new_kernel(example):
        with env.kernel(PIP_COMPILE="false") as kernel:
            return alarms_from(kernel, DOCTORS_FIRST_CELL, example)

    verify(code, in_a_new_kernel)
