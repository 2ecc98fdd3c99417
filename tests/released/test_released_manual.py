"""The released manual's code still runs, and its commands are still understood."""

import json
import re
import shlex
from importlib import import_module

import pytest

from gridplay.scripts.main import COMMANDS
from helpers import FIXTURES, PAGES, ROOT, samples

MANUAL = json.loads((FIXTURES / "released/manual.json").read_text())
LINES = [
    line
    for page in MANUAL.values()
    for line in re.findall(r"^gridplay (.*)", "".join(page["sh"]).replace("\\\n", ""), re.MULTILINE)
]


class Understood(BaseException):
    pass


def test_the_python_that_todays_manual_has_dropped_or_changed():
    """tests/api/test_docs.py runs the rest."""
    today = {sample for page in PAGES for sample in samples(page)}
    for page in MANUAL.values():
        if not set(page["python"]) <= today:
            exec("\n".join(page["python"]), {"__name__": "sample"})


@pytest.mark.parametrize("line", [line for line in LINES if "own_game" not in line])
def test_a_command(line, main, monkeypatch, forgetting_learners):
    def understood(arguments):
        raise Understood

    words = shlex.split(line.replace("own_learner.py", "own_learner"), comments=True)
    monkeypatch.syspath_prepend(ROOT / "examples")
    monkeypatch.setattr(
        import_module(f"gridplay.scripts.{COMMANDS[words[0]][0]}"), "run", understood
    )
    with pytest.raises(Understood):
        main(words)
