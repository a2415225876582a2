"""Options that list small integers."""

import re
from collections.abc import Iterable
from typing import Any


def integer_list(value: Any) -> list[int]:
    """Return the sorted integers of a number, a list, or text such as "1,3-5"; [] if malformed.

    >>> integer_list("1, 3-5"), integer_list((2, 1)), integer_list("5-3")
    ([1, 3, 4, 5], [1, 2], [])
    """
    is_list = isinstance(value, Iterable) and not isinstance(value, str)
    text = ",".join(map(str, value if is_list else [value])).replace(" ", "")
    spans = [re.fullmatch(r"(\d{1,3})(?:-(\d{1,3}))?", part) for part in text.split(",")]
    ranges = [range(int(span[1]), int(span[2] or span[1]) + 1) if span else () for span in spans]
    return sorted(set().union(*ranges)) if all(ranges) else []
