"""What release 0.1.0 does, seen only through its public names. Additions pass; changes fail.

The expected values, in fixtures/released, and the runs in fixtures/run-1-* were made by that
release, and are never edited.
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
