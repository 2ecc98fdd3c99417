"""Recurrent agents: what they learn from, and that every way of playing gives them their past."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.vector import AutoresetMode, SyncVectorEnv

import gridplay
from gridplay import UsageError, learners
from helpers import interrupt_after, run_json, same_checkpoints
from riddles import Recall

pytestmark = pytest.mark.usefixtures("no_pictures", "brief_calibration")

SMALL = {"hidden": 16, "recurrent_hidden": 16, "critic_hidden": 16}
# So high a rate that play soon depends on what is remembered.
WILD = SMALL | {"recurrent": "gru", "num_envs": 4, "segment_steps": 5, "learning_rate": 0.1}
BOARD = {"size": 4, "connect": 3}


@pytest.mark.parametrize(("algo", "recurrent"), [("ppo", "lstm"), ("a2c", "gru"), ("ppo", None)])
def test_only_memory_recalls_a_cue(algo, recurrent):
    settings = {"segment_steps": 16, "learning_rate": 0.01, "steps": 8000}
    run = gridplay.train(Recall, algo, recurrent=recurrent, **SMALL, **settings)
    mean = gridplay.evaluate(Recall, run, 60).mean
    assert mean == 1 if recurrent else mean < 0.7


def unrolled(module, played):
    """The logits of each valid step, by a slow loop over each env."""
    logits = np.zeros(played.masks.shape)
    for env in range(played.valid.shape[1]):
        memory = None
        for time in played.valid[:, env].nonzero()[0]:
            place = slice(time, time + 1), env
            own, _, memory = module(played.observations[place], played.masks[place], memory)
            logits[time, env] = own.detach()
            memory = None if (played.terminated | played.truncated)[time, env] else memory
    return logits


@pytest.mark.parametrize("mode", AutoresetMode)
def test_memory_begins_with_each_episode_and_crosses_segments(mode):
    policy = gridplay.train(Recall, "ppo", steps=60, **WILD | {"recurrent": "lstm"}).policy
    whole, parts, other = (SyncVectorEnv([Recall] * 3, autoreset_mode=mode) for _ in range(3))
    played = gridplay.rollout(whole, policy, steps=14, seed=0)
    gridplay.rollout(parts, policy, steps=8, seed=0)
    gridplay.rollout(other, policy, steps=2, seed=9)  # which must disturb nothing
    later = gridplay.rollout(parts, policy, steps=6)
    assert np.array_equal(later.extras["memory"], played.extras["memory"][8:])
    assert later.extras["memory"][0].any()

    expected = torch.tensor(unrolled(policy.module, played)[8:][later.valid]).float().log_softmax(1)
    steps = learners.Transitions(policy.agent, later, parts.single_observation_space, 3)
    for rows in learners.minibatches(steps, 8):
        found = policy.agent.policy(steps.take(rows)).log_policy
        assert torch.allclose(found, expected[rows], atol=1e-4)


def test_the_gradient_flows_back_through_a_sequence_and_no_further():
    policy = gridplay.train(Recall, "ppo", steps=60, **WILD).policy
    envs = SyncVectorEnv([Recall] * 2)
    played = gridplay.rollout(envs, policy, steps=16, seed=0)
    steps = learners.Transitions(policy.agent, played, envs.single_observation_space, 3)
    batch = steps.take(rows := steps.shuffled())
    batch.observations.requires_grad_()
    values = policy.agent.policy_and_values(batch)[1]
    times, places = (each[rows] for each in played.valid.nonzero())
    for value, time, env in zip(values, times, places, strict=True):
        age = time - 1 - max([-1, *(~played.valid[:time, env]).nonzero()[0]])
        reached = torch.autograd.grad(value, batch.observations, retain_graph=True)[0].any(1)
        expected = (places == env) & (times <= time) & (times >= time - age % 3)
        assert reached.tolist() == expected.tolist()


def test_a_users_loop_and_onnx_remember_as_evaluate_does(register, capsys):
    runtime, name = pytest.importorskip("onnxruntime"), register("Recall-v0", Recall)
    settings = {"segment_steps": 16, "learning_rate": 0.01, "steps": 5000, "recurrent": "gru"}
    run, env = gridplay.train(name, "ppo", out="run", **SMALL, **settings), gym.make(name)
    assert run_json(capsys, f"export {name} run --onnx net.onnx")["inputs"]["memory"]["shape"] == [
        None,
        16,
    ]
    session, policy = runtime.InferenceSession("net.onnx"), gridplay.make_policy(run, env)
    for seed in range(8):
        (seen, info), memory, is_over = env.reset(seed=seed), np.zeros((1, 16), np.float32), False
        while not is_over:
            inputs = {"observation": seen[None], "action_mask": info["action_mask"][None]}
            logits, _, memory = session.run(None, inputs | {"memory": memory})
            assert policy(seen, info) == logits.argmax()
            seen, reward, is_over, _, info = env.step(int(logits.argmax()))
        assert reward == 1

    def answer(cue, forgets):
        policy.reset()
        policy(np.float32([cue, 0]), {"action_mask": [0, 0, 1]})
        policy(np.float32([0, 0]), {"action_mask": [0, 0, 1]})
        if forgets:
            policy.reset()
        return policy(np.float32([0, 1]), {"action_mask": [1, 1, 0]})

    assert (answer(-1, False), answer(1, False)) == (0, 1)
    assert answer(-1, True) == answer(1, True)
    with pytest.raises(UsageError, match="has memory"):
        run.policy.scores(seen[None], np.ones((1, 3)))


@pytest.mark.parametrize(
    ("game", "settings"),
    [
        ("snake", {"env": {"size": 5, "view_radius": 1}}),
        ("gomoku", {"env": BOARD | {"opponent": None}, "strength_games": 2}),
        ("gomoku", {"env": BOARD, "opponent_pool": 2, "pool_updates": 2, "strength_games": 0}),
    ],
    ids=["alone", "self-play", "pool"],
)
def test_a_resumed_run_remembers(game, settings):
    settings = WILD | settings | {"steps": 140}
    gridplay.train(game, "ppo", out="whole", **settings)
    with pytest.raises(KeyboardInterrupt):
        gridplay.train(game, "ppo", out="broken", on_update=interrupt_after(0.4), **settings)
    gridplay.train(resume="broken")
    assert same_checkpoints("whole", "broken")


def test_each_seat_has_its_own_memory_in_the_arena_and_when_watched(capsys):
    run = gridplay.train("gomoku", "ppo", env=BOARD, out="run", steps=100, network="mlp", **WILD)
    game, module = gridplay.make_game("gomoku", **BOARD), run.policy.module

    def play_on(opening, remembers=True):
        state, memories, actions = game.new_state(), {}, list(opening)
        for action in opening:
            state = state.result(action)
        while not state.terminal:
            seen = state.observe(run.policy.reads)[None], state.batch.masks()
            logits, _, memory = module(*seen, memories.get(state.player))
            memories[state.player] = memory if remembers else None
            actions.append(int(logits.argmax()))
            state = state.result(actions[-1])
        return actions

    assert run_json(capsys, "watch gomoku ./run --gif g.gif --every 99")["moves"] == len(
        play_on([])
    )
    envs = gym.make_vec(
        "gridplay/Gomoku-v0", 1, **run.policy.env_options | {"opponent": None, "seat": 0}
    )
    assert gridplay.rollout(envs, run, episodes=1).actions[:, 0].tolist() == play_on([])

    for weights in run.policy.agent.recurrence.parameters():  # so that memory decides the moves
        torch.nn.init.normal_(weights, generator=torch.manual_seed(0))
    entrants = [run.policy, run.policy]
    games = gridplay.arena("gomoku", entrants, games=8, openings=2, workers=0, env=BOARD).games
    assert [each.actions for each in games] == [play_on(each.actions[:2]) for each in games]
    assert any(each.actions != play_on(each.actions[:2], False) for each in games)


@pytest.mark.parametrize(
    ("game", "settings"),
    [
        ("snake", {}),
        ("snake", {"env": {"observation": "board", "size": 4}}),
        ("gomoku", {"env": BOARD, "network": "patterns"}),
        ("tetris", {"env": {"observation": "afterboards", "width": 4, "height": 5}}),
    ],
)
def test_any_network_can_have_one(game, settings):
    run = gridplay.train(game, "ppo", steps=40, **WILD | settings)
    assert gridplay.load(run).agent.recurrence.head[-1].weight.any()
    again = gridplay.train(init=run, steps=1, learning_rate=0)
    assert same_checkpoints(run, again, only="agent.recurrence")
