"""`gridplay plot`."""

import argparse
from dataclasses import asdict
from typing import Any

from ..common.charts import CHART_SUFFIXES
from ..common.files import output_file
from ..trainers.sweeps.curves import Style, plot_runs
from .flags import add_flags, read_flags
from .ui.console import print_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("runs", nargs="+", metavar="RUN", help="a run, a sweep or a folder of runs")
    text = "a PNG, SVG or PDF file (default curves.png)"
    parser.add_argument("--out", default="curves.png", metavar="FILE", help=text)
    parser.add_argument("--labels", nargs="+", default=[], metavar="TEXT", help="one a curve")
    add_flags(parser, Style)


def run(args: argparse.Namespace) -> dict[str, Any]:
    style = read_flags(args, Style)
    out = output_file(args.out, "chart", *CHART_SUFFIXES)
    plot = plot_runs(args.runs, out, style, args.labels)
    return {"out": str(out), "x": style.x, "band": style.band, **asdict(plot)}


def show(result: dict[str, Any]) -> None:
    rows = [
        [
            curve["label"],
            str(len(curve["runs"])),
            f"{curve['x'][-1]:,.{0 if result['x'] == 'steps' else 1}f}",
            f"{curve['mean'][-1]:,.5g}",
            f"{curve['low'][-1]:,.5g} to {curve['high'][-1]:,.5g}" if _has_band(curve) else "",
        ]
        for curve in result["curves"]
    ]
    columns = ("curve", ">runs", f">{result['x']}", ">mean", ">band")
    print_table(f"{result['tag']} where each curve ends", columns, rows)
    if result["left_out"]:
        print(f"Left out, as they never logged {result['tag']}:", *result["left_out"])
    print(f"Saved {result['out']}")


def _has_band(curve: dict[str, Any]) -> bool:
    return len(curve["runs"]) > 1 or curve["low"] != curve["high"]
