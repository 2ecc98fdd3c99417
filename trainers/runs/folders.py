"""Run folders: beginning one, and going on in one."""

import json
import logging
import platform
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path

from ...common.files import write_atomically
from ...common.folders import Contents, claimed
from ...common.reading import read_text_file
from ...policies.runs.events import EVENTS
from ...policies.runs.run import CHECKPOINT, CONFIG

VERSIONS = "versions.json"
ANIMATION = "play.gif"
SCORE_FILE = "score.json"  # in a run of a sweep
_FILES = CONFIG, VERSIONS, CHECKPOINT, EVENTS
RUN = Contents("a run", "training", _FILES, "choose another folder, or use --resume")
_PACKAGES = ("gridplay", "gymnasium", "numba", "numpy", "torch")

_log = logging.getLogger(__name__)


@contextmanager
def new_run(path: Path, config: str) -> Iterator[None]:
    """Hold a folder, and begin a run in it with this text as its config."""
    with claimed(path, RUN):
        write_atomically(path / CONFIG, config.encode())
        yield


def note_versions(path: Path) -> None:
    """Save them as a run starts; when it goes on, say which have changed."""
    now = {"python": platform.python_version()} | {name: version(name) for name in _PACKAGES}
    if not (path / VERSIONS).exists():
        write_atomically(path / VERSIONS, json.dumps(now, indent=2).encode() + b"\n")
    with suppress(AttributeError, ValueError):  # only a record: a damaged one stops no run
        then = json.loads(read_text_file(path / VERSIONS))
        if changed := [
            f"{name} {then[name]}" for name in now if then.get(name, now[name]) != now[name]
        ]:
            _log.warning("this run began under %s, so its last bits may differ", ", ".join(changed))
