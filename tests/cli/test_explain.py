import pytest

import rlinspect
from tests.cli.shell import LOG, codes


def test_standard_input(cli):
    report = cli.report("explain", input=LOG, status=1)
    assert codes(report) == ["step-return"]
    assert report["findings"][0]["source"]["file"] == "/home/zoé/train.py"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_log_from_windows_reads_as_a_clean_one(cli, encoding):
    (cli.folder / "train.log").write_bytes(LOG.replace("\n", "\r\n").encode(encoding))
    assert cli.report("explain", "train.log", status=1) == rlinspect.explain(LOG).to_dict()


def test_stray_bytes_and_an_ascii_terminal_do_not_hide_the_cause(cli):
    (cli.folder / "train.log").write_bytes(b"\0\0\xff\x81 d\xe9but\n" + LOG.encode())
    cli.variables["PYTHONIOENCODING"] = "ascii"
    ran = cli("explain", "train.log")
    assert ran.returncode == 1
    assert "step-return" in ran.stdout


def test_an_unrelated_log_is_ok(cli):
    log = 'Traceback (most recent call last):\n  File "a.py", line 1, in <module>\nKeyError: 3'
    assert cli.report("explain", "-", input=log, status=0)["findings"] == []


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("gone.log", "No such file"),
        (".", "Is a directory"),
        ("a.ipynb", "is a notebook"),
        ("-", "Standard input is empty"),
    ],
)
def test_what_is_no_log_is_refused(cli, name, cause):
    assert cause in cli.refusal("explain", name)
