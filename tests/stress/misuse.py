"""Seeded misuse of every public object. It may raise, but never from inside compiled code.

Numba's bounds checks are on, so an index that would have killed the interpreter raises there.
"""

import copy
import faulthandler
import inspect
import multiprocessing
import pickle
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator, Mapping, Sized
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from random import Random
from typing import Any

import gymnasium as gym
import numpy as np
import pettingzoo
from numba.core.errors import TypingError

import gridplay
from gridplay.envs.jit import compiled
from gridplay.envs.registry import GAMES
from gridplay.policies.specs import prepared_policy
from gridplay.sb3 import NativeVecEnv

from .sizes import SEARCHERS, SIZES

SCENES, TARGETS = 100, 200  # a game, and a scene
THREADED_ACTS = 2000  # a thread
_SCORERS = {"tetris": ["dt10", "pretrained:sample=true"], "jiaqi": ["pretrained:simulations=2"]}
_POLICY_METHODS = ["prepare", "reset", "act", "close"]
_NUMBERS = [0, 1, 2, -1, -2, 3, 4, 7, 30, 100, -100, 999, -999]
_ODDITIES = [*_NUMBERS, 2**63, 0.5, np.nan, None, "", [0, 0, 0], np.zeros(3)]
_ENVS, _SHARED_ENVS, _HUNG_SECONDS = 3, 256, 600


@contextmanager
def any_python_error() -> Iterator[None]:
    try:
        yield
    except TypingError:  # Numba refused to compile it, so nothing ran
        pass
    except Exception as error:
        *_, (frame, _) = traceback.walk_tb(error.__traceback__)
        assert frame.f_code.co_filename != compiled.__file__, "it reached compiled code"


class Keeper(gridplay.Policy):
    """Keeps each turn that it is shown, with what it reads."""

    def __init__(self, reads: str, kept: list[Any]) -> None:
        self.reads, self.kept = reads, kept

    def act(self, turn: gridplay.Turn) -> np.ndarray:
        self.kept.append((turn, self.reads))
        return (turn.masks * np.random.default_rng(turn.seeds).random(turn.masks.shape)).argmax(1)


class Scene:
    """What a user of one game holds, in two sizes, and all that has come of misusing it."""

    def __init__(self, name: str, rng: Random) -> None:
        self.rng, self.held, self.turns, self.envs = rng, list[Any](), list[Any](), list[Any]()
        self.policies = list[gridplay.Policy]()
        for size in ("smallest", "default"):
            self._furnish(name, SIZES[name][size])
        self.states = {each: each.to_text() for each in self.held if type(each) is gridplay.State}
        self.held += [*self.envs, *(turn for turn, _ in self.turns), *self.policies]

    def _furnish(self, name: str, options: Mapping[str, Any]) -> None:
        env_id, players, _ = GAMES[name]
        turns, seed = self.turns, self.rng.randrange(100)
        seats = {"opponent": Keeper("state", turns)} if players > 1 else {}
        batch = gym.make_vec(env_id, _ENVS, **options, **seats)
        singles = [gym.make(env_id, **options)]
        singles += [pettingzoo.make("aec", env_id, **options)] if players > 1 else []
        for env in singles:
            env.reset(seed=seed)
        for reads in ("state", "mask", *batch.game.observation_spaces):
            steps = self.rng.randrange(1, 6)
            self.held.append(gridplay.rollout(batch, Keeper(reads, turns), steps, seed=seed))
        states, adapter = batch.snapshot(), NativeVecEnv(name, _ENVS, **options)
        self.held += [adapter, adapter.reset(), batch.game, states, *states, states[0].record]
        self.envs += [batch, *singles]
        for spec in ["random", *SEARCHERS[name], *_SCORERS.get(name, [])]:
            with suppress(gridplay.UsageError):  # a shipped agent need not fit the size
                self.policies.append(prepared_policy(spec, batch.game))
        self.held.append(gridplay.make_policy(self.rng.choice(self.policies), singles[0]))

    def misuse(self) -> int:
        """Set upon one thing in every way. Returns how many of them raised nothing."""
        rng, done = self.rng, 0
        kind = rng.choice(list(dict.fromkeys(map(type, self.held))))  # so that each gets its turn
        target = rng.choice([each for each in self.held if type(each) is kind])
        acts = [partial(self._call, target, name) for name in _public_names(target, methods=True)]
        acts += [lambda: self._overwrite(self._reach(target)), lambda: self._copy(target)]
        for act in rng.sample(acts, len(acts)):
            with any_python_error():
                act()
                done += 1
        return done

    def examine(self) -> None:
        """Positions have not changed, and the envs hold possible ones."""
        for state, text in self.states.items():
            assert state.to_text() == text
            _examine(state)
        for env in self.envs:
            with suppress(gym.error.ResetNeeded):
                found = type(env).snapshot(env)
                for state in [found] if type(found) is gridplay.State else found:
                    _examine(state)

    def _reach(self, value: Any) -> Any:
        """It, or something that a few public attributes and items lead to."""
        while self.rng.random() < 0.5:
            if isinstance(value, Mapping | list | tuple) and value:
                value = self.rng.choice([*value.values()] if isinstance(value, Mapping) else value)
            elif names := _public_names(value, methods=False):
                value = getattr(value, self.rng.choice(names), None)
        return value

    def _odd(self, usual: Any) -> Any:
        """Most often something that is nearly right, or few calls would pass the first check."""
        rng = self.rng
        if usual is None or rng.random() < 0.2:
            return rng.choice([self._reach(rng.choice(self.held)), *rng.sample(_ODDITIES, 2)])
        if isinstance(usual, gridplay.Turn):
            name = rng.choice(["inputs", "masks", "games", "rngs"])
            return replace(usual, **{name: self._odd(getattr(usual, name))})
        if isinstance(usual, np.ndarray) and usual.ndim and self._toss():
            shapes = [usual[:0], usual[:1], usual[::-1], usual[..., :1], usual[None]]
            return rng.choice([*shapes, usual.repeat(2, 0), usual.repeat(2, -1)])
        if isinstance(usual, np.ndarray | np.void):
            self._overwrite(usual := usual.copy())
            return usual
        alike = [each for each in self.held if type(each) is type(usual)]
        return rng.choice(alike or _NUMBERS)

    def _call(self, target: Any, name: str) -> None:
        """With one odd argument, or none."""
        method = getattr(target, name)
        parameters = inspect.signature(method).parameters.values()
        odd = self.rng.choice([*parameters, None])
        given = {}
        for each in parameters:
            if each is odd or each.default is each.empty or self.rng.random() < 0.2:
                usual = self._usual(each.name, target)
                given[each.name] = self._odd(usual) if each is odd else usual
        self.held.append(method(**given))

    def _usual(self, name: str, target: Any) -> Any:
        rng, state = self.rng, self.rng.choice([*self.states])
        reads = getattr(target, "reads", None)
        turn = rng.choice([turn for turn, kind in self.turns if kind == reads] or self.turns[0][:1])
        rows = np.zeros(len(target) if isinstance(target, Sized) else _ENVS, int)
        return {
            **dict.fromkeys(["actions", "games", "observers"], rows),
            **dict.fromkeys(["record", "state"], state.record),
            **dict.fromkeys(["action", "index", "player", "seed"], rng.randrange(4)),
            "masks": turn.masks,
            "rngs": turn.rngs,
            "turn": turn,
            "game": state.game,
            "kind": rng.choice([*state.game.observation_spaces]),
            "agent": "player_1",
            "text": self.states[state],
            "info": {"action_mask": turn.masks[:1]},
            "options": {"position": self.states[state], "reset_mask": rows == 0},
        }.get(name)

    def _overwrite(self, target: Any) -> None:
        rng = self.rng
        if isinstance(target, np.ndarray | np.void):
            with suppress(ValueError):
                target.setflags(write=True)
            while target.dtype.names and target[name := rng.choice(target.dtype.names)].ndim:
                target = target[name]
            target[name if target.dtype.names else ...] = np.array(rng.choice(_NUMBERS))
        elif names := _public_names(target, methods=False):
            name = rng.choice(names)
            setattr(target, name, self._odd(getattr(target, name)))

    def _copy(self, target: Any) -> None:
        duplicate = self.rng.choice([copy.copy, copy.deepcopy, _through_pickle])
        self.held.append(duplicate(target))

    def _toss(self) -> bool:
        return self.rng.random() < 0.5


def _public_names(value: Any, methods: bool) -> list[str]:
    """Of one of our objects. Pictures, declared options and, from here, rules are plain Python."""
    module = type(value).__module__
    if not module.startswith("gridplay.") or module.endswith(("picture", "options")):
        return []
    if methods and isinstance(value, compiled.Hooks):
        return []
    names = _POLICY_METHODS if isinstance(value, gridplay.Policy) else dir(value)
    names = [name for name in names if not name.startswith("_")]
    found = [name for name in names if inspect.isroutine(getattr(type(value), name, None))]
    found = [name for name in found if callable(getattr(type(value), name))]
    return found + ["__call__"] * callable(value) if methods else sorted({*names} - {*found})


def _through_pickle(value: Any) -> Any:
    return pickle.loads(pickle.dumps(value))


def _examine(state: gridplay.State) -> None:
    twin = state.game.from_text(state.to_text())  # which refuses an impossible position
    assert twin.legal_actions() == state.legal_actions()
    assert np.array_equal(twin.observe(), state.observe())


def misuse(name: str, scenes: int) -> int:
    """How many misuses raised nothing."""
    done = 0
    for seed in range(scenes):
        _watch_for_a_hang()
        scene = Scene(name, Random(seed))
        try:
            done += sum(scene.misuse() for _ in range(TARGETS))
            scene.examine()
        except Exception as error:
            error.add_note(f"in Scene({name!r}, Random({seed}))")
            raise
    return done


def share_among_threads(name: str, acts: int) -> int:
    """Three threads use one batch, one single env and one policy. Nothing may go wrong."""
    env_id, options = GAMES[name].env_id, {"illegal": "random"}
    batch, single = gym.make_vec(env_id, _SHARED_ENVS, **options), gym.make(env_id, **options)
    policy = prepared_policy(SEARCHERS[name][0], batch.game)
    standalone = gridplay.make_policy(policy, single)
    first = single.reset(seed=0)
    gridplay.rollout(batch, policy, 1, seed=0)

    def play_on() -> None:
        with suppress(gridplay.UsageError):  # another thread has ended the game
            single.step(standalone(*first))

    def work(rng: Random) -> int:
        step = partial(batch.step, rng.choices(range(single.action_space.n), k=_SHARED_ENVS))
        jobs: list[Callable[[], Any]] = [step, step, step, play_on, play_on, single.reset]
        jobs += [batch.reset, batch.action_masks, lambda: batch.snapshot().observe("board")]
        jobs += [lambda: gridplay.rollout(batch, policy, 1), lambda: _examine(single.snapshot())]
        jobs += [lambda: _examine(copy.deepcopy(batch).snapshot()[-1])]
        return sum(rng.choice(jobs)() is not None for _ in range(acts))

    sys.setswitchinterval(1e-5)
    with ThreadPoolExecutor(3) as threads:
        return sum(threads.map(work, map(Random, range(3))))


def in_a_child(work: Callable[..., int], *args: Any) -> int:
    """A dead or hung child prints where it was, and is a `BrokenProcessPool` here."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork"), _begin_child) as child:
        return child.submit(work, *args).result()


def _begin_child() -> None:
    warnings.simplefilter("ignore")
    faulthandler.enable(sys.__stderr__)
    _watch_for_a_hang()


def _watch_for_a_hang() -> None:
    faulthandler.dump_traceback_later(_HUNG_SECONDS, exit=True, file=sys.__stderr__)


def run() -> Iterator[str]:
    for name in SIZES:
        done = in_a_child(misuse, name, SCENES)
        in_a_child(share_among_threads, name, THREADED_ACTS)
        yield (
            f"{name}: {SCENES * TARGETS:,} objects misused, {done:,} times without an error; "
            f"{THREADED_ACTS:,} calls on each of 3 threads; none reached compiled code unchecked"
        )
