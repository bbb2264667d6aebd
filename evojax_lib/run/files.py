"""The file format: a NumPy archive of named arrays, with a JSON header and no pickle."""

import contextlib
import json
import os
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import jax
import jax.numpy as jnp
import numpy as np

from evojax_lib.core.arrays import PyTree

FORMAT = 1
_HEADER = "evojax-lib"


def named(tree: PyTree) -> dict[str, Any]:
    """The leaves of a pytree by the names that a file gives them, such as ".state.search.mean"."""
    return {jax.tree_util.keystr(path): leaf for path, leaf in jax.tree.leaves_with_path(tree)}


@contextlib.contextmanager
def replacing(path: Path, partial: str) -> Iterator[IO[bytes]]:
    """A file beside `path`, with the suffix `partial`, that then replaces it in one step."""
    draft = path.with_name(path.name + partial)
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path)
    except OSError as error:
        message = f"Could not write {path}: {error.strerror}. What it held before is unchanged."
        raise OSError(error.errno, message) from None
    finally:
        draft.unlink(missing_ok=True)


def write(path: Path, header: dict[str, Any], tree: PyTree, partial: str) -> None:
    """Write a pytree's arrays and a header, by `replacing`."""
    arrays = {name: np.asarray(leaf) for name, leaf in named(tree).items()}
    # NumPy stores a dtype that it does not know, such as bfloat16, as bare bytes.
    dtypes = {name: array.dtype.name for name, array in arrays.items() if array.dtype.kind == "V"}
    text = json.dumps({"format": FORMAT, **header, "dtypes": dtypes})
    with replacing(path, partial) as file:
        np.savez(file, allow_pickle=False, **{_HEADER: np.array(text)}, **arrays)


def read(path: Path) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """A file's header and arrays."""
    with path.open("rb") as file:
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                header = json.loads(str(archive[_HEADER]))
                version = header["format"]
                arrays = dict(archive) if version <= FORMAT else {}
        except (zipfile.BadZipFile, KeyError, ValueError, EOFError, OSError) as error:
            raise ValueError(
                f"{path} is cut short, damaged, or not a file of evojax-lib ({error}). "
                "Restore it, or use another path."
            ) from None
    if version > FORMAT:
        raise ValueError(
            f"{path} has format {version}, and this release reads up to {FORMAT}. "
            "Upgrade evojax-lib."
        )
    del arrays[_HEADER]
    for name, dtype in header["dtypes"].items():
        arrays[name] = arrays[name].view(jnp.dtype(dtype))
    return header, arrays


def filled(path: Path, like: PyTree, arrays: dict[str, np.ndarray]) -> PyTree:
    """The pytree `like`, with a file's arrays as leaves. Names, shapes and dtypes must agree."""
    wanted = named(like)

    def form(leaves: dict[str, Any], name: str) -> str:
        leaf = leaves.get(name)
        return "nothing" if leaf is None else f"{leaf.dtype.name}{list(leaf.shape)}"

    for name in wanted | arrays:
        if form(wanted, name) != form(arrays, name):
            raise ValueError(
                f"{path} holds {form(arrays, name)} for {name}, where {form(wanted, name)} is "
                "needed. Use the algorithm, space and x64 setting that it was saved with."
            )
    return jax.tree.unflatten(jax.tree.structure(like), [arrays[name] for name in wanted])
