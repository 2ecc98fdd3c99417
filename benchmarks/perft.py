"""Count the sequences of placements from an empty well, and time that beside cobra-movegen.

As there, the last piece's placements are counted and not played. Give the path of its `bench`.

python benchmarks/perft.py IOLJSZT --peer cobra-movegen/bin/bench
"""

import argparse
import re
import subprocess
import time

import numpy as np

from gridplay.envs.games.tetris.notation import read_pieces
from gridplay.envs.games.tetris.pieces import TURNS
from gridplay.envs.games.tetris.rules import MAX_WIDTH, clear_rows, full_rows, stamp
from gridplay.envs.games.tetris_modern.placements import MAX_PLACEMENTS, list_placements, unpacked
from gridplay.envs.games.tetris_modern.srs import WIDTH
from gridplay.envs.jit.compiled import kernel


@kernel
def _count(pieces, boards, placements, untried):
    total, depth = 0, 0
    untried[0] = list_placements(boards[0], pieces[0], placements[0])
    while depth >= 0:
        if depth == len(pieces) - 1 or untried[depth] == 0:
            total, depth = total + untried[depth], depth - 1
            continue
        untried[depth] -= 1
        turns, left, row, _ = unpacked(int(placements[depth, untried[depth]]))
        before, after = boards[depth], boards[depth + 1]
        for column in range(WIDTH):
            after[column] = before[column]
        stamp(after, TURNS * pieces[depth] + turns, left, row)
        clear_rows(after, WIDTH, full_rows(after, WIDTH))
        depth += 1
        untried[depth] = list_placements(after, pieces[depth], placements[depth])
    return total


def perft(letters):
    pieces, depth = np.array(read_pieces("the queue", letters)), len(letters)
    boards = np.zeros((depth, MAX_WIDTH), np.int64)
    placements = np.zeros((depth, MAX_PLACEMENTS), np.int16)
    return _count(pieces, boards, placements, np.zeros(depth, np.int64))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("queue", nargs="?", default="IOLJSZ")
    parser.add_argument("--peer", nargs="*", default=[])
    args = parser.parse_args()
    perft("I")
    started = time.perf_counter()
    count = perft(args.queue)
    ours = count / (time.perf_counter() - started)
    print(f"gridplay: {count:,} sequences, {ours:,.0f} a second")
    for peer in args.peer:
        said = subprocess.run([peer, args.queue], capture_output=True, text=True, check=True).stdout
        count, theirs = (int(re.search(rf"{name}: (\d+)", said)[1]) for name in ("Nodes", "NPS"))
        print(f"{peer}: {count:,} sequences, {theirs:,} a second; ours is {ours / theirs:.2f}x")


if __name__ == "__main__":
    main()
