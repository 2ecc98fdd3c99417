"""What all charts share."""

import io
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from anyascii import anyascii

from .files import signature, write_atomically
from .paths import without_folders

CHART_SUFFIXES = (".png", ".svg", ".pdf")

_log = logging.getLogger(__name__)


@contextmanager
def chart(
    path: Path, title: str, width: float = 7, height: float = 4, beside: Any = None
) -> Iterator[Any]:
    """Gives axes to draw on, with a picture `beside` them if any, then saves as the suffix says."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure
    from matplotlib.text import Text

    figure = Figure((width, height), dpi=120, layout="constrained")
    *others, axes = figure.subplots(1, 1 if beside is None else 2, squeeze=False)[0]
    for other in others:
        other.imshow(beside)
        other.set_axis_off()
    axes.set_title(title, fontsize=10, wrap=True)
    axes.spines[["top", "right"]].set_visible(False)
    yield axes
    _make_legible(figure.findobj(Text))
    data, suffix = io.BytesIO(), path.suffix.lower()
    kind = suffix[1:] if suffix in CHART_SUFFIXES else "png"
    with rc_context({"pdf.fonttype": 42}):  # many publishers refuse the default, Type 3
        figure.savefig(data, format=kind, metadata={"Creator": signature("chart")})
    write_atomically(path, data.getvalue())


def _make_legible(texts: list[Any]) -> None:
    """Names are text, even with a $ in them, and may be in any script."""
    wanted = {letter for text in texts for letter in text.get_text() if not letter.isascii()}
    families, missing = _fonts_for(wanted)
    if missing:
        _log.warning(
            "no installed font has %a, so it is spelled in Latin", "".join(sorted(missing))
        )
    spellings = {ord(letter): anyascii(letter) or ascii(letter)[1:-1] for letter in missing}
    for text in texts:
        if text.get_text():
            text.set(text=without_folders(text.get_text()).translate(spellings), parse_math=False)
            text.set_fontfamily([*text.get_fontfamily(), *families])


def _fonts_for(letters: set[str]) -> tuple[list[str], set[str]]:
    """The families that have what the usual one lacks, and the letters that none has."""
    from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font

    def lacking(file: str) -> set[str]:
        return {letter for letter in letters if not get_font(file).get_char_index(ord(letter))}

    families, letters = list[str](), lacking(findfont(FontProperties()))
    plain = [f for f in fontManager.ttflist if f.style == "normal" and "Last Resort" not in f.name]
    for font in sorted(plain, key=lambda font: (font.weight != 400, "Sans" not in font.name)):
        with suppress(OSError, RuntimeError):  # such as a font of bitmaps
            if (left := lacking(font.fname)) < letters:
                families, letters = [*families, font.name], left
    return families, letters
