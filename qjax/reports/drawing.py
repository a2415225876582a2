"""What every figure shares: colours, users' text as plain text in any script, and saving."""

import contextlib
import functools
import io
import os
import re
import warnings
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.figure import Figure

from qjax.notices import printable, warn
from qjax.runs.files import atomic_path

BLUE, ORANGE, GREY = "#1f6fb2", "#d1600a", "#8a8f98"

_MISSING_GLYPH = r"Glyph \d+ .*missing from|Matplotlib currently does not support"


def plain(text: str, width: int | None = None) -> tuple[str, dict[str, Any]]:
    """Return a text, cut to `width`, and the properties under which it is drawn as it is."""
    shown = printable(text if width is None or len(text) <= width else f"{text[: width - 1]}…")
    families = dict.fromkeys(["DejaVu Sans", *filter(None, map(_family, shown)), "sans-serif"])
    return shown, {"parse_math": False, "fontfamily": list(families)}


def save_figure(figure: Figure, path: str | os.PathLike[str]) -> None:
    """Write a figure in the format of its name."""
    path = Path(path)
    with atomic_path(path) as draft:
        if path.suffix.lower() == ".svg":
            draft.write_text(to_svg(figure), "utf-8")
            return
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            figure.savefig(draft, dpi=130, format=path.suffix[1:] or "png")
    if any(re.match(_MISSING_GLYPH, str(warning.message)) for warning in caught):
        warn("No installed font has some characters of a figure; install Noto fonts, or use SVG.")


def to_svg(figure: Figure) -> str:
    """Return an `<svg>` element, whose text is left for the viewer's fonts to draw."""
    buffer = io.StringIO()
    style = {"svg.fonttype": "none", "svg.hashsalt": "qjax"}
    with matplotlib.rc_context(style), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", _MISSING_GLYPH)
        figure.savefig(
            buffer, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
        )
    svg = buffer.getvalue()
    return svg[svg.index("<svg") :]


def tidy(axes: Any, **labels: Any) -> None:
    """Label axes, and take away their top and right edges."""
    axes.set(**labels)
    axes.spines[["top", "right"]].set_visible(False)


@functools.cache
def _family(character: str) -> str | None:
    """Return an installed font family that has a character which the default one lacks."""
    if character.isascii() or ord(character) in _characters(font_manager.findfont("DejaVu Sans")):
        return None
    return next((font.name for font in _fonts() if ord(character) in _characters(font.fname)), None)


@functools.cache
def _fonts() -> list[font_manager.FontEntry]:
    """Return the regular fonts, with any that were installed since Matplotlib listed them."""
    manager = font_manager.fontManager
    for file in set(font_manager.findSystemFonts()) - {font.fname for font in manager.ttflist}:
        # Bitmap fonts, such as those of colour emoji, cannot be added.
        with contextlib.suppress(RuntimeError, OSError):
            manager.addfont(file)
    regular = [font for font in manager.ttflist if (font.style, font.weight) == ("normal", 400)]
    fonts = [font for font in regular if "Last Resort" not in font.name]
    return sorted(fonts, key=lambda font: ("Sans" not in font.name, font.name))


@functools.cache
def _characters(file: str) -> frozenset[int]:
    return frozenset(font_manager.get_font(file).get_charmap())
