"""A program that follows the released manual keeps working. Additions pass; removals fail.

What is expected, in fixtures/released, was recorded from the releases, and is never edited.
"""

import json
from importlib.metadata import entry_points

import pytest


@pytest.fixture
def main():
    return entry_points(group="console_scripts")["gridplay"].load()


@pytest.fixture
def command(main, capsys):
    def command(line):
        capsys.readouterr()
        assert main([*line.split(), "--json"]) == 0, capsys.readouterr().err
        return json.loads(capsys.readouterr().out)

    return command
