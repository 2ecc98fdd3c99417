"""The folder in which a class has handed in its agents. Nothing here runs them."""

import re
from pathlib import Path

_MAIN_NAMES = ("agent", "main")
_MAX_BYTES = 1_000_000  # that are looked through in one file


def submissions_in(folder: Path) -> tuple[list[tuple[str, Path]], dict[str, str]]:
    """Each author's name and file; and for all else in the folder, why it is not entered."""
    paths = [path for path in sorted(folder.iterdir()) if not _is_hidden(path.relative_to(folder))]
    files = [path for path in paths if _is_python(path)]
    entered, skipped = list[tuple[str, Path]](), dict[str, str]()
    for path in paths:
        if path in files:
            entered.append((path.stem, path))
        elif not path.is_dir():
            is_notebook = path.suffix.lower() == ".ipynb"
            skipped[path.name] = (
                "save its code as a .py file" if is_notebook else "it is no .py file"
            )
        elif any(
            _mentions(file, rf"\b(from|import)\s+{re.escape(path.name)}[.\s]") for file in files
        ):
            skipped[path.name] = "it is a package that an entry imports"
        elif len(agents := _agents_in(path)) == 1:
            entered.append((path.name, agents[0]))
        elif agents:
            skipped[path.name] = "several of its files have a make_move; name the entry agent.py"
        else:
            skipped[path.name] = "no .py file in it has a make_move"
    return entered, skipped


def _agents_in(folder: Path) -> list[Path]:
    files = (file for file in sorted(folder.rglob("*")) if _is_python(file))
    visible = [file for file in files if not _is_hidden(file.relative_to(folder))]
    agents = [file for file in visible if _mentions(file, r"\bdef\s+make_move\b")]
    mains = ([file for file in agents if file.stem.lower() == name] for name in _MAIN_NAMES)
    return next(filter(None, mains), agents)


def _is_hidden(path: Path) -> bool:
    return any(part.startswith((".", "__")) for part in path.parts)


def _is_python(path: Path) -> bool:
    return path.suffix.lower() == ".py" and path.is_file()


def _mentions(file: Path, pattern: str) -> bool:
    with file.open("rb") as source:
        return re.search(pattern.encode(errors="replace"), source.read(_MAX_BYTES)) is not None
