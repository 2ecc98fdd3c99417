"""Users' wrappers, factories, spaces and masks."""

import shlex
import shutil
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import gridplay
import users
from gridplay import UsageError, evaluate, train
from gridplay.evaluation.replays.format import read_replay
from gridplay.policies.networks.inputs import as_inputs, input_space
from gridplay.scripts.main import main
from helpers import FIXTURES, interrupt_after, run_json, same_checkpoints
from toys import LADDER, NIM, Ladder, Nim

pytestmark = pytest.mark.usefixtures("no_pictures", "brief_calibration")

TETRIS = "gridplay/Tetris-v0"
QUICK = {"steps": 1500, "num_envs": 16, "network": "mlp", "layers": 0, "learning_rate": 0.1}
BRIEF = {"steps": 240, "num_envs": 4, "checkpoint_seconds": 0}
PAIRS = {"action_space": gym.spaces.Tuple([gym.spaces.Discrete(2)] * 2)}


@pytest.mark.parametrize(
    "task",
    [
        {"game": "ladder", "wrappers": [users.Toll]},
        {"game": "ladder", "vector_wrappers": [users.VectorToll]},
        {"game": users.tolled_ladder},
        {"game": lambda: users.tolled_ladder()},
    ],
)
def test_the_shaped_reward_is_learned_and_the_games_own_score_is_reported(task):
    run = train(**task, **QUICK)
    assert evaluate("ladder", run.path, 2).scores == [1, 1]  # the bare game's best is 4
    seen = []
    assert evaluate(policy=run.path, episodes=1, on_episode=seen.append, **task).ends == ["stopped"]
    assert (seen[0].score, seen[0].total_reward) == (1, -4)


@pytest.mark.parametrize("algo", ["reinforce", "ppo", "cem"])
def test_a_wrapper_that_changes_nothing_changes_no_weight(algo):
    settings = BRIEF | {"env": {"seat": "random", "pile": 30}, "network": "mlp"}
    settings |= {"segment_steps": 5} if algo == "ppo" else {}
    train("nim", algo, out="bare", **settings)
    train("nim", algo, out="wrapped", wrappers=[gym.Wrapper], **settings)
    assert same_checkpoints("bare", "wrapped", only="agent.")


def test_a_wrapped_game_under_another_id_is_still_that_game(register, pictures):
    shaped = register(
        "Shaped-v0", lambda **options: users.Toll(gym.make(TETRIS, **options)), width=6
    )
    run = train(shaped, steps=100, num_envs=4)
    assert run.policy.env_options == {"width": 6, "height": 8, "observation": "afterstates"}
    assert run.policy.agent.architecture.kind == "scorer"
    assert (run.path / "play.gif").exists()
    for policy in (run.path, "dt10"):
        env = {"height": 5, "max_episode_steps": 30}
        wrapped = evaluate(shaped, policy, 3, env=env, replays="replays")
        assert wrapped.scores == evaluate("tetris", policy, 3, env=env | {"width": 6}).scores
        assert [read_replay(path).result.score for path in wrapped.replays] == wrapped.scores
    assert max(wrapped.scores) > 3
    with pytest.raises(UsageError, match="trained on tetris, not ladder"):
        evaluate(users.tolled_ladder, run.path)


def test_a_factory_that_takes_no_options_is_played_as_it_is():
    run = train(lambda: gym.make(TETRIS, height=5, observation="afterstates"), steps=50, num_envs=2)
    assert evaluate("tetris", run.path, 1).env == {"height": 5, "observation": "afterstates"}


def test_a_run_whose_wrappers_change_what_it_sees_keeps_them():
    run = train("ladder", wrappers=[users.Mirrored], **QUICK)
    assert evaluate("ladder", run.policy, 2).mean == 4
    assert evaluate("ladder", run.path, 2, trust=True).mean == 4
    with pytest.raises(UsageError, match="pass --trust"):
        evaluate("ladder", run.path, 2)
    rival = train("nim", wrappers=[users.Mirrored], **BRIEF).path
    for use in (
        lambda: gridplay.arena("nim", [rival, "random"], workers=0),
        lambda: gym.make(NIM, opponent=rival),
    ):
        with pytest.raises(UsageError, match="cannot play the bare game"):
            use()


def test_an_outside_run_drops_only_the_wrappers_that_leave_its_observations():
    for wrapper, env in ((users.Toll, {}), (users.Mirrored, {"trust": True})):
        run = train("CartPole-v1", wrappers=[wrapper], **BRIEF)
        found = evaluate("CartPole-v1", run.path, 3, **env)
        assert found.scores == found.steps
        assert run.policy.needs_wrappers == bool(env)


@pytest.mark.parametrize(
    "wrapping",
    [
        {"wrappers": [partial(users.Toll, toll=0.5)]},
        {"vector_wrappers": [users.VectorToll]},
    ],
)
@pytest.mark.parametrize("stop", [0.2, 0.5])
def test_named_wrappers_are_saved_and_a_trusted_resume_is_exact(wrapping, stop):
    settings = BRIEF | wrapping | {"segment_steps": 5, "env": {"seat": "random", "pile": 30}}
    train("nim", "ppo", out="unbroken", **settings)
    with pytest.raises(KeyboardInterrupt):
        train("nim", "ppo", out="broken", on_update=interrupt_after(stop), **settings)
    with pytest.raises(UsageError, match=r"py:users\..*Toll.*--trust"):
        train(resume="broken")
    train(resume="broken", trust=True)
    assert same_checkpoints("unbroken", "broken")


@pytest.mark.parametrize(
    ("given", "argument"),
    [
        ({"wrappers": [lambda env: users.Toll(env)]}, "wrappers="),
        ({"vector_wrappers": [lambda envs: users.VectorToll(envs)]}, "vector_wrappers="),
        ({"game": lambda: gym.make(NIM)}, "game="),
        ({"env": {"opponent": lambda observation: 0}}, 'env={"opponent"'),
    ],
)
def test_what_has_no_name_is_asked_for_again(given, argument):
    settings = {"game": "nim", **BRIEF, **given}
    train(out="unbroken", **settings)
    with pytest.raises(KeyboardInterrupt):
        train(out="broken", on_update=interrupt_after(0.4), **settings)
    with pytest.raises(UsageError, match=f"<lambda>.* pass it as {argument}"):
        train(resume="broken", trust=True)
    train(resume="broken", **given)
    assert same_checkpoints("unbroken", "broken")


def test_a_resumed_run_takes_no_other_wrappers():
    run = train("ladder", wrappers=[users.Toll], **BRIEF)
    for wrappers in ([users.Mirrored], [], [users.Toll, users.Toll]):
        with pytest.raises(UsageError, match=r"wrappers.* cannot be changed"):
            train(resume=run.path, wrappers=wrappers)


@pytest.mark.parametrize("opponent", [users.Stubborn(take=2), "mcts:simulations=7"])
def test_an_opponent_that_was_an_object_keeps_its_options(opponent):
    is_ours = isinstance(opponent, str)
    given = gridplay.make_policy(opponent, gym.make(NIM)).policy if is_ours else opponent
    run = train("nim", env={"opponent": given}, **BRIEF)
    saved = gridplay.load(run.path).env_options["opponent"]
    assert saved == (opponent if is_ours else "py:users.Stubborn:take=2")
    assert evaluate("nim", run.path, 9, trust=True).steps == evaluate("nim", run.policy, 9).steps


def test_the_command_wraps_and_the_commands_that_it_prints_work(capsys):
    flags = "--steps 1500 --num-envs 16 --network mlp --layers 0 --learning-rate 0.1"
    wrap = "--wrap py:users.Mirrored py:users.VectorToll"
    printed = run_json(capsys, f"train ladder {flags} {wrap}")["eval_command"]
    assert run_json(capsys, f"{printed.removeprefix('gridplay')} --workers 0")["mean"] == 1
    sweep = f"sweep ladder {flags} --seeds 1 --workers 1 --wrap py:users.Toll:toll=5 --out s"
    assert run_json(capsys, sweep)["rows"][0]["mean"] == 1
    assert main(shlex.split("sweep --resume s")) == 2
    assert "pass --trust" in capsys.readouterr().err


def test_a_users_id_and_wrapper_reach_a_worker_that_was_not_forked(register, spawned):
    mine = register("Mine-v0", users.Echo, shown="box")
    seen, wrapped = [], {"wrappers": [users.Toll], "workers": 1}
    evaluate(mine, lambda shown: 5 + shown.argmax(), 4, on_episode=seen.append, **wrapped)
    assert [(episode.score, episode.total_reward) for episode in seen] == [(1, -4)] * 4


@pytest.mark.parametrize("shown", users.Echo.SHOWN)
def test_a_network_reads_any_space_as_gymnasium_flattens_it(shown):
    envs = gym.vector.SyncVectorEnv([partial(users.Echo, shown)] * 5)
    space, batch = envs.single_observation_space, envs.reset(seed=0)[0]
    rows = [
        spaces.flatten(space, one)
        for one in gym.vector.utils.iterate(envs.observation_space, batch)
    ]
    assert np.array_equal(as_inputs(space, batch, input_space(space).shape), rows)


@pytest.mark.parametrize(
    ("shown", "mask", "algo"),
    [
        ("discrete", "info", "reinforce"),
        ("box", "list", "a2c"),
        ("binary", "method", "cem"),
        ("multi", "dict", "ppo"),
        ("tuple", "method", "reinforce"),
        ("dict", "info", "dqn"),
        ("dict", "dict", "reinforce"),
    ],
)
def test_any_space_and_mask_is_learned_and_played_in_every_way(shown, mask, algo):
    make = partial(users.Echo, shown, mask)  # it fails on an illegal action
    settings = {"steps": 1500, "num_envs": 50} if algo == "cem" else QUICK
    run = train(
        make, algo, **settings, **{"segment_steps": 4} if algo in ("a2c", "ppo", "dqn") else {}
    )
    assert evaluate(make, run.path, 20).mean == 1
    played = gridplay.rollout(gym.vector.SyncVectorEnv([make] * 3), run.path, episodes=9)
    assert [episode.score for episode in played.episodes] == [1] * 9
    policy = gridplay.make_policy(run.path, env := make())
    assert [env.step(policy(*env.reset(seed=seed)))[1] for seed in range(6)] == [1] * 6


def test_a_function_sees_the_envs_own_observation_and_answers_in_its_actions():
    make = partial(users.Echo, "dict", "dict")

    def answer(observation):
        return 5 + observation["observation"]["b"]["c"]

    assert evaluate(make, answer, 20).mean == 1
    env = make()
    assert env.step(gridplay.make_policy(answer, env)(*env.reset(seed=0)))[1] == 1


def test_a_q_table_for_taxi_scores_as_in_ones_own_loop():
    taxi = next(name for name in gym.registry if name.startswith("Taxi"))
    moves = np.array(
        [[row[a][0][1:] for a in range(6)] for row in gym.make(taxi).unwrapped.P.values()]
    )
    q = np.zeros((500, 6))
    for _ in range(30):
        q = moves[..., 1] + (1 - moves[..., 2]) * q.max(axis=1)[moves[..., 0].astype(int)]
    starts = gym.make(taxi).unwrapped.initial_state_distrib
    for policy in (lambda s: int(q[s].argmax()), lambda state: q[state].argmax()):
        low, high = evaluate(taxi, policy, 200).ci95
        assert 7 < low < starts @ q.max(axis=1) < high < 9


def test_a_game_with_a_required_option_works_in_every_command(capsys, monkeypatch):
    class Tall(Ladder):
        name = "tall"
        rungs: int

    monkeypatch.setitem(gridplay.envs.registry.GAMES, "tall", ("gridplay/Tall-v0", 1, Tall))
    gridplay.envs.registry.GAMES["tall"] = gridplay.envs.registry.Entry("gridplay/Tall-v0", 1, Tall)
    assert "rungs" in run_json(capsys, "list tall")["games"]["tall"]["options"]
    run = run_json(capsys, "train tall --steps 50 --env rungs=3")["run"]
    assert run_json(capsys, f"eval tall {run} --workers 0 --episodes 2")["env"] == {"rungs": 3}
    assert run_json(capsys, f"watch tall {run}")["complete"]
    assert main(["eval", "tall", "random"]) == 2
    assert "needs the option rungs" in capsys.readouterr().err


def test_options_go_over_a_game_object():
    game = gridplay.make_game("gomoku", size=5, connect=4)
    options = train(game, env={"size": 7}, steps=10, num_envs=2).policy.env_options
    assert (options["width"], options["height"], options["connect"]) == (7, 7, 4)


@pytest.mark.parametrize("use", [train, partial(evaluate, policy="random")])
@pytest.mark.parametrize(
    ("task", "message"),
    [
        ({"game": users.Echo()}, "a function that makes an env"),
        ({"game": lambda: 3}, "must make one Gymnasium or PettingZoo"),
        ({"game": lambda: gym.make_vec(LADDER)}, "must make one Gymnasium or PettingZoo"),
        ({"game": lambda: users.Echo(), "env": {"shown": "box"}}, "unexpected keyword"),
        ({"game": lambda: type("Paired", (users.One,), PAIRS)()}, "actions must be Discrete"),
        ({"game": Nim, "wrappers": users.Toll}, "wrappers must be a list"),
        ({"game": Nim, "wrappers": ["users.Toll"]}, "expected py:module.name"),
        ({"game": Nim, "wrappers": [lambda env: None]}, "must return"),
        ({"game": Nim, "wrappers": [users.VectorToll]}, "vector_wrappers"),
        ({"game": Nim, "vector_wrappers": [users.Toll]}, "wrappers"),
    ],
)
def test_a_wrong_env_or_wrapper_gets_one_line_and_no_folder(use, task, message):
    with pytest.raises(UsageError, match=message):
        use(**task)
    assert not Path("runs").exists()


def test_a_stored_run_of_format_2_plays_and_resumes():
    shutil.copytree(FIXTURES / "run-2", "run")
    assert evaluate("gomoku", "run", 2, trust=True).env["width"] == 4
    run = train(resume="run", trust=True)
    assert run.steps > 200
    assert train(config="run/config.toml", trust=True).steps == run.steps
