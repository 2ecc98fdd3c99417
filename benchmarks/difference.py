"""By how much one policy outscores another, over the same uncapped games.

python benchmarks/difference.py tetris pretrained dt10 --episodes 5000 --env height=10
"""

import argparse

from gridplay.common.intervals import mean_interval
from learning import gridplay


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game")
    parser.add_argument("policies", nargs=2)
    args, flags = parser.parse_known_args()
    rows = {}
    for spec in args.policies:
        result = gridplay("eval", args.game, spec, *flags)
        assert result["capped"] == 0, "some games met the cap: pass --env max_episode_steps=none"
        rows[f"`{spec}`"] = result["scores"]
    rows["difference"] = [first - second for first, second in zip(*rows.values(), strict=True)]
    for name, scores in rows.items():
        low, high = mean_interval(scores)
        print(f"| {name} | {sum(scores) / len(scores):,.0f} | {low:,.0f} to {high:,.0f} |")


if __name__ == "__main__":
    main()
