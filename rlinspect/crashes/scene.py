"""All that is left of a crash: its errors, their frames, the workers' output and the objects nearby."""

from __future__ import annotations

import ast
import linecache
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from traceback import format_exception
from types import FunctionType
from typing import Any

from rlinspect.crashes.chain import chain, message
from rlinspect.crashes.flow import Flow
from rlinspect.crashes.logs import Frame, Traceback, tracebacks
from rlinspect.crashes.logs.records import RL_LIBRARIES
from rlinspect.crashes.stops import Stop, env_of, held, stops_of
from rlinspect.crashes.symptoms import symptoms
from rlinspect.crashes.triage import beneath_callbacks, tells_of_a_worker
from rlinspect.crashes.workers import dead_actors_log, untangled
from rlinspect.envs import is_env
from rlinspect.lineage import library
from rlinspect.source.syntax import definition
from rlinspect.structure import is_a

SB3_MODEL = "stable_baselines3.BaseAlgorithm"
_TUNE_RESULTS = ("ray.ResultGrid", "ray.Result")
_MOST_STOPS = 300
_MOST_TRIALS = 3
_SYMPTOMS_OF_PLACES = {
    "refusal": r"preprocessors.py:check_shape|pre_checks/env.py|env_checker.py",
    "flattened": r"flatten_observations.py|:flatten_inputs_to_1d_tensor|spaces/utils.py:_?(un)?flatten",
    "agents": r"multi_agent_(env|episode)|pettingzoo/|evaluation/(collectors|sampler|episode|env_runner_v2)",
}
_HANDLES_OBSERVATIONS = (
    r"^(gym|gymnasium|pettingzoo|shimmy|stable_baselines3|sb3_contrib|ray/rllib)/.*:_?"
    r"(reset|step(_wait)?$|sample$|collect_rollouts|predict|compute_single_action|(un)?flatten|check_\w*env)"
    r"|subproc_vec_env.py:_worker|async_vector_env.py:_async_worker"
)
# Returns are computed from the trainer's own arrays.
_HAS_NO_OBSERVATIONS = r"callbacks?(\.py|/)|logger\.py|buffers.py:compute_returns_and_advantage"


@dataclass(eq=False)
class Scene:
    error: BaseException | None = None
    stderr: str = ""
    namespace: Mapping[str, Any] = field(default_factory=dict)
    """The user's globals, for when no frame leads to them."""
    cell: str = ""
    """The text of the cell, for the same case."""
    subject: Any = None
    """A model, an algorithm, a Tune result or an env that the user asked about."""

    # What failed

    @cached_property
    def exceptions(self) -> list[BaseException]:
        return chain(self.error)

    @cached_property
    def stacks(self) -> list[list[Stop]]:
        """The frames of each exception, outermost first."""
        return [list(stops_of(error))[-_MOST_STOPS:] for error in self.exceptions]

    @cached_property
    def stops(self) -> list[Stop]:
        """All frames, from the innermost of the first cause outwards."""
        return [stop for stack in self.stacks for stop in reversed(stack)]

    @cached_property
    def trial_errors(self) -> list[BaseException]:
        grids = [value for value in self.named if is_a(value, *_TUNE_RESULTS)]
        errors = [error for grid in grids for error in getattr(grid, "errors", None) or _own_error(grid)]
        return list({message(error): error for error in errors}.values())[:_MOST_TRIALS]

    @cached_property
    def remote_text(self) -> str:
        """What other processes said of their errors."""
        wrapped = [error for error in self.exceptions if _is_wrapped(error)] + self.trial_errors
        # AsyncVectorEnv keeps its worker's traceback in a local variable.
        traces = [stop.names.get("trace") for stop in self.stops if stop.function == "_raise_if_errors"]
        texts = [
            dead_actors_log("\n".join([self.stderr, *map(message, self.exceptions)])),
            untangled(self.stderr) if tells_of_a_worker(self.stderr) else "",
            *map(message, wrapped),
            *(trace for trace in traces if isinstance(trace, str)),
        ]
        return "\n".join(texts).strip()

    @cached_property
    def remote_errors(self) -> list[Traceback]:
        return tracebacks(self.remote_text) if self.remote_text else []

    @cached_property
    def errors(self) -> list[Traceback]:
        """Those of this process and of others, in one form. Causes come first."""
        pairs = zip(self.exceptions, self.stacks)
        local = [_record(error, stack) for error, stack in pairs if not _is_wrapped(error)]
        return sorted([*local, *self.remote_errors], key=lambda error: error.is_echo)

    @cached_property
    def failures(self) -> list[Traceback]:
        """An interrupt is no failure, though its frames still show what was running."""
        return [error for error in self.errors if error.type not in ("KeyboardInterrupt", "SystemExit")]

    @cached_property
    def causes(self) -> list[Traceback]:
        return [error for error in self.failures if not error.is_echo]

    @cached_property
    def text(self) -> str:
        """The crash as a log would show it."""
        own = format_exception(self.error) if self.error else []
        return "\n".join(
            ["" if tells_of_a_worker(self.stderr) else self.stderr, self.remote_text, "".join(own)]
        )

    @cached_property
    def symptoms(self) -> set[str]:
        shown = set()
        for error in self.causes:
            claim = error.last.text if error.type == "AssertionError" else ""
            shown |= symptoms(error.type, f"{claim} {error.message}")
            if re.search(r" in [\w.]*_space\b", claim):
                shown.add("refusal")
            shown |= {symptom for symptom, place in _SYMPTOMS_OF_PLACES.items() if error.through(place)}
        if not self.causes and any(map(_has_nan_weights, self.models[:1])):  # DQN trains on without an error
            shown.add("nan")
        return shown

    def through(self, place: str) -> bool:
        return any(error.through(place) for error in self.errors)

    def says(self, pattern: str) -> re.Match[str] | None:
        return next(filter(None, (error.says(pattern) for error in self.causes)), None)

    @cached_property
    def failed_on_observations(self) -> bool:
        """Whether a library failed while it handled what an env gave, and not in the user's callback."""
        errors = [error for error in self.errors if not error.through(_HAS_NO_OBSERVATIONS)]
        if self.causes and all(error.is_echo for error in errors):
            return False  # the worker that they miss died in a callback
        return any(error.through(_HANDLES_OBSERVATIONS) for error in errors)

    @cached_property
    def is_in_a_library(self) -> bool:
        """Whether the error passed through an RL library, or came from dm-tree or optree itself."""
        stacks = (beneath_callbacks([frame.module for frame in error.frames]) for error in self.errors)
        is_in_rl = any(module.startswith(RL_LIBRARIES) for stack in stacks for module in stack)
        is_in_nests = any(error.at("^(tree|optree)/") for error in self.errors)
        return is_in_nests or bool(self.remote_errors) or is_in_rl

    @cached_property
    def trainer(self) -> str | None:
        if is_a(self.subject, SB3_MODEL) or self.through("^(stable_baselines3|sb3_contrib)/"):
            return "sb3"
        if library(type(self.subject)) == "ray" or self.through("^ray/rllib/"):
            return "rllib"
        return "sb3" if self.models and not self.errors else None

    # What is nearby

    @cached_property
    def flow(self) -> Flow:
        return Flow([stop for stop in self.stops if stop.is_users], self.globals)

    @cached_property
    def globals(self) -> Mapping[str, Any]:
        users = [s.frame.f_globals for s in self.stops if s.is_users or s.library == "__main__"]
        return self.namespace or (users[-1] if users else {})

    @cached_property
    def words(self) -> dict[str, None]:
        """Those of the failing cell or script, then those of the functions that it names, nearest first."""
        files = {stop.file for stop in self.stops if stop.is_users}
        texts = ["".join([self.cell, *(line for file in files for line in linecache.getlines(file))])]
        words: dict[str, None] = {}
        for text in texts:  # which grows meanwhile
            new = dict.fromkeys(word for word in re.findall(r"\w+", text) if word not in words)
            words |= new
            texts += filter(None, (self._text_of(self.globals.get(word)) for word in new))
        return words

    def _text_of(self, function: Any) -> str:
        is_own = type(function) is FunctionType and function.__globals__ is self.globals
        found = definition(function.__code__) if is_own else None
        return ast.unparse(found[1]) if found else ""

    @cached_property
    def named(self) -> list[Any]:
        """The values of the global names among those words."""
        return [self.subject, *(self.globals[word] for word in self.words if word in self.globals)]

    @cached_property
    def in_frames(self) -> list[Any]:
        inner = (stop for stop in self.stops if stop.names is not stop.frame.f_globals)
        return [value for stop in inner for value in stop.names.values()]

    def find(self, test: Callable[[Any], bool], anywhere: bool = False) -> list[Any]:
        """The objects that pass, nearest first: in the frames, in the cell, and then in all the globals."""
        others = [v for k, v in list(self.globals.items()) if not k.startswith("_")] if anywhere else []
        return list(filter(test, distinct([*self.in_frames, *self.named, *reversed(others)])))

    @cached_property
    def models(self) -> list[Any]:
        """Those of Stable-Baselines3. Without an error, any in the globals may be meant."""
        if self.subject is not None:
            return [self.subject] * is_a(self.subject, SB3_MODEL)
        return self.find(lambda value: is_a(value, SB3_MODEL), anywhere=not self.errors)

    def envs(self, anywhere: bool = False) -> list[Any]:
        """Envs, and those that a model, a runner or an agent holds."""
        holders = self.find(lambda value: is_env(value) or is_env(env_of(value)), anywhere)
        return distinct(holder if is_env(holder) else env_of(holder) for holder in holders)


def distinct(values: Iterable[Any]) -> list[Any]:
    return list({id(value): value for value in values}.values())


def _has_nan_weights(model: Any) -> bool:
    policy = held(model, "policy")
    return policy is not None and any(weights.isnan().any() for weights in policy.parameters())


def _own_error(result: Any) -> Iterator[BaseException]:
    if isinstance(error := held(result, "error"), BaseException):
        yield error


def _is_wrapped(error: BaseException) -> bool:
    return is_a(error, "ray.RayTaskError") or "Traceback (most recent call last)" in message(error)


def _record(error: BaseException, stack: list[Stop]) -> Traceback:
    def text(stop: Stop) -> str:
        return linecache.getline(stop.file, stop.line).strip() if stop is stack[-1] else ""

    frames = tuple(Frame(stop.file, stop.line, stop.function, text(stop)) for stop in stack)
    return Traceback(type(error).__name__, message(error), frames)
