"""Self-contained HTML pages. The templates escape everything but our own figures."""

from pathlib import Path
from typing import Any

import jinja2

from qjax.notices import printable
from qjax.reports.drawing import to_svg
from qjax.runs.files import atomic_path

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("qjax.reports"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {"svg": to_svg, "printable": printable}


def write_page(path: Path, template: str, **values: Any) -> None:
    """Fill in a template, and write it whole."""
    with atomic_path(path) as draft:
        _TEMPLATES.get_template(template).stream(**values).dump(str(draft), "utf-8", "replace")
