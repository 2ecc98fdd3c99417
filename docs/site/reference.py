"""The API reference: MkDocs hooks that make its pages, and a Griffe extension that completes them.

A function describes its arguments under `Args:`. Those that many methods share, such as `game`,
are described once, in arguments.toml. An argument that has neither fails the build.
"""

import shutil
import tomllib
from pathlib import Path
from typing import Any

import griffe
from mkdocs.plugins import event_priority, get_plugin_logger
from mkdocs.structure.files import File

import gridplay
from gridplay import learners
from gridplay.common.options import Options

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
ARGUMENTS = tomllib.loads((HERE / "arguments.toml").read_text("utf-8"))
RESULTS = (
    "trainers.runs.updates.Update",
    "evaluation.evaluate.Evaluation",
    "evaluation.arena.standings.ArenaResult",
    "evaluation.arena.standings.Standing",
    "evaluation.arena.standings.Pair",
    "evaluation.arena.matches.Match",
)
SETTINGS = [name for name in learners.__all__ if name.endswith("Settings")]
PAGES = {
    "api": [*sorted(gridplay.__all__, key=lambda name: name[0].isupper()), "sb3.NativeVecEnv"],
    "api-learners": [f"learners.{name}" for name in learners.__all__ if name not in SETTINGS],
}


@event_priority(100)  # before mkdocstrings looks for the copy
def on_config(config: Any) -> None:
    """Docstrings are read from a copy of the source, laid out as the installed package is."""
    layout = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    shutil.rmtree(ROOT / "build" / "api", ignore_errors=True)
    for package, folder in layout["package-dir"].items():
        copy = ROOT.joinpath("build", "api", *package.split("."))
        shutil.copytree(ROOT / folder, copy, ignore=shutil.ignore_patterns("__pycache__"))


def on_files(files: Any, config: Any) -> None:
    short = "\n    options: {heading_level: 3, show_root_full_path: false}"
    results = [f"::: gridplay.{name}{short}" for name in RESULTS]
    pages = {
        "api": ["# API reference", *_entries("api"), "## What the functions give", *results],
        "api-learners": [
            "# API of the learners",
            learners.__doc__ or "",
            *_entries("api-learners"),
        ],
        "settings": _settings_page(),
    }
    for name, parts in pages.items():
        files.append(File.generated(config, f"reference/{name}.md", content="\n\n".join(parts)))


def _entries(page: str) -> list[str]:
    options = {"Game": "\n    options: {inherited_members: true}"}
    return [f"::: gridplay.{name}{options.get(name, '')}" for name in PAGES[page]]


def _settings_page() -> list[str]:
    common = gridplay.Learner.Settings
    parts = [
        "# Settings",
        "Each setting is a keyword of `train`, a key of a config, and a flag of the command. "
        "A [preset](training.md#presets) usually replaces some of these defaults.",
        "## Of every learner",
        _table(common, {}),
    ]
    shared = {name: option.default for name, option in common.declared().items()}
    for name in SETTINGS:
        parts += [f"## `learners.{name}`", _table(getattr(learners, name), shared)]
    return parts


def _table(settings: type[Options], shown: dict[str, Any]) -> str:
    rows = [
        f"| `{name}` | `{option.default}` | {option.help} | {option.accepts} |"
        for name, option in settings.declared().items()
        if (name, option.default) not in shown.items()
    ]
    return "\n".join(["| Setting | Default | Meaning | Takes |", "|---|---|---|---|", *rows])


class DescribeArguments(griffe.Extension):
    def on_package(self, *, pkg: griffe.Module, **others: Any) -> None:
        if pkg.name != "gridplay":
            return
        for name in (*PAGES["api"], *PAGES["api-learners"], *RESULTS):
            public, own = pkg[name], name.rpartition(".")[2]
            public = public.final_target if public.is_alias else public
            if public.is_function:
                _describe(public, public.parameters, [own])
            elif public.is_class:
                self._describe_class(public, is_made_by_users=own not in ARGUMENTS["given"])

    def _describe_class(self, cls: griffe.Class, is_made_by_users: bool) -> None:
        hidden = ARGUMENTS["hidden"].get(cls.name, [])
        for name, member in cls.all_members.items():
            member = member.final_target if member.is_alias else member
            if name in hidden:
                del member.parent.members[name]
            elif name == "__init__" and is_made_by_users:
                _describe(cls, member.parameters, [cls.name])
            elif member.is_function and not name.startswith("_"):
                _describe(member, member.parameters, [name, cls.name])


def _describe(public: Any, parameters: griffe.Parameters, owners: list[str]) -> None:
    """Add the section, unless the docstring has one. The first of the `owners` decides."""
    public.docstring = public.docstring or griffe.Docstring("", parent=public, parser="google")
    sections = public.docstring.parsed
    own = [each.value for each in sections if each.kind is griffe.DocstringSectionKind.parameters]
    written = {each.name.lstrip("*") for section in own for each in section}
    tables, rows = [*(ARGUMENTS.get(owner, {}) for owner in owners), ARGUMENTS["any"]], []
    for each in parameters:
        if each.name in ("self", "cls", *written):
            continue
        text = next((table[each.name] for table in tables if each.name in table), None)
        if text is None or own:
            get_plugin_logger("reference").warning(f"{public.path}: describe `{each.name}`")
        rows.append(
            griffe.DocstringParameter(
                each.name, description=text or "", annotation=each.annotation, value=each.default
            )
        )
    if rows:
        sections.append(griffe.DocstringSectionParameters(rows))
