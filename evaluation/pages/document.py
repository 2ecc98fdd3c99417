"""What all pages share: one file, with its style, its scripts and its data inside."""

import json
from pathlib import Path
from typing import Any

from ...common.files import signature, write_atomically
from ...common.markup import Html, joined, tag

SUFFIXES = (".html", ".htm")

_ASSETS = Path(__file__).with_name("assets")
_HEAD = Html(
    '<meta charset="utf-8">'
    '<meta name="viewport" content="width=device-width, initial-scale=1">'
    '<link rel="icon" href="data:,">'
    f'<meta name="generator" content="{signature("page")}">'
)


def document(title: str, body: Html, data: Any, *scripts: str) -> bytes:
    """The scripts, which are named assets, share one scope and find the data in `DATA`."""
    code = "\n".join(_asset(f"{name}.js") for name in ("sketch", *scripts))
    # No text in the data can end its element, once it has no `<`.
    packed = json.dumps(data, separators=(",", ":"), default=float).replace("<", r"\u003c")
    head = tag("head", _HEAD, tag("title", title), tag("style", _asset("style.css")))
    parts = joined(
        [
            tag("h1", title),
            body,
            tag("script", Html(packed), type="application/json", id="data"),
            tag("script", Html(code), type="module"),
        ]
    )
    page = tag("html", head, tag("body", parts), lang="en")
    return f"<!doctype html>\n{page}\n".encode(errors="replace")


def save_page(path: Path, title: str, body: Html, data: Any, *scripts: str) -> None:
    write_atomically(path, document(title, body, data, *scripts))


def _asset(name: str) -> Html:
    return Html((_ASSETS / name).read_text("utf-8"))
