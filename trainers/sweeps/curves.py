"""Learning curves side by side. Runs that differ only in their seed make one mean and its band."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any, Literal

import numpy as np
from matplotlib.ticker import EngFormatter, LogFormatter

from ...common.charts import chart
from ...common.errors import UsageError, unknown
from ...common.files import user_path
from ...common.intervals import students_quantile
from ...common.options import Options, describe_options, needs_options, option
from ...envs.registry import GAMES
from ...envs.rendering.colours import BLUE, BOARD, GREEN, ORANGE, RED, SKY
from ...policies.runs.events import ELO, ELO_HIGH, ELO_LOW, EVENTS, SCORE, SPEED, STRENGTH
from ...policies.runs.run import CONFIG, Columns, Run
from ..learners.settings import FREE_ON_RESUME
from ..runs.config import flattened

Series = tuple[np.ndarray, np.ndarray]  # along the two axes

_LOOKS = list(product(("-", "--", ":", "-."), (BLUE, ORANGE, GREEN, RED, SKY, BOARD)))
MAX_CURVES = len(_LOOKS)

_INCIDENTAL = ("seed", *FREE_ON_RESUME)
_SINCE_FORMAT_3 = ("init", "decay_steps")
_NEVER_NEGATIVE = (
    SPEED,
    "episode/length",
    "loss/value",
    "train/entropy",
    "train/gradient_norm",
    "train/gradient_variance",
)
_BANDS = {
    "error": "± one standard error",
    "ci95": "with its 95% interval (Student's)",
    "range": "lowest to highest",
}


class Style(Options):
    tag: str | None = option(
        None, "any logged metric (default: episode/score, or in self-play the strength)"
    )
    x: Literal["steps", "seconds"] = option("steps", "the horizontal axis")
    band: Literal["error", "ci95", "range"] = option(
        "error", "one standard error (the default), a 95% interval, or lowest to highest"
    )
    points: int = option(100, "fewer is smoother (default 100)", 1, 100_000)
    log: bool = option(False, "a logarithmic vertical axis")
    title: str | None = option(None, "of the chart")


@dataclass(frozen=True)
class Curve:
    label: str
    runs: list[str]
    x: list[float]
    mean: list[float]
    low: list[float]
    high: list[float]


@dataclass(frozen=True)
class Plot:
    tag: str
    curves: list[Curve]
    left_out: list[str]  # the runs that never logged the tag


def plot_runs(
    paths: Sequence[str | Path], out: Path, style: Style, labels: Sequence[str] = ()
) -> Plot:
    """Chart the runs in or under `paths`."""
    groups, settings = _grouped(_find_runs(paths))
    if len(groups) > MAX_CURVES:
        raise UsageError(f"these are {len(groups)} kinds of run; a chart holds {MAX_CURVES}")
    if labels and len(labels) != len(groups):
        kinds = "; ".join(_labels(settings))
        raise UsageError(f"give {len(groups)} labels, not {len(labels)}, for: {kinds}")
    logged = {run: Run(run).all_metrics() for group in groups for run in group}
    tag = _choose_tag(style.tag, logged.values())
    bounds = _bounds(tag, {own["game"] for own in settings})
    curves = [
        _curve(label, {run: _series(logged[run], tag, style) for run in started}, style, bounds)
        for label, group in zip(labels or _labels(settings), groups, strict=True)
        if (started := [run for run in group if tag in logged[run]])
    ]
    if tag == ELO:
        curves = [_with_own_interval(each, logged, style) for each in curves]
    _draw(curves, out, style, tag, _title(settings) if style.title is None else style.title)
    return Plot(tag, curves, [str(run) for run, metrics in logged.items() if tag not in metrics])


def _find_runs(paths: Sequence[str | Path]) -> list[Path]:
    runs: dict[Path, Path] = {}  # a run that is named twice counts once
    for path in map(user_path, paths):
        found = sorted(path.rglob(CONFIG)) if path.is_dir() else []
        found = [file.parent for file in found if any(file.parent.glob(EVENTS))]
        if not found:
            raise UsageError(f"{path} neither is nor holds a run that has logged anything")
        runs |= {run.resolve(): run for run in found}
    return list(runs.values())


def _grouped(runs: list[Path]) -> tuple[list[list[Path]], list[dict[str, Any]]]:
    groups: list[list[Path]] = []
    settings: list[dict[str, Any]] = []
    for run in runs:
        own = dict.fromkeys(_SINCE_FORMAT_3) | flattened(Run(run).config)
        own = {name: value for name, value in own.items() if name not in _INCIDENTAL}
        if own not in settings:
            settings.append(own)
            groups.append([])
        groups[settings.index(own)].append(run)
    return groups, settings


def _labels(settings: list[dict[str, Any]]) -> list[str]:
    """What tells each kind of run apart. Two learners differ in much, so only their names count."""
    labels = []
    for own in settings:
        heads = [own[name] for name in ("game", "algo") if _differs(name, settings)]
        kin = [s for s in settings if (s["game"], s["algo"]) == (own["game"], own["algo"])]
        varied = {name: value for name, value in own.items() if _differs(name, kin)}
        labels.append(" ".join([*heads, describe_options(varied)]).strip() or own["algo"])
    return labels


def _title(settings: list[dict[str, Any]]) -> str:
    shared = {name: value for name, value in settings[0].items() if not _differs(name, settings)}
    head = " on ".join(shared[name] for name in ("algo", "game") if name in shared)
    env = {name[4:]: value for name, value in shared.items() if name.startswith("env.")}
    return f"{head} {describe_options(env)}".strip()


def _differs(name: str, settings: list[dict[str, Any]]) -> bool:
    return any(own.get(name, ...) != settings[0].get(name, ...) for own in settings)


def _choose_tag(wanted: str | None, logged: Iterable[Mapping[str, Columns]]) -> str:
    tags = list(dict.fromkeys(tag for metrics in logged for tag in metrics))
    if wanted is None:  # in self-play the score says nothing
        wanted = [SCORE, *(tag for tag in tags if tag.startswith(STRENGTH))][-1]
    if (tag := wanted if wanted in tags else wanted.strip().lower()) not in tags:
        raise unknown("tag", wanted, sorted(tags))
    return tag


def _series(metrics: Mapping[str, Columns], tag: str, style: Style) -> Series:
    return metrics[tag]["step" if style.x == "steps" else "seconds"], metrics[tag]["value"]


def _bounds(tag: str, games: set[str]) -> tuple[float, float]:
    """Of a band: what the metric can be, as far as that is known."""
    if tag.startswith(STRENGTH):
        return 0, 1
    if tag.endswith("score") and all(game in GAMES and GAMES[game].players == 2 for game in games):
        return -1, 1
    is_count = tag.endswith("score") and all(map(_counts_up, games))
    return 0 if is_count or tag in _NEVER_NEGATIVE else -np.inf, np.inf


def _counts_up(game: str) -> bool:
    kind = GAMES[game].load() if game in GAMES else None
    return kind is not None and not needs_options(kind) and kind().score_range[0] == 0


def _curve(
    label: str, runs: Mapping[Path, Series], style: Style, bounds: tuple[float, float]
) -> Curve:
    """Over the stretch that every run covers, so that the mean is always of the same runs."""
    smooth = [_averaged(*series, style.points) for series in runs.values()]
    last = min(x[-1] for x, _ in smooth)
    first = min(last, max(x[0] for x, _ in smooth))
    finest = max((x for x, _ in smooth), key=len)
    grid = np.unique(finest.clip(first, last))
    values = np.array([np.interp(grid, *series) for series in smooth])
    mean, low, high = values.mean(axis=0), values.min(axis=0), values.max(axis=0)
    if style.band != "range" and len(runs) > 1:
        reach = values.std(axis=0, ddof=1) / len(runs) ** 0.5
        reach *= students_quantile(len(runs)) if style.band == "ci95" else 1
        low, high = np.clip([mean - reach, mean + reach], *bounds)
    return Curve(label, list(map(str, runs)), *(row.tolist() for row in (grid, mean, low, high)))


def _with_own_interval(curve: Curve, logged: Mapping[Path, Any], style: Style) -> Curve:
    """A lone run's ratings have a band of their own."""
    if len(curve.runs) > 1:
        return curve
    edges = (_series(logged[Path(curve.runs[0])], tag, style) for tag in (ELO_LOW, ELO_HIGH))
    low, high = (np.interp(curve.x, *_averaged(*edge, style.points)).tolist() for edge in edges)
    return replace(curve, low=low, high=high)


def _averaged(x: np.ndarray, values: np.ndarray, points: int) -> Series:
    """The mean point in each of `points` equal stretches."""
    stretches = np.searchsorted(np.linspace(0, x[-1], points + 1)[1:-1], x)
    counts = np.bincount(stretches)
    used = counts > 0
    xs, means = (np.bincount(stretches, row)[used] / counts[used] for row in (x, values))
    return xs, means


def _draw(curves: list[Curve], out: Path, style: Style, tag: str, title: str) -> None:
    counts = {len(curve.runs) for curve in curves}
    longest = max(len(curve.label) for curve in curves)
    columns = min(len(curves), max(1, 80 // (longest + 12 + 10 * (len(counts) > 1))))
    with chart(out, title, height=3.9 + 0.2 * np.ceil(len(curves) / columns)) as axes:
        lines, names = [], []
        for curve, (dashes, colour) in zip(curves, _LOOKS, strict=False):
            marker = "." if len(curve.x) <= 12 else None
            lines += axes.plot(curve.x, curve.mean, linestyle=dashes, color=colour, marker=marker)
            axes.fill_between(curve.x, curve.low, curve.high, color=colour, alpha=0.2, linewidth=0)
            runs = f" ({len(curve.runs)} {'runs' if curve.runs[1:] else 'run'})"
            names.append(curve.label + (runs if len(counts) > 1 else ""))
        how_many = f"{max(counts)} " if len(counts) == 1 else ""
        note = f"mean of {how_many}runs, {_BANDS[style.band]}" if max(counts) > 1 else None
        if tag == ELO and min(counts) == 1:
            note = "; ".join(filter(None, [note, "a lone run's band is its rating's 95% interval"]))
        look = {"frameon": False, "fontsize": 9, "title_fontsize": 9, "loc": "outside lower center"}
        axes.figure.legend(lines, names, title=note, ncols=columns, **look)
        xlabel = "environment steps" if style.x == "steps" else "seconds of training"
        axes.set(xlabel=xlabel, ylabel=tag)
        if style.log:
            axes.set_yscale("log")
            axes.yaxis.set(minor_formatter=LogFormatter(), major_formatter="{x:,.10g}")
        axes.xaxis.set_major_formatter(EngFormatter(sep="") if style.x == "steps" else "{x:g}")
        axes.grid(alpha=0.3)
