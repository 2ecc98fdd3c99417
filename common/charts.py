"""What all charts share."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .files import write_atomically


@contextmanager
def chart(
    path: Path, title: str, width: float = 7, height: float = 4, beside: Any = None
) -> Iterator[Any]:
    """Gives axes to draw on, with a picture `beside` them if any, then saves a PNG."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    with rc_context({"text.parse_math": False}):  # names are text, even with a $ in them
        figure = Figure((width, height), dpi=120, layout="constrained")
        *others, axes = figure.subplots(1, 1 if beside is None else 2, squeeze=False)[0]
        for other in others:
            other.imshow(beside)
            other.set_axis_off()
        axes.set_title(title, fontsize=10, wrap=True)
        axes.spines[["top", "right"]].set_visible(False)
        yield axes
        data = io.BytesIO()
        figure.savefig(data, format="png")
    write_atomically(path, data.getvalue())
