"""Who enters an arena. Users' code is imported only where its faults cost no one else."""

import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import Any

from ...common.errors import UsageError, is_users_code
from ...common.files import user_path
from ...common.imports import BrokenCode, has_scheme, require_trust, runs_code
from ...common.paths import without_folders
from ...common.seeds import global_generators
from ...common.workers.pool import Pool
from ...envs.core.game import Game
from ...policies.policy import FunctionPolicy, Policy, training_of
from ...policies.registry import policy_sources
from ...policies.runs.run import CHECKPOINT, CONFIG, Run
from ...policies.specs import PolicyLike, name_of, warn_of_hidden_run
from .forfeits import Forfeit
from .isolation import Isolated
from .submissions import submissions_in

IMPORT_SECONDS = 15.0  # or an arena's own timeout, if that is longer
_WHOLE_HISTORY = re.compile(r"(.+):([^:]*,)? *checkpoint *= *all *(,[^:]*)?", re.IGNORECASE)


@dataclass
class Entrant:
    name: str
    policy: Policy
    is_guest: bool = False  # a user's code
    forfeit: Forfeit | None = None  # of every game, since it cannot be imported


def named_entries(
    policies: Sequence[PolicyLike], kind: type[Game]
) -> tuple[list[tuple[str, PolicyLike]], dict[str, str]]:
    """A folder that is no run stands for its submissions, and `checkpoint=all` for a history.

    Also gives what such a folder holds besides, and why that is not entered.
    """
    skipped: dict[str, str] = {}
    entries = [entry for policy in policies for entry in _entries_in(policy, kind, skipped)]
    uses = Counter(name for name, _ in entries)
    return [(name if uses[name] == 1 else name_of(each), each) for name, each in entries], skipped


def with_earlier(
    specs: Sequence[Sequence[str]], given: list[tuple[str, PolicyLike]], trust: bool
) -> list[tuple[str, PolicyLike]]:
    """A resumed arena's entries, and then the late ones. One may be given again, by its name."""
    entries, late = [], list(given)
    for name, spec in specs:
        if again := next(
            (entry for entry in late if name in (entry[0], without_folders(entry[0]))), None
        ):
            late.remove(again)
        else:
            require_trust(spec, trust, "one of the policies")
        entries.append(again or (name, spec))
    return entries + late


def digest_of(source: PolicyLike, entrant: Entrant) -> int | None:
    """A checksum of a run's weights, or of an agent's file."""
    if has_scheme(source, "agent"):
        with suppress(OSError):
            return zlib.crc32(user_path(str(source).partition(":")[2].strip()).read_bytes())
    agent = getattr(getattr(entrant.policy, "network", entrant.policy), "agent", None)
    if entrant.is_guest or not hasattr(agent, "state_dict"):
        return None
    weights = agent.state_dict().values()  # type: ignore[union-attr]
    return zlib.crc32(b"".join(each.cpu().float().numpy().tobytes() for each in weights))


def _entries_in(
    policy: PolicyLike, kind: type[Game], skipped: dict[str, str]
) -> Iterator[tuple[str, PolicyLike]]:
    warn_of_hidden_run(policy, kind)
    if isinstance(policy, str) and (found := _WHOLE_HISTORY.fullmatch(policy.strip())):
        run, before, after = found.groups("")
        specs = (
            f"{run}:{before}checkpoint={steps}{after}" for steps in Run(user_path(run)).history()
        )
        yield from ((spec, spec) for spec in specs)
        return
    is_name = isinstance(policy, str) and policy.strip().lower() in {"", *policy_sources(kind)}
    folder = None if is_name else _as_folder(policy)
    if folder is None or any((folder / file).exists() for file in (CONFIG, CHECKPOINT)):
        yield name_of(policy), policy
        return
    files, others = submissions_in(folder)
    if not files:
        causes = "".join(f"; {name}: {cause}" for name, cause in others.items())
        raise UsageError(f"{folder} is not a run folder, and holds no .py file to enter{causes}")
    skipped |= others
    yield from ((name, f"agent:{file}") for name, file in files)


def _as_folder(policy: PolicyLike) -> Path | None:
    with suppress(UsageError):  # a spec need not be a possible path
        if isinstance(policy, str | PathLike) and (path := user_path(policy)).is_dir():
            return path
    return None


def admit(
    name: str,
    source: PolicyLike,
    make: Callable[[PolicyLike], Policy],
    pool: Pool,
    import_seconds: float,
) -> Entrant:
    """A spec that names nothing is the caller's mistake. Code that is broken only forfeits."""
    is_guest = runs_code(source) and not has_scheme(source, "engine")
    if not is_guest or str(source).startswith("py:__main__."):
        policy = make(source)
        return Entrant(name, policy, is_guest or _is_users(policy))
    deferred = Deferred(partial(make, source))
    try:
        if pool.workers != 0:
            with closing(Isolated(deferred)) as process:
                vars(deferred).update(process.call("was not imported", import_seconds, "describe"))
        if pool.workers == 0 or pool.ray:  # a cluster lacks the user's files
            vars(deferred).update(deferred.describe())
    except Forfeit as forfeit:
        return Entrant(name, Policy(), True, forfeit)
    return Entrant(name, deferred, True)


def _is_users(policy: Policy) -> bool:
    return isinstance(policy, FunctionPolicy) or is_users_code(type(policy).__module__, "")


class Deferred(Policy):
    """Stands for a policy that is `made` by the first process to need it."""

    def __init__(self, make: Callable[[], Policy]) -> None:
        self._make = make

    @cached_property
    def made(self) -> Policy:
        try:
            with global_generators(0):
                return self._make()
        except BrokenCode as error:
            raise Forfeit.of(error) from error

    def describe(self) -> dict[str, Any]:
        """What an arena must know before it chooses the game's options."""
        own = {
            "env_options": dict(self.made.env_options),
            "needs_wrappers": self.made.needs_wrappers,
        }
        return training_of(self.made) | own

    def prepare(self, game: Game | None) -> None:
        """So that what it needs travels with it. A fault will show again where it plays."""
        if "made" in vars(self):
            with suppress(Exception, SystemExit):
                self.made.prepare(game)

    def close(self) -> None:
        if "made" in vars(self):
            self.made.close()
