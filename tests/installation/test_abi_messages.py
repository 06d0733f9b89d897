import pytest

from rlinspect.installation import abi_finding, ride_along

OLD_WORDING = "RuntimeError: module compiled against API version 0xe but this version of numpy is 0xd"
NEW_WORDING = (
    "module was compiled against NumPy C-API version 0x{} (NumPy {}) "
    "but the running NumPy has C-API version 0x11. Check the section C-API incompatibility"
)
SIZE = "numpy.{} size changed, may indicate binary incompatibility. Expected {} from C header, got {}"


@pytest.mark.parametrize(
    ("text", "said", "requirement"),
    [
        (OLD_WORDING, "numpy 1.20 or later (C API 0xe), but ran with numpy 1.16 to 1.19", "'numpy>=1.20,<2'"),
        (OLD_WORDING.replace(" but ", "\n   but\r\n"), "numpy 1.20 or later", "'numpy>=1.20,<2'"),
        (
            OLD_WORDING.replace("0xe", "0x10").replace("0xd", "0xf"),
            "ran with numpy 1.22 (C",
            "'numpy>=1.23,<2'",
        ),
        (NEW_WORDING.format("12", "2.0"), "ran with numpy 1.25 to 1.26", "'numpy>=2.0'"),
        (NEW_WORDING.format("2a", "2.19"), "numpy 2.19 or later", "'numpy>=2.19'"),
        (OLD_WORDING.replace("0xe", "0x2a"), "needs a newer numpy (C API 0x2a)", None),
        (
            "A module that was compiled using NumPy 1.x cannot be run in\nNumPy 2.2.6 as",
            "numpy 2.2.6",
            "'numpy<2'",
        ),
        (
            "compiled against ABI version 0x1000009 but this version of numpy is 0x2000000",
            "numpy 1,",
            "'numpy<2'",
        ),
        (
            "compiled against ABI version 0x2000000 but this version of numpy is 0x1000009",
            "numpy 2,",
            "'numpy>=2'",
        ),
        (SIZE.format("dtype", 96, 88), "built for numpy 1", "'numpy<2'"),
        (SIZE.format("ndarray", 96, 88), "another numpy", None),
        ("AttributeError: _ARRAY_API not found", "built for numpy 1", "'numpy<2'"),
        ("ImportError: numpy.core.multiarray failed to import", "another numpy", None),
    ],
)
def test_each_wording_gives_releases_and_a_command(text, said, requirement):
    finding = abi_finding(f"noise\n(pid=1) {text}\nmore noise")
    assert (finding.code, finding.blame, finding.confidence) == ("abi-mismatch", "installation", "likely")
    assert said in finding.message
    assert finding.fix.command == (requirement and f"python -m pip install {requirement}")


@pytest.mark.parametrize(
    "text",
    ["", "API version 0xe", SIZE.format("ufunc", 192, 216), "compiled against API version " * 50_000],
    ids=range(4),
)
def test_other_text_gives_nothing(text):
    assert abi_finding(text) is None


def test_an_abi_error_among_the_causes_leads():
    error = ImportError("the simulator could not start")
    error.__cause__ = RuntimeError(OLD_WORDING)
    first = ride_along(error=error)[0]
    assert (first.code, first.severity, first.aside) == ("abi-mismatch", "error", False)
