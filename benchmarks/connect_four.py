"""AlphaZero on the example's Connect Four, scored against perfect play.

Pascal Pons published six sets of 1,000 solved positions, as files named Test_L*_R*. A move is wrong
if it worsens the result. The solver is any program that speaks as his does: it reads a line of
moves, with columns from 1, and answers with that line and the score for the player to move.

python benchmarks/connect_four.py train runs/connect-four --steps 5e6
python benchmarks/connect_four.py score runs/connect-four --sets FOLDER --solver "c4solver -w"
"""

import argparse
import shlex
import subprocess
from functools import reduce
from pathlib import Path

import gymnasium as gym
import numpy as np

import gridplay

EXAMPLE = Path(__file__).parents[1] / "examples" / "own_game.py"
SETS = {
    "Test_L3_R1": "end, easy",
    "Test_L2_R1": "middle, easy",
    "Test_L2_R2": "middle, medium",
    "Test_L1_R1": "beginning, easy",
    "Test_L1_R2": "beginning, medium",
    "Test_L1_R3": "beginning, hard",
}


def register_compiled() -> str:
    """The example, with the two decorators that its docstring asks for. Returns its env id."""
    source = EXAMPLE.read_text().replace("\n@dataclass", "\n@gridplay.compiled")
    names = {"__name__": "__main__.example"}
    exec(source.replace("class Discs", "@gridplay.compiled\nclass Discs"), names)
    return names["ENV_ID"]


def results_after(lines: list[str], solver: str) -> list[int]:
    """For the player who made each line's last move: 1, 0 or -1."""
    text = "".join(f"{line}\n" for line in lines)
    done = subprocess.run(
        shlex.split(solver), input=text, capture_output=True, text=True, check=True
    )
    scores = dict(answer.split()[:2] for answer in done.stdout.splitlines())
    return [-np.sign(int(scores[line])) for line in lines]


def wrong_moves(policy: str, env_id: str, file: Path, solver: str) -> tuple[int, int]:
    """How many there were, and how many positions."""
    env = gym.make(env_id, opponent=None)
    player, start = gridplay.make_policy(policy, env), env.unwrapped.game.new_state()
    entries, wrong, unsolved = [line.split() for line in file.read_text().splitlines()], 0, []
    for moves, score in entries:
        if (result := np.sign(int(score))) < 0:  # no move can make it worse
            continue
        state = reduce(gridplay.State.result, (int(column) - 1 for column in moves), start)
        action = player(*env.reset(options={"position": state.to_text()}))
        if (after := state.result(action)).terminal:
            wrong += after.utility(state.player) < result
        else:
            unsolved.append((f"{moves}{action + 1}", result))
    found = results_after([line for line, _ in unsolved], solver)
    return wrong + sum(now < was for now, (_, was) in zip(found, unsolved, strict=True)), len(
        entries
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=["train", "score"])
    parser.add_argument("policy", help="the run's folder; to score, any policy")
    parser.add_argument("--steps", type=float)
    parser.add_argument("--workers", type=int, default=0)
    parser.add_argument("--sets", type=Path)
    parser.add_argument("--solver")
    parser.add_argument("--simulations", type=int, default=600, help="AlphaZero.jl's number")
    args, env_id = parser.parse_args(), register_compiled()
    if args.task == "train":
        budget = {} if args.steps is None else {"steps": int(args.steps)}
        run = gridplay.train(
            "connect_four", "alphazero", out=args.policy, workers=args.workers, **budget
        )
        print(f"Trained for {run.steps:,} steps in {run.seconds:.0f} s")
        return
    print("| Set | Wrong moves |\n|---|--:|")
    for name, title in SETS.items():
        spec = f"{args.policy}:simulations={args.simulations}"
        wrong, count = wrong_moves(spec, env_id, args.sets / name, args.solver)
        print(f"| {title} | {wrong / count:.1%} |", flush=True)


if __name__ == "__main__":
    main()
