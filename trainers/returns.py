"""Estimators of return, as pure functions of arrays `[time, env]`."""

import numpy as np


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


def episode_numbers(done: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Which episode each valid step belongs to, from 0, in the order of `array[valid]`."""
    earlier = np.cumsum(done, axis=0) - done
    return np.unique(
        (earlier * done.shape[1] + np.arange(done.shape[1]))[valid], return_inverse=True
    )[1]
