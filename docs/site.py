"""MkDocs hooks: the README is the first page, and the API reference follows `gridplay.__all__`."""

import re
import shutil
import tomllib
from pathlib import Path
from typing import Any

from mkdocs.plugins import event_priority
from mkdocs.structure.files import File

import gridplay

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text("utf-8")
RESULTS = (
    "trainers.runs.updates.Update",
    "evaluation.evaluate.Evaluation",
    "evaluation.arena.standings.ArenaResult",
    "evaluation.arena.standings.Standing",
    "evaluation.arena.standings.Pair",
    "evaluation.arena.matches.Match",
)


@event_priority(100)  # before mkdocstrings looks for the copy
def on_config(config: Any) -> None:
    """Docstrings are read from a copy of the source, laid out as the installed package is."""
    layout = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    shutil.rmtree(ROOT / "build" / "api", ignore_errors=True)
    for package, folder in layout["package-dir"].items():
        copy = ROOT.joinpath("build", "api", *package.split("."))
        shutil.copytree(ROOT / folder, copy, ignore=shutil.ignore_patterns("__pycache__"))
    contents = README.partition("## Manual")[2]
    config.nav = ["index.md", *re.findall(r"\(docs/(\w+\.md)\)", contents), "api.md"]


def on_files(files: Any, config: Any) -> None:
    """A file or folder of the repository that a page links to is served as text."""
    index = re.sub(r"\]\((?!docs/|https?:|#)", "](../", README)
    index = index.replace("](docs/", "](").replace('src="docs/', 'src="')
    index = re.sub(r'height="(\d+)"', r'style="height: \1px"', index)  # the theme resets heights
    files.append(File.generated(config, "index.md", content=index))
    files.append(File.generated(config, "api.md", content=_reference()))
    pages = [page.content_string for page in files.documentation_pages()]
    for path in {path for page in pages for path in re.findall(r"\]\(\.\./([^)#]+)\)", page)}:
        files.append(File.generated(config, f"source/{path}.txt", content=_text(ROOT / path)))


def on_page_markdown(markdown: str, **others: Any) -> str:
    return re.sub(r"\]\(\.\./([^)#]+)\)", r"](source/\1.txt)", markdown)


def _text(path: Path) -> str:
    if path.is_dir():
        return "\n".join(sorted(each.name for each in path.iterdir() if each.is_file()))
    return path.read_text("utf-8")


def _reference() -> str:
    names = [*sorted(gridplay.__all__, key=lambda name: name[0].isupper()), "learners", "sb3"]
    options = {"Game": "\n    options: {inherited_members: true}"}
    public = (f"::: gridplay.{name}{options.get(name, '')}" for name in names)
    short = "\n    options: {heading_level: 3, show_root_full_path: false}"
    results = (f"::: gridplay.{name}{short}" for name in RESULTS)
    return "\n\n".join(["# API reference", *public, "## What the functions give", *results])
