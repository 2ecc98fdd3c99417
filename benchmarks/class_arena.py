"""How long a class's arena takes: entries that think 10 ms a move, two games a pair on 9x9."""

import argparse
import tempfile
import time
from pathlib import Path

import gridplay

ENTRY = """
import random, time
import numpy as np

class Agent:
    def make_move(self, board):
        due = time.perf_counter() + 0.01
        row, column = random.choice(np.argwhere(board == 0).tolist())
        while time.perf_counter() < due:
            pass
        return row, column
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entries", type=int, default=30)
    with tempfile.TemporaryDirectory() as folder:
        for number in range(parser.parse_args().entries):
            Path(folder, f"student{number:02}.py").write_text(ENTRY)
        started = time.perf_counter()
        result = gridplay.arena("gomoku", [folder], 2, env={"size": 9}, out=Path(folder, "out"))
        seconds = time.perf_counter() - started
    moves = [each for game in result.games for seat in game.seconds for each in seat]
    forfeits = sum(each.forfeits for each in result.policies)
    print(f"{len(result.games)} games, {len(moves):,} moves, {forfeits} forfeits: {seconds:.0f} s")
    print(f"The entries thought for {sum(moves):.0f} s in all")


if __name__ == "__main__":
    main()
