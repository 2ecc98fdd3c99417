"""What a sweep is to run, and the folder in which it does."""

import json
import math
import re
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from itertools import pairwise, product
from pathlib import Path
from typing import Any

from ...common.errors import UsageError
from ...common.files import write_atomically
from ...common.folders import Contents
from ...common.options import Typed, describe_options, parse_pairs, whole_number
from ...common.reading import check_format, read_text_file
from ...envs.task import merge_options
from ...evaluation.evaluate import MAX_EPISODES
from ...policies.runs.configs import require_trust_in
from ...policies.runs.run import CONFIG, Run
from ..learners.settings import Settings
from ..runs import digests
from ..runs.config import Config, read_config, resolve_config
from ..runs.folders import RUN, new_run

FORMAT_VERSION = 2
PLAN = "sweep.json"
SWEEP = Contents("a sweep", "sweeping", (PLAN, *RUN.files))
MAX_RUNS = 1000
_MAX_BYTES = 100_000_000  # with every config in it

Point = dict[str, str]  # one value for each name in the grid


@dataclass(frozen=True)
class SweepPlan:
    """Values stay as they were typed. Each run's folder holds the rest of its config."""

    grid: dict[str, list[str]]
    seed: int  # the first training seed, and the evaluation's
    seeds: int
    eval_episodes: int
    eval_env: dict[str, str]

    def __post_init__(self) -> None:
        Settings.declared()["seed"].check(self.seed)
        whole_number("seeds", self.seeds, 1, MAX_RUNS)
        whole_number("eval_episodes", self.eval_episodes, 1, MAX_EPISODES)
        if math.prod(map(len, self.grid.values())) * self.seeds > MAX_RUNS:
            raise UsageError(f"a sweep has at most {MAX_RUNS:,} runs")

    @property
    def points(self) -> list[Point]:
        return [dict(zip(self.grid, row, strict=True)) for row in product(*self.grid.values())]

    @property
    def trials(self) -> list[tuple[Point, int]]:
        """Seed by seed, so that an interrupted sweep has seen all of its grid."""
        return [(point, seed) for seed in self.training_seeds for point in self.points]

    @property
    def training_seeds(self) -> range:
        return range(self.seed, self.seed + self.seeds)

    @property
    def scoring(self) -> dict[str, Any]:
        """`evaluate`'s arguments."""
        env = {name: Typed(value) for name, value in self.eval_env.items()}
        return {"episodes": self.eval_episodes, "seed": self.seed, "env": env}


def parse_grid(words: Iterable[str]) -> dict[str, list[str]]:
    """Read `name=value,value` words. A comma before `key=` belongs to a policy spec's options."""
    grid = {}
    for name, text in parse_pairs(words).items():
        values = [value.strip() for value in re.split(r",(?![\w\s-]+=)", text) if value.strip()]
        if not values or name.lower() in grid:
            raise UsageError(f"the grid needs {name} once, with its values: {name}=A,B")
        for before, value in pairwise(values):
            if before[-1].isdigit() and re.fullmatch(r"0\d+(e-?\d+)?", value):
                meant = f"0.{value}" if before == "0" else f"{before}{value} or {before}.{value}"
                cause = "In the grid, a comma starts the next value"
                raise UsageError(f"{name} has the value {value}: did you mean {meant}? {cause}")
        if name.lower() in ("seed", "game"):
            raise UsageError(f"{name} cannot be in the grid; --seeds says how many seeds to run")
        grid[name.lower()] = values
    return grid


def run_folder(point: Point, seed: int) -> Path:
    """Within the sweep's. A name that had to be made safe ends in a checksum, to stay unique."""
    name = "__".join(f"{key}={value}" for key, value in sorted(point.items())) or "default"
    safe = re.sub(r"[^\w.=+-]|^\.", "-", name, flags=re.ASCII)[:120]
    if safe != name:
        safe += f"-{zlib.crc32(name.encode(errors='replace')):08x}"
    return Path(safe, f"seed-{seed}")


def resolve_trials(
    plan: SweepPlan, given: Mapping[str, Any], preset: str | None, file: str | None, trust: bool
) -> dict[Path, Config]:
    """Every run's config, by its folder: the grid's values go over what `train` would use."""
    configs: dict[Path, Config] = {}
    texts = set()
    for point, seed in plan.trials:
        values = {name: Typed(value) for name, value in point.items()}
        env = {name[4:]: values.pop(name) for name in point if name.startswith("env.")}
        own_preset = values.pop("preset", preset)
        layer = {**given, **values, "seed": seed, "env": merge_options(given.get("env", {}), env)}
        config = configs[run_folder(point, seed)] = resolve_config(layer, own_preset, file, trust)
        if (text := config.to_toml()) in texts:
            raise UsageError(f"the grid has {describe_options(point)} twice")
        texts.add(text)
    return configs


def write_plan(folder: Path, plan: SweepPlan, configs: Mapping[Path, Config]) -> None:
    """One write makes the sweep: the plan holds each config until its run has a folder.

    A sweep may grow, but not change what it has.
    """
    if (folder / PLAN).exists():
        earlier = read_plan(folder, trust=True)  # nothing that it names is run
        if not {run_folder(*trial) for trial in earlier.trials} <= configs.keys():
            raise UsageError(f"{folder} holds a sweep with runs that this one lacks")
    new = {run: config for run, config in configs.items() if not (folder / run / CONFIG).exists()}
    for run in configs.keys() - new.keys():
        stored = read_config(Run(folder / run))
        if stored.as_table() != configs[run].as_table():
            raise UsageError(f"{folder} holds a sweep with other settings: choose another folder")
        digests.compare(stored.digests, configs[run].digests, is_same_run=True)
    pending = {run.as_posix(): config.to_toml() for run, config in new.items()}
    write_json(folder / PLAN, asdict(plan) | {"pending": pending}, FORMAT_VERSION)


def lay_out(folder: Path, plan: SweepPlan) -> None:
    """Make the folders of the runs that are pending."""
    if (pending := read_json(folder / PLAN).get("pending")) is None:
        return
    for run in (run_folder(*trial) for trial in plan.trials):
        if not (folder / run / CONFIG).exists():
            if not isinstance(pending, dict) or not isinstance(pending.get(run.as_posix()), str):
                raise UsageError(f"{folder / PLAN} is damaged: it has no config for {run}")
            with new_run(folder / run, pending[run.as_posix()]):
                pass
    write_json(folder / PLAN, asdict(plan), FORMAT_VERSION)


def read_plan(folder: Path, trust: bool) -> SweepPlan:
    if not (folder / PLAN).is_file():
        raise UsageError(f"{folder} is not a sweep's folder: it has no {PLAN}")
    stored = read_json(folder / PLAN)
    try:
        grid = {name: list(map(str, [*values])) for name, values in stored["grid"].items()}
        env = {name: str(value) for name, value in stored["eval_env"].items()}
        if not all(grid.values()):
            raise UsageError("a setting in the grid has no values")
        plan = SweepPlan(grid, stored["seed"], stored["seeds"], stored["eval_episodes"], env)
    except KeyError as error:
        raise UsageError(f"{folder / PLAN} lacks {error}") from None
    except (AttributeError, TypeError, UsageError) as error:
        raise UsageError(f"{folder / PLAN} is damaged: {error}") from None
    require_trust_in({"env": env}, trust)
    return plan


def read_json(path: Path, newest: int = FORMAT_VERSION) -> dict[str, Any]:
    text = read_text_file(path, _MAX_BYTES)
    try:
        values = json.loads(text)
        check_format(values["format"], newest)
    except (KeyError, RecursionError, TypeError, ValueError) as error:
        raise UsageError(f"{path} is damaged, or newer: {type(error).__name__}: {error}") from None
    return values


def write_json(path: Path, values: Mapping[str, Any], version: int) -> None:
    text = json.dumps({"format": version, **values}, indent=2)
    write_atomically(path, f"{text}\n".encode())
