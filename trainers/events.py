"""Reading a run's logged metrics back. This needs no torch."""

import logging
from pathlib import Path

import numpy as np
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

SCORE, SPEED, STRENGTH = "episode/score", "train/steps_per_second", "strength/"
EVENTS = "events.out.tfevents.*"

Series = tuple[np.ndarray, np.ndarray]  # steps and values


def read_metrics(path: Path) -> dict[str, Series]:
    """By tag, in the order in which they were first logged."""
    log = logging.getLogger("tensorboard")
    level = log.level
    log.setLevel(logging.ERROR)  # it warns of every resumed run
    try:
        events = EventAccumulator(str(path), {"scalars": 0, "images": 1}).Reload()
    finally:
        log.setLevel(level)
    return {
        tag: (np.array([each.step for each in points]), np.array([each.value for each in points]))
        for tag in events.Tags()["scalars"]
        if (points := events.Scalars(tag))
    }


def read_metric(path: Path, tag: str = SCORE) -> tuple[np.ndarray, np.ndarray]:
    """The steps and values that a run logged under `tag`."""
    return read_metrics(path).get(tag, (np.array([]), np.array([])))
