"""`policy.module`, and `gridplay export`."""

import os
import runpy
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from safetensors.numpy import load_file

import gridplay
import riddles
import users
from gridplay import UsageError
from gridplay.common.arrays import map_arrays
from gridplay.policies.networks.architecture import KINDS
from gridplay.scripts.main import main
from helpers import FIXTURES, ROOT, run_json

pytestmark = pytest.mark.usefixtures("no_pictures", "brief_calibration")

TINY = "--steps 64 --num-envs 8 --hidden 4 --layers 2 --algo ppo --segment-steps 8"
# A game, and a shipped agent or the flags that train one, for each kind of network.
AGENTS = {
    "scorer": ("snake", "pretrained"),
    "pattern_scorer": ("tetris", "pretrained"),
    "patterns": ("gomoku", "--network patterns"),
    "lines": ("gomoku", "pretrained"),
    "patch_cnn": ("snake", "--env size=4 observation=pixels"),
    "cnn": ("gomoku", "--network cnn"),
    "board_scorer": ("tetris", "--network cnn --env width=4 height=5 observation=afterboards"),
    "mlp": ("Taxi-v4" if "Taxi-v4" in gym.registry else "Taxi-v3", "--network mlp"),
    "parts": ("Picture-v0", ""),
    "custom": ("ladder", "--network py:users.Measuring"),
}


@pytest.fixture(autouse=True)
def outside_envs(register):
    register("Picture-v0", riddles.Picture)


def agent_of(kind, capsys):
    """Its game, its spec, its policy, and 70 observations and masks as its env emits them."""
    game, spec = AGENTS[kind]
    if spec != "pretrained":
        spec = run_json(capsys, f"train {game} {TINY} {spec} --out run")["run"]
    policy = gridplay.load(spec, game=game, trust=True)
    env_id = gridplay.envs.registry.GAMES[game].env_id if game.islower() else game
    with closing(gym.make_vec(env_id, 10, **policy.env_options)) as envs:
        played = gridplay.rollout(envs, "random", steps=7, seed=0)
    assert getattr(policy, "network", policy).agent.architecture.kind == kind
    return game, spec, policy, played.flat_observations, played.flat_masks


def refusal(capsys, command):
    assert main(["export", *command.split()]) == 2
    return capsys.readouterr().err


@pytest.mark.parametrize("kind", KINDS)
def test_the_module_is_the_policy_and_compiles_whole(kind, capsys):
    *_, policy, observations, masks = agent_of(kind, capsys)
    logits, values = policy.module(observations, masks)
    assert (logits.shape, values.shape) == (masks.shape, (len(masks),))
    assert not logits.softmax(-1)[masks == 0].any()
    inputs = np.eye(500)[observations] if kind == "mlp" else observations
    scores = getattr(policy, "network", policy).scores(inputs, masks)
    np.testing.assert_allclose(logits.detach()[masks > 0], scores[masks > 0], atol=1e-4)

    torch.compiler.reset()
    compiled = torch.compile(policy.module, fullgraph=True, backend="eager")
    for size in (70, 9):
        found = compiled(torch.tensor(observations[:size]), torch.tensor(masks[:size]))
        torch.testing.assert_close(found, (logits[:size], values[:size]), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("network", ["mlp", users.TwoHeads])
def test_the_modules_values_are_in_units_of_reward(network):
    settings = {"steps": 10_000, "num_envs": 64, "segment_steps": 4, "gamma": 0.5}
    rates = {"learning_rate": 0.03, "entropy_bonus": 0.05, "value_learning_rate": 0.01}
    run = gridplay.train("ladder", "ppo", network=network, **settings, **rates)
    rungs, masks = np.eye(3, dtype=np.int8)[[2, 1], None, None], np.array([[1, 1, 0]] * 2)
    frozen = {"steps": 1, "learning_rate": 0, "value_learning_rate": 0}
    warmed = gridplay.train("ladder", "reinforce", network=network, init=run.path, **frozen)
    for policy in (run.policy, gridplay.load(run.path, trust=True), warmed.policy):
        assert policy.module(rungs, masks)[1].tolist() == pytest.approx([2, 4], abs=0.5)


def test_the_module_of_a_released_run_has_its_critics_units():
    path = FIXTURES / "run-1-ppo-cartpole"
    policy, inputs = gridplay.load(path), (np.zeros((1, 4), np.float32), np.ones((1, 2), bool))
    mean, square = load_file(path / "checkpoint.safetensors")["memory.return_moments"]
    output = policy.agent.state_values(*map(torch.tensor, inputs)).item()
    expected = [mean + (square - mean**2) ** 0.5 * output]
    assert mean > 0.5
    assert policy.module(*inputs)[1].tolist() == pytest.approx(expected)
    assert policy.evaluate(*inputs)[1].tolist() == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("shown", ["discrete", "multi"])
def test_the_module_reads_choices_that_do_not_start_at_zero(shown, monkeypatch):
    spec = gym.envs.registration.EnvSpec("Echo-v0", users.Echo, kwargs={"shown": shown})
    monkeypatch.setitem(gym.registry, spec.id, spec)
    module = gridplay.load(gridplay.train(spec.id, steps=1500, learning_rate=0.05).path).module
    seen = np.array([users.Echo.SHOWN[shown][1](number) for number in range(3)])
    assert module(seen, np.array([[1, 1, 1, 0]] * 3))[0].argmax(1).tolist() == [0, 1, 2]


def test_a_cnns_module_takes_another_board_once_it_is_prepared_for_it():
    policy = gridplay.load(FIXTURES / "run-1-alphazero-cnn")
    game = gridplay.make_game("gomoku", size=6)
    state = game.new_state().result(0).result(30).result(1)
    inputs = state.observe()[None], state.batch.masks()
    with pytest.raises(UsageError, match="the board it was trained on"):
        policy.module(*inputs)
    policy.prepare(game)
    priors = policy.network.evaluate(*inputs)[0]
    assert policy.module(*inputs)[0].softmax(1).detach().numpy() == pytest.approx(priors, abs=1e-6)


class TestOnnx:
    @pytest.fixture(autouse=True)
    def runtime(self):
        pytest.importorskip("onnxscript")
        return pytest.importorskip("onnxruntime")

    @pytest.mark.parametrize("kind", KINDS)
    def test_it_agrees_with_torch_at_any_batch_size(self, kind, runtime, capsys):
        game, spec, policy, observations, masks = agent_of(kind, capsys)
        told = run_json(capsys, f"export {game} {spec} --trust --onnx out/net.onnx")["inputs"]
        assert told["observation"]["dtype"] == observations.dtype.name
        assert told["action_mask"] == {"dtype": "int8", "shape": [None, masks.shape[1]]}
        assert [path.name for path in Path("out").iterdir()] == ["net.onnx"]
        assert b"gridplay" not in Path("out/net.onnx").read_bytes()
        session = runtime.InferenceSession("out/net.onnx", providers=["CPUExecutionProvider"])
        for size in (1, 2, 70):
            inputs = {"observation": observations[-size:], "action_mask": masks[-size:]}
            found = session.run(["logits", "value"], inputs)
            for own, torchs in zip(found, policy.module(**inputs), strict=True):
                np.testing.assert_allclose(own, torchs.detach(), atol=1e-4, rtol=1e-4)

    def test_a_dict_goes_in_as_gymnasium_flattens_it(self, runtime, capsys):
        command = "py:users.Echo --env shown=dict"
        run_json(capsys, f"train {command} --steps 1500 --learning-rate 0.05 --out run")
        run_json(capsys, "export py:users.Echo run --trust --onnx net.onnx")
        space, show = users.Echo.SHOWN["dict"]
        seen = np.array([gym.spaces.flatten(space, show(n)) for n in range(3)], np.float32)
        inputs = {"observation": seen, "action_mask": np.array([[1, 1, 1, 0]] * 3, np.int8)}
        logits, _ = runtime.InferenceSession("net.onnx").run(None, inputs)
        assert logits.argmax(1).tolist() == [0, 1, 2]

    def test_what_cannot_be_written_gets_one_line(self, capsys):
        assert "only a trained network" in refusal(capsys, "tetris dt10 --onnx a")
        assert "goes with --minari" in refusal(capsys, "tetris pretrained --onnx a --episodes 3")
        gridplay.train("ladder", network="mlp", steps=9, out="small")
        assert "the board it was" in refusal(capsys, "ladder small --onnx a --env pile=5")
        gridplay.train("ladder", network=users.Branching, steps=9, out="run")
        assert "cannot write this network" in refusal(capsys, "ladder run --onnx a --trust")
        assert not Path("a").exists()


class TestMinari:
    @pytest.fixture(autouse=True)
    def minari(self, monkeypatch, tmp_path):
        pytest.importorskip("h5py")
        monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "sets"))
        return pytest.importorskip("minari")

    @pytest.mark.parametrize(
        "source",
        [
            "tetris dt10 --env height=6 max_episode_steps=40",
            "tetris pretrained --env max_episode_steps=9 mask_in_observation=true",
            "gomoku greedy --env size=5 connect=4 opponent=mcts:simulations=5 seat=random",
            "nim random --env opponent=none",
            "FrozenLake-v1 random --env map_name=8x8 max_episode_steps=20",
        ],
    )
    def test_the_recovered_env_replays_every_episode(self, source, minari, capsys):
        told = run_json(capsys, f"export {source} --minari games/played-v0 --episodes 18")
        dataset = minari.load_dataset("games/played-v0")
        assert list(minari.list_local_datasets()) == ["games/played-v0"]
        assert (dataset.total_episodes, dataset.total_steps) == (18, told["steps"])
        seeds = [each["seed"] for each in dataset.storage.get_episode_metadata(range(18))]
        assert len(set(seeds)) == 18
        env, truncations = dataset.recover_environment(), 0
        for seed, episode in zip(seeds, dataset, strict=True):
            first, info = env.reset(seed=seed)
            seen, rewards, *ends, infos = zip(*map(env.step, episode.actions), strict=True)
            stacked = map_arrays(lambda *parts: np.array(parts), first, *seen)
            np.testing.assert_equal(episode.observations, stacked)
            np.testing.assert_equal(episode.rewards, rewards)
            np.testing.assert_equal([episode.terminations, episode.truncations], np.array(ends))
            masks = [each.get("action_mask", [1] * 4) for each in (info, *infos)]
            np.testing.assert_equal(episode.infos["action_mask"], masks)
            truncations += episode.truncations[-1] and not episode.terminations[-1]
        assert told["capped"] == truncations

    def test_an_env_without_an_id_keeps_its_wrappers_rewards(self, minari, capsys):
        command = "export ladder py:users.step_off --wrap py:users.Toll --minari toll-v0"
        assert run_json(capsys, f"{command} --episodes 2")["env_id"] is None
        dataset = minari.load_dataset("toll-v0")
        assert [episode.rewards.tolist() for episode in dataset] == [[-4], [-4]]
        assert dataset.env_spec is None

    def test_a_killed_export_blocks_nothing_and_a_whole_one_is_kept(self, minari, capsys):
        Path("mortal.py").write_text(
            "import os\nmoves = []\ndef act(state):\n    moves.append(0)\n"
            "    if len(moves) > 20 and os.environ.get('DIE'):\n        os._exit(9)\n    return 0\n"
        )
        command = "tetris py:mortal.act --minari a-v0 --episodes 40 --env max_episode_steps=1"
        line = [sys.executable, "-m", "gridplay.scripts", "export", *command.split()]
        assert subprocess.run(line, env=os.environ | {"DIE": "1"}).returncode == 9
        assert list(Path("sets").rglob("*.hdf5"))
        assert not minari.list_local_datasets()
        run_json(capsys, f"export {command}")
        assert "already holds a data set" in refusal(capsys, "snake random --minari a-v0")
        assert minari.load_dataset("a-v0").total_steps == 40

    @pytest.mark.parametrize("name", ["no-version", "../up-v0", "a b-v0"])
    def test_a_bad_id_gets_one_line(self, name, capsys):
        assert main(["export", "ladder", "random", "--minari", name]) == 2
        assert "like tetris/dt10-v0" in capsys.readouterr().err

    def test_the_example_clones_dt10(self):
        example = runpy.run_path(ROOT / "examples" / "clone_dt10.py")
        assert example["clone"](steps=100, scored=200).mean > 50  # random: 0.3; at most 80


@pytest.mark.parametrize(("flag", "package"), [("onnx", "onnxscript"), ("minari", "minari")])
def test_a_missing_extra_is_named_before_any_work(flag, package, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, package, None)
    assert f"its `{flag}` extra" in refusal(capsys, f"tetris no-such-policy --{flag} a-v0")
