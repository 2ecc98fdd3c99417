"""`gridplay compare`."""

import argparse
from dataclasses import asdict
from typing import Any

from ..common.charts import CHART_SUFFIXES
from ..common.files import output_file
from ..trainers.sweeps.comparisons import compare, draw_comparison
from ..trainers.sweeps.tables import open_sweep
from .ui.console import print_table

_ENOUGH_RUNS = 10  # of a setting; with fewer, a bootstrap's interval is too narrow


def add_arguments(parser: argparse.ArgumentParser) -> None:
    text = "a sweep's folder; several may run the same grid on different games"
    parser.add_argument("sweeps", nargs="+", metavar="SWEEP", help=text)
    parser.add_argument("--out", metavar="FILE", help="draw the intervals, as a PNG, SVG or PDF")


def run(args: argparse.Namespace) -> dict[str, Any]:
    out = None if args.out is None else output_file(args.out, "chart", *CHART_SUFFIXES)
    comparison = compare(list(map(open_sweep, args.sweeps)))
    if out is not None:
        draw_comparison(comparison, out)
    return {"out": out and str(out), **asdict(comparison)}


def show(result: dict[str, Any]) -> None:
    tasks, settings = result["tasks"], result["settings"]
    title = "; ".join(tasks) + (", each scaled so that its runs score 0 to 1" if tasks[1:] else "")
    rows = [[each["name"], str(each["runs"]), *_figures(each, "iqm", ",.4g")] for each in settings]
    print_table(title, ("setting", ">runs", ">interquartile mean", ">95% interval"), rows)
    if pairs := result["improvements"]:
        rows = [
            [each["first"], each["second"], *_figures(each, "probability", ".2f")] for each in pairs
        ]
        columns = ("a run of", "beats one of", ">probability", ">95% interval")
        print_table("Probability of improvement", columns, rows)
    if min(each["runs"] for each in settings) < _ENOUGH_RUNS:
        print(f"With fewer than {_ENOUGH_RUNS} runs of a setting, these intervals are too narrow")
    if result["unscored"]:
        print("Left out, as they failed or are unfinished:", *result["unscored"])
    if result["out"]:
        print(f"Saved {result['out']}")


def _figures(row: dict[str, Any], name: str, form: str) -> list[str]:
    def written(number: float) -> str:
        return format(number, ",.0f" if abs(number) >= 1000 else form)

    return [written(row[name]), " to ".join(map(written, row["ci95"] or ()))]
