"""The layout, the imports and the cache of compiled code."""

import ast
import os
import shutil
import time
import tomllib
from graphlib import TopologicalSorter
from pathlib import Path

import gymnasium as gym
import pytest

import gridplay
import interpreted
from gridplay.envs.core.batch import Batch, EnvOptions
from gridplay.envs.jit import kernel_cache
from gridplay.envs.jit.kernel_cache import UNUSED_DAYS, with_imports
from gridplay.envs.registry import GAMES
from gridplay.trainers.learners.registry import LEARNERS
from helpers import BUILT_IN, ROOT, run_python
from toys import Nim

LAYERS = ["common", "envs", "policies", "rollouts", "evaluation", "trainers", "scripts"]
SOURCES = [path for layer in LAYERS for path in (ROOT / layer).rglob("*.py")]

PLAY = """
import logging, sys, gymnasium as gym
logging.basicConfig(level=logging.INFO, stream=sys.stdout)
env = gym.make("gridplay:gridplay/Tetris-v0", reward="survival")
env.reset(seed=0)
print("paid", env.step(0)[1])
"""


def test_the_package_list_matches_the_tree():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    folders = {path.parent for layer in LAYERS for path in (ROOT / layer).rglob("*.py")}
    found = {".".join(["gridplay", *folder.relative_to(ROOT).parts]) for folder in folders}
    assert sorted(listed) == sorted({"gridplay", *found})


def imports_in(path):
    """The modules that a file imports anywhere, even for a type checker: ours, as paths."""
    found = set()
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level:
            source = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            places = [source, *(source / alias.name for alias in node.names)]
            found |= {place.with_suffix(".py") for place in places} & set(SOURCES)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            names = (
                [node.module] if isinstance(node, ast.ImportFrom) else [a.name for a in node.names]
            )
            found |= {name.partition(".")[0] for name in names}
    return found


def test_imports_run_one_way_and_in_no_circle():
    """Only the learners stand outside, as a user's would, and import `gridplay` itself."""
    graph = {path: imports_in(path) for path in SOURCES}
    rank = {path: LAYERS.index(path.relative_to(ROOT).parts[0]) for path in SOURCES}
    learners = {
        ROOT / f"trainers/learners/{k}.py" for k, entry in LEARNERS.items() if entry.is_ours
    }
    assert graph[ROOT / "trainers/train.py"] >= {ROOT / "trainers/trainer.py", "pathlib"}
    for path, imported in graph.items():
        assert ("gridplay" in imported) == (path in learners), path
        assert not imported & learners, path
        assert all(rank.get(other, 0) <= rank[path] for other in imported), path
        assert path.parent.name == "jit" or not imported & {"numba", "llvmlite"}, path
    TopologicalSorter(graph).prepare()  # names a circle, if there is one


def test_every_public_name_exists():
    assert all(callable(getattr(gridplay, name)) for name in gridplay.__all__)


@pytest.mark.parametrize("env_id", [None, "gridplay/tetris-v0", "not an id"])
def test_a_users_game_cannot_take_another_games_id_or_a_malformed_one(env_id):
    class Mine(Nim):
        name = "snake_"

    with pytest.raises(gridplay.UsageError, match="env_id"):
        gridplay.register_game(Mine, env_id)
    assert "snake_" not in GAMES
    assert gym.spec("gridplay/Snake-v0").kwargs == {"game": "snake"}


def test_a_users_info_fields_may_be_of_any_width_but_must_exist():
    class Counted(Nim):
        name, info_fields = "counted", ("spare",)
        fields = property(lambda self: {**Nim().fields, "spare": "i1", "beside": "i1"})

    batch = Batch(Counted(), EnvOptions(), 2)
    batch.start(batch.everyone)
    batch.records["spare"], batch.records["beside"] = (-3, 5), 7
    assert batch.report(batch.everyone)[1]["spare"].tolist() == [-3, 5]
    Counted.info_fields = ("spar",)
    with pytest.raises(gridplay.UsageError, match="spar"):
        Counted().new_state()


def test_stepping_an_env_imports_neither_torch_nor_a_drawing_library():
    script = f"""
import sys, gymnasium as gym, gridplay
assert "numba" not in sys.modules
for name in {BUILT_IN}:
    env = gym.make(gridplay.envs.registry.GAMES[name].env_id)
    env.step(env.reset(seed=0)[1]["action_mask"].argmax())
print(*sorted(sys.modules.keys() & {{"torch", "PIL", "matplotlib", "pygame"}}))
"""
    assert run_python("-c", script).strip() == ""


def test_a_second_process_compiles_nothing_until_a_source_changes(tmp_path):
    copy = Path("site/gridplay")
    shutil.copytree(ROOT / "api", copy)
    for layer in LAYERS:
        shutil.copytree(ROOT / layer, copy / layer)
    env = os.environ | {"PYTHONPATH": "site", "XDG_CACHE_HOME": str(tmp_path / "cache")}
    assert "compiling play_actions" in run_python("-c", PLAY, env=env)
    assert run_python("-c", PLAY, env=env) == "paid 1.0\n"

    stale, recent, foreign = (f"{name}-{'0' * 20}" for name in ("stale", "recent", "not ours"))
    for name, days in ((stale, UNUSED_DAYS + 1), (recent, UNUSED_DAYS - 1), (foreign, 999)):
        Path("cache/gridplay", name).mkdir()
        os.utime(Path("cache/gridplay", name), (time.time() - days * 86_400,) * 2)
    rules = copy / "envs/games/tetris/rules.py"
    rules.write_text(rules.read_text().replace("return reward", "return reward + 6"))
    assert run_python("-c", PLAY, env=env).endswith("paid 7.0\n")
    assert {stale, recent, foreign} - {path.name for path in Path("cache").glob("*/*")} == {stale}


def test_every_game_and_policy_plays_the_same_without_the_jit():
    env = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    assert run_python(interpreted.__file__, env=env).splitlines() == interpreted.transcript()


def test_play_goes_on_where_no_cache_can_be_written():
    Path("file").touch()
    env = os.environ | {"XDG_CACHE_HOME": "file"}
    assert run_python("-c", PLAY, env=env).endswith("paid 1.0\n")


def test_a_kernels_cache_depends_on_all_that_it_can_call_and_on_no_other_game():
    reached = with_imports(["gridplay.policies.search.mcts", "gridplay.envs.games.tetris.views"])
    callees = [
        "policies.search.uct",
        "envs.jit.primitives",
        "envs.games.tetris.pieces",
        "envs.core.rng",
    ]
    assert {f"gridplay.{name}" for name in callees} <= reached
    assert not any("snake" in name or "networks" in name for name in reached)


def test_each_kind_of_processor_has_kernels_of_its_own(monkeypatch, tmp_path):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    folders = [kernel_cache._folder_for(with_imports, (), [])]
    triple, _, _ = kernel_cache._processor()
    monkeypatch.setattr(kernel_cache, "_processor", lambda: (triple, "nehalem", "-avx"))
    assert kernel_cache._folder_for(with_imports, (), []) not in folders
