"""The Graph space: stacked nodes and edges, and links that index the nodes."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from rlinspect.lineage import is_a
from rlinspect.structure.compiling import compile_space, compiles
from rlinspect.structure.containers import wrong_container
from rlinspect.structure.paths import Field
from rlinspect.structure.sequences import StackedSpec, rows
from rlinspect.structure.spec import Mismatch, Part, Spec, Style, never
from rlinspect.structure.summary import counted, described

NODES, EDGES, LINKS = Field("nodes"), Field("edges"), Field("edge_links")


class _Links(Spec):
    def __init__(self, nodes: int, edges: int) -> None:
        super().__init__(None)
        self.nodes, self.edges, self.fits = nodes, edges, never

    @property
    def label(self) -> str:
        return f"integers below {self.nodes}, {(self.edges, 2)}"

    def inspect(self, value: Any) -> Iterator[Mismatch]:
        advice = "Give one row `[from, to]` for each edge, in an integer array."
        problem = f"is {described(value)}, but the graph needs integers of shape {(self.edges, 2)}"
        if not isinstance(value, np.ndarray):
            yield Mismatch("wrong-type", problem, advice)
        elif value.shape != (self.edges, 2):
            yield Mismatch("wrong-shape", problem, advice)
        elif value.dtype.kind not in "iu":
            yield Mismatch("wrong-dtype", problem, advice)
        elif (indices := np.argwhere((value < 0) | (value >= self.nodes))).size:
            element = tuple(indices[0].tolist())
            yield Mismatch(
                "out-of-bounds",
                f"links to node {value[element]}, "
                f"but the graph has {counted(self.nodes, 'node')}, counted from 0",
                "Number the nodes from 0, and renumber the links when a node goes.",
                element=element,
            )


@compiles("Graph")
class GraphSpec(Spec):
    def __init__(self, space: Any) -> None:
        super().__init__(space)
        declared = {NODES: space.node_space, EDGES: space.edge_space}
        self.stacks = {k: StackedSpec(s, compile_space(s)) for k, s in declared.items() if s is not None}
        self.children = dict(self.stacks.items())
        self.fits = lambda value: (
            not any(self.inspect(value))
            and not any(spec and spec.mismatches(item) for _, item, spec in self.parts(value))
        )

    @staticmethod
    def _holds(value: Any) -> bool:
        return is_a(value, "gymnasium.GraphInstance", "gym.GraphInstance")

    def inspect(self, value: Any) -> Iterator[Mismatch]:
        if not self._holds(value):
            advice = "Return `spaces.GraphInstance(nodes, edges, edge_links)`."
            yield wrong_container(value, "Graph takes a GraphInstance", advice)
        elif (
            EDGES not in self.stacks
            and (value.edges is not None or value.edge_links is not None)
            and not self.accepts(value)
        ):
            advice = "Declare an `edge_space`, or give None for both `edges` and `edge_links`."
            yield Mismatch("wrong-structure", "has edges, but the space has no edge space", advice)

    def parts(self, value: Any) -> Iterator[Part]:
        if not self._holds(value):
            return
        yield Part(NODES, value.nodes, self.stacks[NODES])
        if EDGES in self.stacks and (value.edges is not None or value.edge_links is not None):
            yield Part(EDGES, value.edges, self.stacks[EDGES])
            parts = [(getattr(value, key), stack) for key, stack in self.stacks.items()]
            sizes = [rows(part, stack.item) for part, stack in parts]
            # Links cannot be judged against nodes or edges that cannot be counted.
            if all(size or not stack.mismatches(part) for size, (part, stack) in zip(sizes, parts)):
                yield Part(LINKS, value.edge_links, _Links(*sizes))

    def draw(self, rng: np.random.Generator, count: int, style: Style = "random") -> list[Any]:
        library = next(kind for kind in type(self.space).__mro__ if kind.__name__ == "Graph").__module__
        graphs = []
        for nodes in self.stacks[NODES].draw(rng, count, style):
            edges = links = None
            if EDGES in self.stacks:
                (edges,) = self.stacks[EDGES].draw(rng, 1, style)
                size = (rows(edges, self.stacks[EDGES].item), 2)
                links = rng.integers(rows(nodes, self.stacks[NODES].item), size=size)
            graphs.append(sys.modules[library].GraphInstance(nodes, edges, links))
        return graphs
