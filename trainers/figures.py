"""A run's logged figures: writing them for TensorBoard, reading them back, and the curve."""

from pathlib import Path

import numpy as np
from matplotlib.ticker import EngFormatter
from torch.utils.tensorboard import SummaryWriter
from torch.utils.tensorboard.summary import hparams

from ..envs.drawing import BLUE, SKY
from .charts import chart
from .config import Config
from .events import SCORE, read_figures

_SMOOTHED_POINTS = 50


def open_writer(path: Path, config: Config, steps: int) -> SummaryWriter:
    """A writer that goes on from `steps`; what a broken run logged beyond them is dropped."""
    writer = SummaryWriter(str(path), purge_step=steps + 1 if steps else 0)
    values = {"game": config.game, "algo": config.algo, **config.settings.as_dict()}
    values |= {f"env.{name}": value for name, value in config.env.items()}
    plain = {k: v if isinstance(v, int | float | str) else str(v) for k, v in values.items()}
    # Not add_hparams, which would log into a run of its own. With no list of columns, HParams shows
    # every run's settings and figures.
    _columns, session, _end = hparams(plain, {})
    writer._get_file_writer().add_summary(session, steps)
    return writer


def read_figure(path: Path, tag: str = SCORE) -> tuple[np.ndarray, np.ndarray]:
    """The steps and values that a run logged under `tag`."""
    return read_figures(path).get(tag, (np.array([]), np.array([])))


def save_curve(run: Path, path: Path, title: str, tag: str, label: str) -> None:
    steps, scores = read_figure(run, tag)
    window = len(steps) // _SMOOTHED_POINTS
    with chart(path, title) as axes:
        if window > 1:
            average = np.full(window, 1 / window)
            smooth = [np.convolve(series, average, "valid") for series in (steps, scores)]
            axes.plot(steps, scores, color=SKY, linewidth=1, label="each update")
            axes.plot(*smooth, color=BLUE, linewidth=2, label=f"mean of {window} updates")
            axes.legend(frameon=False)
        else:
            axes.plot(steps, scores, color=BLUE, marker=".")
        axes.set(xlabel="environment steps", ylabel=label)
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.grid(alpha=0.3)
