"""What many test files share."""

import json
import re
import shlex
import subprocess
import sys
import tomllib
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file

import gridplay
import toys  # noqa: F401 (registers the toy games)
from gridplay.envs.registry import GAMES
from gridplay.policies.networks.architecture import Architecture
from gridplay.policies.networks.kinds import make_agent
from gridplay.scripts.main import main

ROOT = Path(__file__).parent.parent
FIXTURES = ROOT / "tests" / "fixtures"

BUILT_IN = [name for name, entry in GAMES.items() if isinstance(entry.source, str)]
CONTRACT_GAMES = [*BUILT_IN, "nim"]


def _variants(name):
    """Odd, small and unusual options under which the contract is tested too."""
    if name not in BUILT_IN:
        return []
    return tomllib.loads((ROOT / f"tests/envs/games/{name}/variants.toml").read_text())["variants"]


def _cases(names):
    return [
        pytest.param(GAMES[name].env_id, options, id=f"{name}{number or ''}")
        for name in names
        for number, options in enumerate([{}, *_variants(name)])
    ]


TWO_PLAYER_GAMES = [name for name in CONTRACT_GAMES if GAMES[name].players == 2]
every_game = pytest.mark.parametrize("env_id", [GAMES[name].env_id for name in CONTRACT_GAMES])
every_variant = pytest.mark.parametrize(("env_id", "options"), _cases(CONTRACT_GAMES))
every_two_player_variant = pytest.mark.parametrize(("env_id", "options"), _cases(TWO_PLAYER_GAMES))


def legal_action(mask, rng):
    """A random legal action; 0 if there is none."""
    return int((mask * (1 + rng.random(len(mask)))).argmax())


def transcript(env, info, steps, seed=0):
    """Everything that seeded legal play returns, going on through resets."""
    rng, seen = np.random.default_rng(seed), []
    for _ in range(steps):
        seen.append(env.step(legal_action(info["action_mask"], rng)))
        *_, terminated, truncated, info = seen[-1]
        if terminated or truncated:
            seen.append(env.reset())
            info = seen[-1][1]
    return seen


def run_json(capsys, command):
    """What the command, which must succeed, prints under --json."""
    assert main([*shlex.split(command), "--json"]) == 0, capsys.readouterr().err
    return json.loads(capsys.readouterr().out)


def run_python(*args, **options):
    """Standard output of a new interpreter, which must succeed."""
    done = subprocess.run(
        [sys.executable, *map(str, args)], capture_output=True, text=True, **options
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def same_checkpoints(*runs, only="", close=False):
    first, second = (load_file(Path(run, "checkpoint.safetensors")) for run in runs)
    same = partial(np.allclose, atol=1e-4) if close else np.array_equal
    names = [name for name in first | second if name.startswith(only)]
    return all(
        name in first and name in second and same(first[name], second[name]) for name in names
    )


def table_learner(kind, envs, device="cpu", **settings):
    """With a logit for each action in each position of a toy, all zero at first."""
    torch.manual_seed(0)
    built = Architecture(
        "mlp",
        envs.single_observation_space.shape,
        int(envs.single_action_space.n),
        hidden=1,
        layers=0,
    )
    envs.reset(seed=0)
    return kind(make_agent(built).to(device), kind.Settings(**settings), envs, "board")


def interrupt_after(fraction):
    def on_update(update):
        if update.share_done > fraction:
            raise KeyboardInterrupt

    return on_update


def read_metrics(path):
    """A run's steps and values, by tag."""
    logged = gridplay.Run(Path(path)).all_metrics()
    return {tag: (columns["step"], columns["value"]) for tag, columns in logged.items()}


def read_metric(path, tag="episode/score"):
    return read_metrics(path).get(tag, (np.array([]), np.array([])))


PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def samples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)
