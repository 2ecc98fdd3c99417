"""Training away from the CPU: on a pretend device, and on a GPU where there is one."""

import re
import runpy
import sys
from contextlib import closing
from functools import cache
from pathlib import Path
from unittest.mock import Mock

import gymnasium as gym
import numpy as np
import pytest
import torch
import torchgen
from torch import nn

import gridplay
import riddles
import users
from gridplay.common.workers import pool, processes
from gridplay.policies.networks.architecture import KINDS
from gridplay.rollouts.environments import make_envs
from gridplay.scripts.main import main
from gridplay.trainers import trainer
from gridplay.trainers.agents.networks import device_of
from gridplay.trainers.learners.parts import optimizers, samples
from gridplay.trainers.learners.registry import LEARNERS, LearnerEntry
from gridplay.trainers.runs.config import resolve_config
from helpers import FIXTURES, ROOT, interrupt_after, run_json, run_python, same_checkpoints
from pretend_device import PRETEND, Misplaced, pretending

pytestmark = [
    pytest.mark.usefixtures("no_pictures", "brief_calibration"),
    pytest.mark.filterwarnings("ignore:.*to a meta parameter"),  # the pretend device's name
]


class Recurrent(nn.Module):
    def __init__(self, observation_space, action_space):
        super().__init__()
        self.rnn = nn.GRU(observation_space.shape[-1], 8, 2, batch_first=True, dropout=0.5)
        self.head = nn.Sequential(nn.BatchNorm1d(8), nn.Linear(8, action_space.n))

    def forward(self, observations):
        return self.head(self.rnn(observations.flatten(1, -2))[1][-1])


class Negative(gym.vector.VectorObservationWrapper):
    def observations(self, pixels):
        return 255 - pixels


GOMOKU = {"game": "gomoku", "env": {"size": 4, "connect": 3, "opponent": None}}
GOMOKU |= {"strength_games": 2}
TETRIS = {"game": "tetris", "env": {"width": 4, "height": 5}, "episode_steps": 6}
BOARDS = TETRIS | {"env": TETRIS["env"] | {"observation": "afterboards"}}
SNAKE = {"game": "snake", "env": {"size": 4, "observation": "board"}, "episode_steps": 6}
CENTRED, PIXELS = (SNAKE | {"env": {"size": 4, "observation": k}} for k in ("centred", "pixels"))
LADDER = {"game": "ladder"}
SEGMENTS = {"segment_steps": 4}
REPLAY = SEGMENTS | {"learning_starts": 0, "gradient_steps": 2, "minibatch": 8, "buffer_size": 40}

# The learner, the kind of network, and the settings that give it.
RUNS = {
    "reinforce-scorer": TETRIS | {"baseline": "value", "gradient_variance": True},
    "reinforce-custom": LADDER | {"network": users.TwoHeads},
    "a2c-patch_cnn": SNAKE | SEGMENTS | {"network": "cnn", "checkpoint_every": 20},
    "ppo-cnn": GOMOKU | SEGMENTS | {"epochs": 2, "network": "cnn"},
    "ppo-scorer": TETRIS | SEGMENTS | {"epochs": 2},
    "ppo-board_scorer": BOARDS | SEGMENTS | {"epochs": 2, "network": "cnn"},
    "ppo-mlp": CENTRED | SEGMENTS | {"layer_norm": True, "shared_trunk": True},
    "a2c-mlp": SNAKE | SEGMENTS | {"network": "mlp"},
    "a2c-patterns": GOMOKU | SEGMENTS | {"network": "patterns"},
    "td-pattern_scorer": BOARDS | SEGMENTS | {"network": "patterns"},
    "ppo-patch_cnn": PIXELS | SEGMENTS | {"later_hidden": 8},
    "ppo-parts": PIXELS | SEGMENTS | {"epochs": 2, "vector_wrappers": [Negative]},
    "ppo-custom": LADDER | SEGMENTS | {"epochs": 2, "network": Recurrent},
    "alphazero-cnn": GOMOKU | SEGMENTS | {"epochs": 2, "simulations": 2},
    "alphazero-lines": GOMOKU | SEGMENTS | {"network": "lines", "simulations": 2},
    "td-scorer": TETRIS | SEGMENTS | {"epochs": 2, "minibatch": 8},
    "dqn-mlp": LADDER | REPLAY | {"network": "mlp"},
    "dqn-cnn": GOMOKU | REPLAY | {"network": "cnn"},
    "dqn-board_scorer": BOARDS | REPLAY | {"network": "cnn"},
    "dqn-custom": LADDER | REPLAY | {"network": Recurrent},
    "cem-mlp": LADDER | {"network": "mlp", "eval_every": 30},
    "cem-scorer": TETRIS,
    "soft_q-mlp": LADDER | SEGMENTS | {"network": "mlp"},
}
LARGE = {"env": {"size": 15}, "layers": 6, "hidden": 64}
RAW = {"game": "snake", "env": {"observation": "centred"}, "num_envs": 512}
FEW = 11  # waits in an update: each array goes over once, and the values and metrics come back


def train(name, **settings):
    small = {"algo": name.partition("-")[0], "steps": 48, "num_envs": 4, "hidden": 4, "layers": 1}
    return gridplay.train(**small | RUNS[name] | {"checkpoint_seconds": 0} | settings)


def train_in_two_goes(name, first, second):
    with pytest.raises(KeyboardInterrupt):
        train(name, device=first, out="two-goes", on_update=interrupt_after(0.1))
    network = RUNS[name]["network"] if name.endswith("custom") else None
    return gridplay.train(resume="two-goes", device=second, network=network, trust=True)


def outputs_of(run, device="cpu"):
    """The probabilities and values in some positions. Weights that affect neither are noise."""
    network = getattr(run.policy, "network", run.policy)
    with closing(make_envs(network.training_task, 4)) as envs:
        played = gridplay.rollout(envs, "random", steps=4, seed=0)
    network.agent.to(device)
    return np.column_stack(network.evaluate(played.flat_observations, played.flat_masks))


@pytest.fixture(autouse=True)
def own_learner(monkeypatch):
    monkeypatch.setitem(LEARNERS, "soft_q", LearnerEntry(None, None))  # so it is removed again
    runpy.run_path(ROOT / "examples" / "own_learner.py")


@pytest.fixture
def pretend(monkeypatch):
    """It stands in for CUDA. `updates` holds the waits from each collection's end to its log."""
    devices = {"cuda": PRETEND, "cpu": torch.device("cpu")}
    learn_once = trainer.Trainer.learn_once

    def counted(self):
        collect = self.learner.collect
        with monkeypatch.context() as patch:
            patch.setattr(self.learner, "collect", lambda s: (collect(s), device.waits.clear())[0])
            metrics = learn_once(self)
        device.updates.append(len(device.waits))
        return metrics

    monkeypatch.setattr(trainer, "choose_device", devices.get)
    monkeypatch.setattr(trainer.Trainer, "learn_once", counted)
    with pretending() as device:
        device.updates = []
        yield device


@cache
def lacking_on_mps():
    """The operators without a kernel there, by the table that this torch was built from."""
    yaml = pytest.importorskip("yaml")
    table = Path(torchgen.__file__).parent / "packaged/ATen/native/native_functions.yaml"
    entries = {e["func"].partition("(")[0]: e for e in yaml.load(table.read_bytes(), yaml.CLoader)}

    def has_kernel(entry):
        if "structured_delegate" in entry and has_kernel(entries[entry["structured_delegate"]]):
            return True
        keys = " ".join(entry.get("dispatch", [] if "structured_delegate" in entry else ["MPS"]))
        return re.search(r"\b(MPS|Composite)", keys)

    return {f"aten::{name}" for name, entry in entries.items() if not has_kernel(entry)}


def test_every_learner_and_every_network_has_a_run_here():
    learners, networks = zip(*(name.split("-") for name in RUNS), strict=True)
    assert set(learners) >= {k for k, entry in LEARNERS.items() if isinstance(entry.source, str)}
    assert set(networks) == set(KINDS)


@pytest.mark.parametrize(
    ("env", "recurrent"), [(riddles.Dials, None), (riddles.Levers, "lstm"), (riddles.Recall, "gru")]
)
def test_other_actions_and_memory_learn_as_on_the_cpu(env, recurrent, pretend):
    settings = {"steps": 32, "num_envs": 4, "epochs": 2, "recurrent": recurrent} | SEGMENTS
    runs = [gridplay.train(env, "ppo", device=each, **settings) for each in ("cuda", "cpu")]
    assert pretend.updates[0] > 0
    assert same_checkpoints(*runs, only="agent.", close=True)


@pytest.mark.parametrize("name", RUNS)
def test_a_run_resumes_learns_as_on_the_cpu_and_seldom_waits(name, pretend):
    run = train_in_two_goes(name, "cuda", "cuda")
    assert len(pretend.updates) > 1
    assert 0 < min(pretend.updates) <= max(pretend.updates) <= FEW
    expected = outputs_of(train(name, device="cpu"))
    np.testing.assert_allclose(outputs_of(run, PRETEND), expected, atol=1e-3)
    assert not {operator.name() for operator in pretend.operators} & lacking_on_mps()


@pytest.mark.parametrize("name", ["ppo-board_scorer", "ppo-cnn", "alphazero-cnn"])
def test_more_minibatches_bring_no_more_waits(name, pretend, monkeypatch):
    monkeypatch.setattr(optimizers, "_FUSED_ON", [PRETEND.type])  # as on CUDA
    monkeypatch.setattr(sys.modules["torch.optim.adam"], "_device_dtype_check_for_fused", Mock())
    train(name, device="cuda", steps=1, epochs=1)
    monkeypatch.setattr(samples, "_CHUNK_VALUES", 1)  # and a pass for each step
    train(name, device="cuda", steps=1, epochs=2, minibatch=4)
    assert pretend.updates[0] == pretend.updates[1]
    assert torch.ops.aten._fused_adam_.default in pretend.operators


@pytest.mark.parametrize("devices", [("cuda", "cpu"), ("cpu", "cuda")])
@pytest.mark.parametrize("name", ["ppo-scorer", "dqn-mlp", "soft_q-mlp"])
def test_a_run_moves_between_devices(name, devices, pretend):
    moved = outputs_of(train_in_two_goes(name, *devices))
    np.testing.assert_allclose(moved, outputs_of(train(name, device="cpu")), atol=1e-3)
    assert (pretend.updates[0] > 0) == (devices[0] == "cuda")


def test_tensors_that_a_learner_keeps_on_the_host_stay_there_when_it_resumes(pretend, monkeypatch):
    class Keeping(LEARNERS["a2c"].load()):
        def setup(self):
            super().setup()
            self.here, self.there = [], []

        def update(self, played):
            assert all(each.is_cpu for each in self.here)
            assert not any(each.is_cpu for each in self.there)
            self.here.append(torch.ones(2))
            self.there.append(self.tensor([1, 2]))
            return super().update(played)

    monkeypatch.setitem(LEARNERS, "keeping", LearnerEntry(Keeping.Settings, Keeping))
    settings = SEGMENTS | {"num_envs": 2, "device": "cuda"}
    run = gridplay.train("ladder", "keeping", steps=16, **settings)
    assert gridplay.train(resume=run.path, steps=32).steps == 32


@pytest.mark.parametrize(("settings", "expected"), [({}, "cpu"), (LARGE, "cuda"), (RAW, "cpu")])
def test_auto_takes_a_gpu_only_for_a_network_that_gains(settings, expected, monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: settings or pytest.fail("CUDA starts"))
    config = resolve_config({"game": "gomoku", "algo": "ppo", "layers": 1} | settings)
    assert device_of(config.loaded()) == expected
    assert not processes._can_fork()


def test_a_pass_follows_the_gpus_memory(monkeypatch):
    agent = gridplay.load(FIXTURES / "run-1-alphazero-cnn").network.agent
    monkeypatch.setattr(type(agent), "device", torch.device("cuda"))
    sizes = []
    for memory in (2**31, 2**36):
        monkeypatch.setattr(
            torch.cuda, "get_device_properties", Mock(return_value=Mock(total_memory=memory))
        )
        sizes.append(samples.chunk_size(agent))
    assert sizes[1] == pytest.approx(32 * sizes[0], rel=0.01)


def test_mps_is_looked_for_as_every_torch_allows(monkeypatch):
    monkeypatch.delattr(torch.mps, "is_available", raising=False)  # as in torch 2.4
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    with pytest.raises(gridplay.UsageError, match="mps is not available"):
        gridplay.train("ladder", device="mps")


def test_the_guided_search_plays_as_on_the_cpu(pretend):
    policy = gridplay.load(FIXTURES / "run-1-alphazero-cnn").with_budget(8, None)
    expected = gridplay.evaluate("gomoku", policy, 4)
    assert not pretend.waits
    policy.network.agent.to(PRETEND)
    assert gridplay.evaluate("gomoku", policy, 4) == expected
    assert torch.ops.aten.convolution.default in pretend.operators


def test_the_pretend_device_refuses_and_counts_what_a_real_one_would(pretend):
    there, here = torch.ones(3, device=PRETEND), torch.ones(3)
    for mistake in (
        lambda: there + here,
        lambda: there.gather(0, here.long()),
        lambda: here[there.long()],
        lambda: here.sum().add_(there.sum()),
        lambda: torch._foreach_add_([there], [here]),
        there.double,
    ):
        with pytest.raises(Misplaced):
            mistake()
    assert (there * here.sum()).is_meta
    assert not pretend.waits
    _ = (
        there.cpu(),
        there.sum().item(),
        there.nonzero(),
        there[there > 0],
        there[[0]],
        there.tolist(),
    )
    assert len(pretend.waits) == 6
    assert "aten::mkldnn_linear" in lacking_on_mps()


@pytest.mark.parametrize("name", RUNS)
def test_a_run_trains_on_a_gpu_and_its_network_gives_the_cpus_outputs(name, gpu):
    run = train_in_two_goes(name, gpu, gpu)
    assert run.steps >= 48
    np.testing.assert_allclose(outputs_of(run, gpu), outputs_of(run), atol=1e-2)


def test_tetris_is_learned_on_a_gpu(gpu):
    run = gridplay.train("tetris", steps=100_000, device=gpu)
    env = {"height": 10, "max_episode_steps": 500}
    assert gridplay.evaluate("tetris", gridplay.load(run.path), 30, env=env).mean > 80


AFTER_A_BACKWARD_PASS = """
import torch, gridplay
torch.ones(1, requires_grad=True).sum().backward()
from gridplay.scripts.main import main
sweep = "sweep CartPole-v1 --steps 99 --seeds 1 --eval-episodes 2 --workers 1 --device cpu"
raise SystemExit(main(sweep.split()))
"""


def test_workers_train_after_a_backward_pass_beside_a_gpu(gpu):
    assert "each run's score" in run_python("-c", AFTER_A_BACKWARD_PASS)


def test_seats_of_32_bits_are_resumed():
    """NumPy 1 on Windows saved them so."""
    settings = {
        "env": {"seat": "random", "pile": 30},
        "steps": 600,
        "segment_steps": 4,
        "checkpoint_seconds": 0,
    }
    with pytest.raises(KeyboardInterrupt):
        gridplay.train("nim", "ppo", out="old", on_update=interrupt_after(0.3), **settings)
    saved = gridplay.open_run("old").read_checkpoint()
    saved.tensors["games.seats"] = saved.tensors["games.seats"].int()
    saved.save(Path("old", "checkpoint.safetensors"))
    resumed = gridplay.train(resume="old")
    assert same_checkpoints(resumed.path, gridplay.train("nim", "ppo", **settings).path)


@pytest.mark.parametrize(
    ("device", "gpus", "workers", "forks"),
    [("auto", 2, 64, True), ("cuda", 1, 4, False), ("auto", 0, 64, True), ("cpu", 1, 64, True)],
)
def test_a_gpu_is_shared_by_a_few_workers_that_are_not_forked(
    device, gpus, workers, forks, monkeypatch
):
    monkeypatch.setattr(pool, "available_cores", lambda: 64)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: gpus)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: pytest.fail("this starts CUDA"))
    monkeypatch.setattr(pool, "_supervise", supervise := Mock(side_effect=KeyboardInterrupt))
    assert main(f"sweep ladder --grid gamma=0,1 --device {device}".split()) == 130
    start, limit, *_ = supervise.call_args.args
    assert (limit, start.keywords["fork"]) == (workers, forks)


HUNGRY = """
import os, torch

def full(*spaces):
    raise torch.cuda.OutOfMemoryError("CUDA out of memory. Tried to allocate 9 GiB")

def killed(*spaces):
    os._exit(9)

def fine(*spaces):
    return torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(3, 3))
"""


def test_a_run_that_is_out_of_memory_fails_alone(capsys, monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    Path("hungry.py").write_text(HUNGRY)
    grid = "network=py:hungry.full,py:hungry.killed,py:hungry.fine"
    found = run_json(capsys, f"sweep ladder --grid {grid} --seeds 1 --steps 50 --workers 1")
    assert [row["settings"] for row in found["rows"]] == [{"network": "py:hungry.fine"}]
    full, killed = found["failed"].values()
    assert full.startswith("the GPU is out of memory")
    assert killed == "it ended its process (status 9)"
