"""Spaces compiled to trees of specs, and values held against them."""

from rlinspect.lineage import is_a
from rlinspect.structure import arrays, containers, dm_specs, graphs, scalars, sequences  # noqa: F401
from rlinspect.structure.compiling import compile_space, is_space
from rlinspect.structure.examples import compile_example
from rlinspect.structure.findings import value_findings
from rlinspect.structure.spec import ABSENT, Mismatch, Spec

__all__ = [
    "ABSENT",
    "Mismatch",
    "Spec",
    "compile_example",
    "compile_space",
    "is_a",
    "is_space",
    "value_findings",
]
