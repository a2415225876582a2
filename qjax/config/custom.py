"""Options that hold a user's own code. A run describes such code, and never imports it."""

import contextlib
import dataclasses
import functools
import hashlib
import inspect
import pickle
import re
from collections.abc import Mapping
from typing import Any


def is_custom(value: Any) -> bool:
    """Tell whether a saved setting stands for code."""
    return isinstance(value, dict) and "custom" in value and "digest" in value


def describe(code: Any) -> dict[str, str]:
    """Return JSON data that names a class, function or object, and changes when it does."""
    named = code.func if isinstance(code, functools.partial) else code
    name = getattr(named, "__qualname__", type(named).__qualname__)
    return {"custom": name, "digest": hashlib.sha256(_spell(code).encode()).hexdigest()[:16]}


def with_code(settings: Mapping[str, Any], code: Mapping[str, Any]) -> dict[str, Any]:
    """Put the caller's code in the place of each description in saved settings."""
    wanted = {name: value["custom"] for name, value in settings.items() if is_custom(value)}
    if missing := [f"{name}={wanted[name]}" for name in wanted if name not in code]:
        raise ValueError(
            "This run was trained with its author's own code, which a run does not hold; "
            f"open it from Python, with qjax.load(path, {', '.join(missing)})."
        )
    return dict(settings) | {name: code[name] for name in wanted}


def _spell(value: Any, seen: tuple[int, ...] = ()) -> str:
    """Spell out a value's source and contents, in the same way in every process."""
    if id(value) in seen:
        return "..."
    spell = functools.partial(_spell, seen=(*seen, id(value)))
    if inspect.isclass(value) or inspect.isroutine(value):
        source = getattr(value, "__qualname__", "")
        with contextlib.suppress(OSError, TypeError):
            source = inspect.getsource(value)
        closed = inspect.getclosurevars(value).nonlocals if inspect.isfunction(value) else {}
        return source + spell(dict(closed))
    if isinstance(value, functools.partial):
        return spell([value.func, value.args, value.keywords])
    if isinstance(value, list | tuple):
        return repr([spell(item) for item in value])
    if isinstance(value, set | frozenset):
        return repr(sorted(map(spell, value)))
    if isinstance(value, dict):
        return repr(sorted((str(key), spell(item)) for key, item in value.items()))
    if hasattr(value, "get_params"):
        return type(value).__qualname__ + spell(value.get_params(deep=False))
    if hasattr(value, "__array__"):
        return hashlib.sha256(pickle.dumps(value.__array__().tolist())).hexdigest()
    if dataclasses.is_dataclass(value) or (
        hasattr(value, "__dict__") and not inspect.ismodule(value)
    ):
        return spell([type(value), getattr(value, "__dict__", repr(value))])
    return re.sub(r" at 0x\w+", "", repr(value))
