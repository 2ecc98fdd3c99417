"""Estimators of return, as pure functions of arrays `[time, env]`."""

import numpy as np

from ....rollouts.rollout import Rollout


def discounted_returns(
    rewards: np.ndarray, done: np.ndarray, players: np.ndarray, gamma: float
) -> np.ndarray:
    """G_t = r_t + gamma * s_t * G_(t+1) within an episode, for the player who moved at t.

    s_t is 1 if the same player moves next and -1 if the other does.
    """
    returns = rewards.astype(np.float64)
    carried = gamma * ~done[:-1] * np.where(players[1:] == players[:-1], 1, -1)
    for time in range(len(rewards) - 2, -1, -1):
        returns[time] += carried[time] * returns[time + 1]
    return returns


def gae(
    rollout: Rollout,
    rewards: np.ndarray,
    values: np.ndarray,
    bootstrap_values: np.ndarray,
    gamma: float,
    lam: float,
    strayed: np.ndarray | bool = False,
) -> np.ndarray:
    """The generalised advantage estimate at the valid steps; V_t + A_t is the lambda-return.

        A_t = sum_k (gamma * lam)^k * delta_(t+k),   delta_t = r_t + gamma * s_t * V_(t+1) - V_t

    with signs as in `discounted_returns`. V_(t+1) is 0 after a termination, and at a step
    marked `cut` it is one of `bootstrap_values`. `values` are in the order of `array[valid]`.
    A step that `strayed` from the policy tells nothing of it, so there A_t = 0.
    """
    players, ends = rollout.players, rollout.terminated | rollout.cut
    now, following = np.zeros((2, *rewards.shape))
    now[rollout.valid] = values
    following[:-1] = np.where(players[1:] == players[:-1], now[1:], -now[1:]) * ~ends[:-1]
    same_player = rollout.bootstrap_players == players[rollout.cut]
    following[rollout.cut] = np.where(same_player, bootstrap_values, -bootstrap_values)
    deltas = (rewards + gamma * following - now) * (rollout.valid > strayed)
    return discounted_returns(deltas, ends | strayed, players, gamma * lam)[rollout.valid]


def n_step_returns(
    rollout: Rollout, gamma: float, n: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each valid step: G, a discount and a position, so that its return is G + discount * V.

    G sums `n` rewards, or fewer where the episode or the segment ends, with signs as in
    `discounted_returns`. The discount carries the sign too, and is 0 after a termination.
    The positions are numbered through `array[valid]`, and on through the `bootstrap_` arrays.
    """
    valid, steps, cuts = rollout.valid, rollout.steps, len(rollout.bootstrap_players)
    own, lasts = np.zeros(valid.shape, np.int64), steps + np.arange(cuts)
    own[valid] = np.arange(steps)
    following = np.where(rollout.terminated, own, np.roll(own, -1, axis=0))
    following[rollout.cut] = lasts
    # A bootstrap position leads to itself, for no reward and at no discount.
    following = np.append(following[valid], lasts)
    rewards = np.append(rollout.rewards[valid], np.zeros(cuts))
    players = np.append(rollout.players[valid], rollout.bootstrap_players)
    factors = np.append(gamma * ~rollout.terminated[valid], np.ones(cuts))
    factors[players[following] != players] *= -1

    returns, discounts, reached = np.zeros(steps), np.ones(steps), np.arange(steps)
    for _ in range(min(n, len(valid))):
        returns += discounts * rewards[reached]
        discounts *= factors[reached]
        reached = following[reached]
    return returns, discounts, reached


def episode_numbers(done: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Which episode each valid step belongs to, from 0, in the order of `array[valid]`."""
    earlier = np.cumsum(done, axis=0) - done
    return np.unique(
        (earlier * done.shape[1] + np.arange(done.shape[1]))[valid], return_inverse=True
    )[1]
