"""One table of plain texts, for a terminal, Markdown or LaTeX. Every cell stays text."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import rich.table
from rich import box
from rich.console import Console
from rich.text import Text

from qjax.notices import printable

_LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # After a line break, LaTeX would read these as its arguments.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "α": r"$\alpha$",
    "±": r"$\pm$",
    "−": "$-$",
}


class Table(NamedTuple):
    """A header and rows, whose first cells name them."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    def print(self) -> None:
        """Print the table to standard output."""
        table = rich.table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, title=" ")
        for k, heading in enumerate(self.header):
            table.add_column(
                Text(printable(heading)), justify="right" if k else "left", overflow="fold"
            )
        for row in self.rows:
            table.add_row(*(Text(printable(cell)) for cell in row))
        console = Console(highlight=False, markup=False, emoji=False)
        if not console.is_terminal:
            console.width = 200
        console.print(table)

    def markdown(self) -> str:
        """Return a pipe table."""
        header, *rows = (
            f"| {' | '.join(map(markdown_text, row))} |" for row in (self.header, *self.rows)
        )
        return "\n".join([header, "|---" + "|--:" * (len(self.header) - 1) + "|", *rows, ""])

    def latex(self) -> str:
        """Return a `tabular` that needs no package."""
        header, *rows = (
            " & ".join(map(latex_text, row)) + r" \\" for row in (self.header, *self.rows)
        )
        opening = rf"\begin{{tabular}}{{l{'r' * (len(self.header) - 1)}}}"
        return "\n".join(
            [opening, r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}", ""]
        )


def markdown_text(text: str) -> str:
    """Escape whatever Markdown would read as markup, HTML or mathematics."""
    escaped = re.sub(r"[\\`*_\[\]|$~#]", r"\\\g<0>", printable(text))
    return escaped.replace("&", "&amp;").replace("<", "&lt;")


def latex_text(text: str) -> str:
    """Escape whatever LaTeX would read as a command."""
    return "".join(_LATEX.get(character, character) for character in printable(text))


def number(value: float | None, style: str = ".3f") -> str:
    """Format a value with a true minus sign, or a dash for none."""
    return "–" if value is None else format(value, style).replace("-", "−")
