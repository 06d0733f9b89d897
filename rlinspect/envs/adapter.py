"""What all families share: the step record, the rules on its values, and how an env is driven."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

from rlinspect.envs.declarations import read_space, space_faults
from rlinspect.envs.families import wrapped_by
from rlinspect.envs.faults import Fault, Site, breach, value_faults
from rlinspect.envs.habits import excused
from rlinspect.envs.signals import FLAG, INFO, REWARD
from rlinspect.structure import ABSENT, Spec, compile_space
from rlinspect.structure.actions import action_spec
from rlinspect.structure.paths import Path, Unlisted
from rlinspect.structure.summary import counted, described


class Step(NamedTuple):
    """What one call gave, in gymnasium's order. With many agents each part is a dict of them."""

    observation: Any = ABSENT
    reward: Any = ABSENT
    terminated: Any = ABSENT
    truncated: Any = ABSENT
    info: Any = ABSENT


NAMES = Step("obs", "reward", "terminated", "truncated", "info")


class Chooser(Protocol):
    """Picks the action of one agent, or of a whole env."""

    def __call__(self, spec: Spec, observation: Any, info: Any, agent: Hashable = None) -> Any: ...


class Adapter:
    """One layer of an env. It judges the calls that it is shown, whoever made them, and can make its own.

    Making one only reads attributes of the env. This base class follows gymnasium's protocol.
    """

    methods: tuple[str, ...] = ("reset", "step")
    """The methods whose results it judges."""
    takes_action = "step"
    space_members = ("observation_space", "action_space")
    step_form = "(observation, reward, terminated, truncated, info)"
    reset_form = "(observation, info)"
    subjects: dict[str, tuple[str, ...]] = {"reset": ("observation", "info"), "step": Step._fields}
    """The parts of each method's result, in order."""
    repeats_with_seed = True
    """False where a seed does not promise the same run."""
    is_batch = False

    def __init__(self, env: Any) -> None:
        self.env = env
        self.last: tuple[Any, ...] = Step()
        """The latest result that could be read, as a `Step` or a plain tuple like it."""
        self.compile()

    def __getstate__(self) -> dict[str, Any]:
        """A copy remembers where the episode stands, and compiles its own specs, which hold closures."""
        kept = {name: value for name, value in vars(self).items() if not isinstance(value, Spec)}
        return kept | {"specs": None, "step_fits": None, "last": Step()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.compile()

    # The contract

    def compile(self) -> None:
        """Read the spaces, for the first time or after they have changed."""
        self.specs, self.action_spec = self.make_specs()
        self.step_fits = five_fit(self.specs)
        self.__dict__.pop("sent_spec", None)

    def make_specs(self) -> tuple[Step, Spec]:
        observations, actions = (compile_space(read_space(self.env, name)) for name in self.space_members)
        return Step(observations, REWARD, FLAG, FLAG, INFO), actions

    @property
    def observation_spec(self) -> Spec:
        spec: Spec = self.specs.observation
        return spec

    @cached_property
    def sent_spec(self) -> Spec:
        """The action spec, widened to the forms in which trainers send actions."""
        return action_spec(self.action_spec)

    def declared(self) -> Iterator[tuple[str, Spec, Site]]:
        """Each space of the env: its name for a message, its spec, and where it comes from."""
        for member, spec in zip(self.space_members, (self.observation_spec, self.action_spec)):
            yield member, spec, Site(member)

    def declaration_faults(self) -> Iterator[Fault]:
        """What is wrong before anything runs."""
        for name, spec, site in self.declared():
            yield from space_faults(self.env, name, spec, site)

    def faults(self, method: str, result: Any, action: Any = None) -> list[Fault]:
        """Judge the result of a call, and remember it."""
        if method == "step" and self.step_fits(result):
            self.last = result
            return self.sequel_faults(method, result, action)
        is_pair = method == "reset" and type(result) is tuple and len(result) == 2
        if is_pair and self.step_fits((result[0], 0.0, False, False, result[1])):
            self.last = Step(result[0], ABSENT, ABSENT, ABSENT, result[1])
            return self.sequel_faults(method, self.last, action)
        found: list[Fault] = []
        self.last = step = self.read(method, result, found)
        for subject, name, value, spec in zip(Step._fields, NAMES, step, self.specs):
            if value is not ABSENT and not spec.fits(value):
                found += value_faults(subject, name, value, spec, self.site(method, subject, result))
        found += self.sequel_faults(method, step, action)
        return [fault for fault in found if not excused(self.env, fault)]

    def sequel_faults(self, method: str, step: tuple[Any, ...], action: Any) -> list[Fault]:
        """The family's rules beyond each part's spec, such as those that span calls."""
        return []

    @property
    def has_sequel_rules(self) -> bool:
        """If not, a step that fits has no fault."""
        return type(self).sequel_faults is not Adapter.sequel_faults

    def action_faults(self, action: Any) -> list[Fault]:
        if self.sent_spec.fits(action):
            return []
        return value_faults("action", "action", action, self.sent_spec, Site(self.takes_action, (), "sender"))

    def read(self, method: str, result: Any, found: list[Fault]) -> Step:
        """The record of a result. Where its form is wrong, add to `found` and keep what can be kept."""
        subjects = self.subjects[method]
        if isinstance(result, tuple) and len(result) == len(subjects) and not self.is_bare(method, result):
            return Step(**dict(zip(subjects, result)))
        found.append(self.wrong_form(method, result))
        if method == "reset":
            return Step(result if self.is_bare(method, result) else ABSENT)
        if isinstance(result, tuple | list) and len(result) in (4, 5):
            return Step(result[0], result[1], result[2] if FLAG.fits(result[2]) else ABSENT)
        return Step()

    def is_bare(self, method: str, result: Any) -> bool:
        """Whether the result of `reset` is an observation with no info beside it."""
        if method != "reset" or result is None:
            return False
        if not isinstance(result, tuple):
            return not (isinstance(result, list) and len(result) == 2 and isinstance(result[1], dict))
        spec = self.observation_spec
        if len(result) == 2 and (spec.fits(result[0]) or not _has_errors(spec, result[0])):
            return False
        return not _has_errors(spec, result)

    def wrong_form(self, method: str, result: Any) -> Fault:
        form = self.reset_form if method == "reset" else self.step_form
        size = len(self.subjects[method])
        got = counted(len(result), "value") if isinstance(result, tuple) else described(result)
        advice, repair = f"Return `{form}` on every path through `{method}`.", None
        if self.is_bare(method, result):
            got = "only the observation"
            repair = self.missing_info_repair()
        elif isinstance(result, list) and len(result) == size:
            repair = "tuple({x})"
        elif isinstance(result, tuple) and len(result) == size - 1 == 4:
            if FLAG.fits(result[3]):
                repair = "{x}, {{}}"
            else:
                advice += (
                    " Split `done` in two: `terminated` when the task ends, `truncated` when time runs out."
                )
        problem = f"returns {got}, but must return {form}"
        return breach(
            f"{method}-return", f"{method}()", problem, advice, Site(method), repair=repair, value=result
        )

    def missing_info_repair(self) -> str:
        return "{x}, {{}}"

    def site(self, method: str, subject: str, result: Any) -> Site:
        if self.is_bare(method, result):
            return Site(method)
        return Site(method, (self.subjects[method].index(subject),))

    def observation_site(self, method: str, result: Any, path: Path) -> Site:
        site = self.site(method, "observation", result)
        return site._replace(path=site.path + path)

    def declaring_site(self, subject: str, path: Path) -> Site:
        """Where the part of the observation space or the action space at `path` comes from."""
        listed = tuple(key for key in path if not isinstance(key, Unlisted))
        return Site(self.space_members[subject == "action"], listed)

    # Driving

    @cached_property
    def takes_seed(self) -> bool:
        return _takes_seed(self.env)

    def reset(self, seed: int | None) -> Any:
        return self.env.reset(seed=seed) if seed is not None and self.takes_seed else self.env.reset()

    def choose(self, chooser: Chooser) -> Any:
        return chooser(self.action_spec, self.last[0], self.last[4])

    def step(self, action: Any) -> Any:
        return self.env.step(action)

    def is_over(self) -> bool:
        """Whether the env needs a reset. A senseless flag counts as set, since resetting is safe."""
        _, _, terminated, truncated, _ = self.last
        if terminated is False and truncated is False:
            return False
        return self.last[0] is ABSENT or is_set(terminated) or is_set(truncated)

    def reset_code(self, seed: int | None) -> list[str]:
        """What `reset` does, as lines of Python that leave its result in `result`."""
        return [f"result = env.reset({f'seed={seed}' if seed is not None and self.takes_seed else ''})"]

    def step_code(self) -> list[str]:
        return ["result = env.step(action)"]


def get_keyword_action(keywords: Mapping[str, Any]) -> Any:
    """Return the action, or the agent for `observe`, of a call that has only keyword arguments."""
    return keywords.get("action", keywords.get("actions", next(iter(keywords.values()), None)))


def is_set(flag: Any) -> bool:
    if FLAG.fits(flag):
        return bool(flag)
    try:
        return flag is not ABSENT and bool(np.any(list(flag.values()) if isinstance(flag, dict) else flag))
    except Exception:
        return True


def _has_errors(spec: Spec, value: Any) -> bool:
    return any(
        m.severity == "error" and m.code.startswith(("wrong-s", "wrong-t")) for m in spec.mismatches(value)
    )


def five_fit(specs: Iterable[Spec]) -> Callable[[Any], bool]:
    observation, reward, terminated, truncated, info = (spec.fits for spec in specs)

    usual = False if terminated(False) and truncated(False) else object()  # asked once, not on each step

    def fits(result: Any) -> bool:
        if type(result) is not tuple or len(result) != 5:
            return False
        a, b, c, d, e = result
        return (
            (c is d is usual or (terminated(c) and truncated(d))) and observation(a) and reward(b) and info(e)
        )

    return fits


def _takes_seed(env: Any) -> bool:
    """Whether `reset(seed=…)` works, looking through wrappers that pass any keyword on."""
    try:
        parameters = inspect.signature(type(env).reset).parameters
    except (TypeError, ValueError):
        return True
    if "seed" in parameters:
        return True
    passes_on = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    return passes_on and all(map(_takes_seed, wrapped_by(env)))
