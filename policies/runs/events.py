"""Reading a run's logged metrics back. This needs no torch."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
from google.protobuf.message import DecodeError
from tensorboard.compat.proto.event_pb2 import Event, SessionLog

SCORE, SPEED, STRENGTH = "episode/score", "train/steps_per_second", "strength/"
EVAL_SCORE = "eval/score"  # of a run in a sweep, once it has finished
ELO, ELO_LOW, ELO_HIGH = "elo/rating", "elo/low", "elo/high"
EVENTS = "events.out.tfevents.*"
HPARAMS = EVENTS.replace("*", "0.hparams")  # TensorBoard heeds the first by name


def read_events(path: Path) -> dict[str, dict[str, np.ndarray]]:
    """Columns by tag, in the order in which they were first logged."""
    logged: dict[str, list[tuple[int, float]]] = {}
    for event in (event for file in sorted(path.glob(EVENTS)) for event in _events_in(file)):
        if event.session_log.status == SessionLog.START:  # a resumed run, which goes back to here
            logged = {tag: [p for p in own if p[0] < event.step] for tag, own in logged.items()}
        for each in event.summary.value:
            if each.HasField("simple_value"):
                logged.setdefault(each.tag, []).append((event.step, each.simple_value))
    series = {tag: [*map(np.array, zip(*own, strict=True))] for tag, own in logged.items() if own}
    # From the logged speed and not the clock, which runs on while a run is interrupted.
    updates, speeds = series.get(SPEED, (np.zeros(0), np.zeros(0)))
    updates, speeds = np.append(0, updates[speeds > 0]), speeds[speeds > 0]
    seconds = np.append(0, np.cumsum(np.diff(updates) / speeds))
    return {
        tag: {"step": steps, "value": values, "seconds": np.interp(steps, updates, seconds)}
        for tag, (steps, values) in series.items()
    }


def _events_in(file: Path) -> Iterator[Event]:
    """As far as they are whole. TensorBoard's own reader opens only paths that are Unicode."""
    data, place = file.read_bytes(), 0
    with suppress(DecodeError):
        # A record is its length in 8 bytes, a checksum in 4, the event, and another checksum.
        while (end := place + 16 + int.from_bytes(data[place : place + 8], "little")) <= len(data):
            yield Event.FromString(data[place + 12 : end - 4])
            place = end
