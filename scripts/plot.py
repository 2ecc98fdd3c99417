"""`gridplay plot`."""

import argparse
from dataclasses import asdict
from typing import Any

from ..common.errors import UsageError
from ..common.files import user_path
from ..trainers.sweeps.curves import Style, plot_runs
from .flags import read_flags
from .ui.console import print_table

_STYLE = {
    "tag": ("TAG", "any logged figure (default: episode/score, or in self-play the strength)"),
    "x": ("steps|seconds", "the horizontal axis"),
    "band": ("error|range", "one standard error (the default), or lowest to highest"),
    "title": ("TEXT", "of the chart"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("runs", nargs="+", metavar="RUN", help="a run, a sweep or a folder of runs")
    parser.add_argument("--out", default="curves.png", metavar="FILE", help="(default curves.png)")
    for name, (metavar, text) in _STYLE.items():
        parser.add_argument(f"--{name}", metavar=metavar, help=text)
    parser.add_argument("--labels", nargs="+", default=[], metavar="TEXT", help="one a curve")
    parser.add_argument("--points", type=int, metavar="N", help="fewer is smoother (default 100)")
    parser.add_argument("--log", action="store_true", help="a logarithmic vertical axis")


def run(args: argparse.Namespace) -> dict[str, Any]:
    style = read_flags(args, Style)
    out = user_path(args.out)
    if out.suffix.lower() != ".png":
        raise UsageError(f"--out must name a .png file, not {args.out}")
    plot = plot_runs(args.runs, out, style, args.labels)
    return {"out": str(out), "x": style.x, **asdict(plot)}


def show(result: dict[str, Any]) -> None:
    rows = [
        [
            curve["label"],
            str(len(curve["runs"])),
            f"{curve['x'][-1]:,.{0 if result['x'] == 'steps' else 1}f}",
            f"{curve['mean'][-1]:,.5g}",
            f"{curve['low'][-1]:,.5g} to {curve['high'][-1]:,.5g}" if curve["runs"][1:] else "",
        ]
        for curve in result["curves"]
    ]
    columns = ("curve", ">runs", f">{result['x']}", ">mean", ">band")
    print_table(f"{result['tag']} where each curve ends", columns, rows)
    if result["left_out"]:
        print(f"Left out, as they never logged {result['tag']}:", *result["left_out"])
    print(f"Saved {result['out']}")
