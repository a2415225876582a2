"""The files of the named corpora, which `registry.txt` lists with checksums and sources."""

import os
from pathlib import Path

import pooch

_REGISTRY = Path(__file__).with_name("registry.txt")


def data_folder() -> Path:
    """Return the folder named by QJAX_DATA, or else the user's cache."""
    return Path(os.environ.get("QJAX_DATA") or pooch.os_cache("qjax") / "data").expanduser()


def fetch(name: str) -> Path:
    """Return a verified file such as "cr/custrev.all", downloading it if it is missing."""
    store = pooch.create(data_folder(), base_url="", allow_updates=False)
    store.load_registry(_REGISTRY)
    path = data_folder() / name
    try:
        return Path(store.fetch(name))
    except ValueError as error:
        remedy = f"delete {path} to fetch it again" if path.exists() else "try again"
        raise ValueError(f"{name} does not have its published checksum; {remedy}.") from error
    except OSError as error:
        raise OSError(
            f"Could not download {store.get_url(name)} ({type(error).__name__}); check your "
            f"connection, or save that file as {path}."
        ) from error
