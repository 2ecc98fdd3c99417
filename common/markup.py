"""HTML in which text stays text: whatever is not `Html` already is escaped."""

from collections.abc import Iterable, Sequence
from html import escape


class Html(str):
    """Markup that we wrote ourselves."""


def joined(parts: Iterable[object]) -> Html:
    return Html("".join(part if isinstance(part, Html) else escape(str(part)) for part in parts))


def tag(name: str, /, *children: object, **attributes: object) -> Html:
    """`class_="a", data_b=1` gives `class="a" data-b="1"`; `None` leaves an attribute out."""
    written = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(str(value))}"'
        for key, value in attributes.items()
        if value is not None
    )
    return Html(f"<{name}{written}>{joined(children)}</{name}>")


def table(caption: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> Html:
    """A column whose name starts with `>` is aligned right."""
    styles = [f"text-align:{'right' if name[:1] == '>' else 'left'}" for name in columns]

    def row(kind: str, cells: Sequence[object]) -> Html:
        pairs = zip(cells, styles, strict=True)
        return tag("tr", *(tag(kind, cell, style=style) for cell, style in pairs))

    head = tag("thead", row("th", [name.removeprefix(">") for name in columns]))
    body = tag("tbody", *(row("td", cells) for cells in rows))
    return tag("table", tag("caption", caption), head, body)
