"""A run's metrics: writing them for TensorBoard, and drawing the curve."""

import io
import time
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.ticker import EngFormatter
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.summary.writer.record_writer import RecordWriter
from torch.utils.tensorboard.summary import hparams, image, scalar

from ...common.charts import chart
from ...common.files import append_whole, write_atomically
from ...common.paths import without_folders
from ...envs.rendering.colours import BLUE, SKY
from ...policies.runs.events import EVENTS, HPARAMS
from ...policies.runs.run import CURVE, Run
from .config import Config, flattened

_SMOOTHED_POINTS = 50
_VERSION = {"file_version": "brain.Event:2"}


class MetricWriter:
    """A new event file in a run's folder.

    Torch's `SummaryWriter` writes in a thread, where a full disk is a traceback and not an error.
    """

    def __init__(self, folder: Path) -> None:
        seconds, nanoseconds = divmod(time.time_ns(), 10**9)  # files are read in order of name
        self._path = folder / EVENTS.replace("*", f"{seconds}.{nanoseconds:09}")
        self._add(0, _VERSION)

    def begin(self, config: Config, steps: int) -> None:
        """Go on from `steps`; what a broken run logged beyond them is dropped."""
        self._add(steps + 1 if steps else 0, {"session_log": SessionLog(status=SessionLog.START)})
        values = flattened(config.as_table())
        plain = {
            k: v if isinstance(v, int | float) else without_folders(str(v))
            for k, v in values.items()
        }
        # With no list of columns, HParams shows every run's settings and metrics.
        _columns, session, _end = hparams(plain, {})
        write_atomically(self._path.with_name(HPARAMS), _records(0, _VERSION, {"summary": session}))

    def add_metrics(self, metrics: Mapping[str, float], steps: int) -> None:
        self._add(steps, *({"summary": scalar(tag, value)} for tag, value in metrics.items()))

    def add_picture(self, tag: str, pixels: np.ndarray, steps: int) -> None:
        self._add(steps, {"summary": image(tag, pixels, dataformats="HWC")})

    def _add(self, steps: int, *contents: Mapping[str, object]) -> None:
        append_whole(self._path, _records(steps, *contents))


def _records(steps: int, *contents: Mapping[str, object]) -> bytes:
    records = RecordWriter(data := io.BytesIO())
    for content in contents:
        records.write(Event(wall_time=time.time(), step=steps, **content).SerializeToString())
    return data.getvalue()


def save_curve(run: Run, title: str, tag: str, label: str) -> None:
    logged = run.all_metrics().get(tag, {})  # a short run may have finished no episode
    steps, scores = (logged.get(column, np.zeros(0)) for column in ("step", "value"))
    window = len(steps) // _SMOOTHED_POINTS
    with chart(run.path / CURVE, title) as axes:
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
