"""Methods by name."""

import functools
import re
from collections.abc import Hashable

from qjax.evolution.adaptive import Adaptive
from qjax.evolution.exact import Exact
from qjax.evolution.magnus import Magnus
from qjax.evolution.method import Method
from qjax.evolution.tableau import Tableau, Taylor, gauss_legendre, quantum_like

_MOST_STAGES, _HIGHEST_TAYLOR = 1000, 30

_GAUSS4, _GAUSS6 = gauss_legendre(2, "gauss4"), gauss_legendre(3, "gauss6")
_LISTED: list[Method] = [
    Tableau([[]], [1], order=1, name="euler"),
    Tableau([[], [1]], [1 / 2, 1 / 2], order=2, name="rk2"),
    Tableau([[], [1 / 2], [-1, 2]], [1 / 6, 2 / 3, 1 / 6], order=3, name="rk3"),
    Tableau(
        [[], [1 / 2], [0, 1 / 2], [0, 0, 1]], [1 / 6, 1 / 3, 1 / 3, 1 / 6], order=4, name="rk4"
    ),
    *(quantum_like(stages, chain=False) for stages in (2, 3, 4)),
    *(quantum_like(stages, chain=True) for stages in (3, 4)),
    gauss_legendre(1, "cayley"),
    _GAUSS4,
    _GAUSS6,
    Magnus(_GAUSS4),
    Magnus(_GAUSS6),
    Exact(),
    Adaptive(),
]
_BY_NAME = {method.name: method for method in _LISTED}
METHOD_NAMES = tuple(_BY_NAME)


def get_method(method: str | Method) -> Method:
    """Return the method of a name, or check a method object.

    The names are `METHOD_NAMES`, and "qrkN", "qrkN-chain" and "taylorN" for other N.
    """
    if isinstance(method, str):
        return _named(method)
    if not isinstance(method, Method) or not isinstance(method, Hashable):
        raise ValueError(
            f"method is {method!r}; give a name, a Tableau, or a hashable object (such as a "
            "frozen dataclass) with name, order, unitary and increment."
        )
    return method


@functools.lru_cache(maxsize=128)
def _named(name: str) -> Method:
    if name in _BY_NAME:
        return _BY_NAME[name]
    if (match := re.fullmatch(r"qrk([1-9]\d*)(-chain)?", name)) and int(match[1]) <= _MOST_STAGES:
        return quantum_like(int(match[1]), chain=bool(match[2]))
    if (match := re.fullmatch(r"taylor([1-9]\d*)", name)) and int(match[1]) <= _HIGHEST_TAYLOR:
        return Taylor(int(match[1]))
    raise ValueError(
        f"Unknown method {name!r}; use one of {', '.join(METHOD_NAMES)}, qrkN or qrkN-chain with "
        f"up to {_MOST_STAGES} stages, or taylorN up to order {_HIGHEST_TAYLOR}."
    )
