"""A run's logged figures: writing them for TensorBoard, reading them back, and the curve."""

import io
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch.utils.tensorboard import SummaryWriter
from torch.utils.tensorboard.summary import hparams

from ..envs.drawing import BLUE, SKY
from ..envs.files import write_atomically
from .config import Config

SCORE = "episode/score"
_SMOOTHED_POINTS = 50


def open_writer(path: Path, config: Config, steps: int) -> SummaryWriter:
    """A writer that goes on from `steps`; what a broken run logged beyond them is dropped."""
    writer = SummaryWriter(str(path), purge_step=steps + 1 if steps else 0)
    values = {"game": config.game, "algo": config.algo, **config.settings.as_dict()}
    values |= {f"env.{name}": value for name, value in config.env.items()}
    plain = {k: v if isinstance(v, int | float | str) else str(v) for k, v in values.items()}
    # Not add_hparams, which would log into a run of its own.
    for summary in hparams(plain, {SCORE: 0})[:2]:
        writer._get_file_writer().add_summary(summary, steps)
    return writer


def read_figure(path: Path, tag: str = SCORE) -> tuple[np.ndarray, np.ndarray]:
    """The steps and values that a run logged under `tag`."""
    events = EventAccumulator(str(path), {"scalars": 0, "images": 1}).Reload()
    points = events.Scalars(tag) if tag in events.Tags()["scalars"] else []
    return np.array([point.step for point in points]), np.array([point.value for point in points])


def save_curve(run: Path, path: Path, title: str, score_name: str) -> None:
    steps, scores = read_figure(run)
    figure = Figure((7, 4), dpi=120, layout="constrained")
    axes = figure.subplots()
    window = len(steps) // _SMOOTHED_POINTS
    axes.plot(
        steps,
        scores,
        color=SKY if window > 1 else BLUE,
        linewidth=1,
        marker="." * (len(steps) < 30),
        label="each update",
    )
    if window > 1:
        average = np.full(window, 1 / window)
        smooth = [np.convolve(series, average, "valid") for series in (steps, scores)]
        axes.plot(*smooth, color=BLUE, linewidth=2, label=f"mean of {window} updates")
        axes.legend(frameon=False)
    axes.set(xlabel="environment steps", ylabel=f"{score_name} a training episode")
    axes.set_title(title, fontsize=10, parse_math=False)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.3)
    data = io.BytesIO()
    figure.savefig(data, format="png")
    write_atomically(path, data.getvalue())
