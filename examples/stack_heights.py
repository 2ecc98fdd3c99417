"""How high Tetris policies let the stack grow on 20x10: `python stack_heights.py SPEC...`.

There a good policy lasts for hundreds of thousands of lines, so any game short enough to wait for
ends at its cap. How often the stack passes the middle of the board tells them apart in seconds.
"""

import sys

import gymnasium as gym
import numpy as np

import gridplay

GAMES, PIECES, HIGH = 64, 4000, 8


def heights(spec: str) -> np.ndarray:
    """Of the stack before each piece, `[piece, game]`."""
    envs = gym.make_vec("gridplay/Tetris-v0", GAMES, height=20, observation="board")
    filled = gridplay.rollout(envs, spec, steps=PIECES, seed=0).observations[:, :, 0]
    return filled.any(axis=-1).sum(axis=-1)


if __name__ == "__main__":
    print(f"tetris 20x10: {GAMES * PIECES:,} pieces each")
    print(f"{'policy':<30}{'mean height':>12}{'highest':>9}   above {HIGH} rows, in 1,000 pieces")
    for spec in sys.argv[1:]:
        found = heights(spec)
        rates = 1000 * (found > HIGH).mean(axis=0)
        reach = 2 * rates.std(ddof=1) / GAMES**0.5
        print(f"{spec:<30}{found.mean():>12.2f}{found.max():>9}   {rates.mean():.1f} ± {reach:.1f}")
