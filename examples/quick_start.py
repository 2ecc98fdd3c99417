"""Train Tetris for a few seconds, and score the result on a 10x10 board."""

import gridplay

run = gridplay.train("tetris", steps=300_000)
result = gridplay.evaluate("tetris", run.policy, episodes=20, env={"height": 10})
print(f"{result.mean:.0f} lines a game; the run is in {run.path}")
