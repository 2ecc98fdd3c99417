"""The subcommands' arguments and JSON keys, and what `list` offers."""

import io
import json
import re
from contextlib import suppress
from pathlib import Path

import pytest

PINNED = json.loads((Path(__file__).parents[1] / "fixtures/released/command.json").read_text())


def keys_of(value, path=""):
    """Every key at any depth, as `/outer/inner`; a list's items lie under `[]`."""
    if isinstance(value, list):
        return {key for item in value for key in keys_of(item, f"{path}[]")}
    if not isinstance(value, dict):
        return set()
    below = (keys_of(item, f"{path}/{name}") for name, item in value.items())
    return {f"{path}/{name}" for name in value}.union(*below)


def arguments_in(text):
    flags = re.findall(r"^  (?:-\w, )?(--[\w-]+)", text, re.MULTILINE)
    return flags, re.findall(r"^  ([A-Z]+)(?:  |$)", text, re.MULTILINE)


@pytest.mark.parametrize("name", PINNED["arguments"])
def test_arguments(name, main, capsys, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    monkeypatch.setenv("COLUMNS", "100")
    with suppress(SystemExit):
        main([*name.split()[1:], "--help"])
    flags, positionals = arguments_in(capsys.readouterr().out)
    old_flags, old_positionals = (words.split() for words in PINNED["arguments"][name])
    assert not set(old_flags) - set(flags)
    assert positionals[: len(old_positionals)] == old_positionals


@pytest.mark.parametrize("lines", PINNED["keys"], ids=lambda lines: next(iter(lines)).split()[0])
def test_json_keys(lines, command, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("b2\nquit\n"))
    for line, objects in lines.items():
        old = {f"{path}/{name}" for path, names in objects.items() for name in names.split()}
        assert not old - keys_of(command(line)), line


def test_listed_options_and_facts(command):
    listed = command("list")
    for algo, defaults in PINNED["settings"].items():
        assert listed["algos"][algo]["options"].keys() >= defaults.keys(), algo
    assert listed["env_options"].keys() >= PINNED["env_options"].keys()
    for game, facts in PINNED["games"].items():
        assert {name: listed["games"][game][name] for name in facts} == facts, game
    for game, kinds in PINNED["observations"].items():
        assert set(listed["games"][game]["observations"]) >= set(kinds), game
