"""Working across devices and, after `jax.distributed.initialize`, across processes."""

import zlib
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import AxisType, Mesh, NamedSharding, PartitionSpec

from evojax_lib.core.arrays import PyTree

# With fewer candidates for each device, exchanging them costs more than it saves.
_LEAST_ROWS = 16


def mesh_for(rows: int) -> Mesh | None:
    """All devices, if there are several and a population of `rows` is worth spreading."""
    if jax.device_count() == 1 or rows < _LEAST_ROWS * jax.device_count():
        return None
    return Mesh(np.array(jax.devices()), ("rows",), axis_types=(AxisType.Auto,))


def spread(fn: Any, mesh: Mesh | None, xs: PyTree) -> PyTree:
    """`fn(xs)`, with the rows shared among the devices. Each device gets the whole result."""
    if mesh is None:
        return fn(xs)
    whole, parts = (NamedSharding(mesh, PartitionSpec(*axes)) for axes in ((), ("rows",)))
    constrain = jax.lax.with_sharding_constraint
    return constrain(fn(constrain(constrain(xs, whole), parts)), whole)


def replicated[T](tree: T, mesh: Mesh) -> T:
    """A copy on every device. All processes must hold the same values."""
    whole = NamedSharding(mesh, PartitionSpec())
    return jax.tree.map(
        lambda leaf: jax.make_array_from_callback(leaf.shape, whole, lambda _: leaf),
        jax.device_get(tree),
    )


def of_first_process[T](tree: T, mesh: Mesh | None) -> T:
    """The first process's values, so that all that share a mesh take the same steps."""
    if mesh is None or jax.process_count() == 1:
        return tree
    return jax.tree.map(lambda leaf: leaf[0], gathered(tree))


def require_same(keys: Any) -> None:
    """Raise unless all processes were given the same keys, as work that they share needs."""
    if jax.process_count() == 1:
        return
    sums = gathered(np.uint32(zlib.crc32(np.asarray(keys).tobytes())))
    if (sums != sums[0]).any():
        raise ValueError(
            "The processes of jax.distributed share this work, but were given different keys or "
            "seeds. Make the same call in each, or run each process's own solve under jax.jit."
        )


def gathered(tree: PyTree) -> PyTree:
    """Every process's arrays, along a new leading axis."""
    return multihost_utils.process_allgather(jax.device_get(tree))


def own_share(runs: int) -> np.ndarray:
    """Which of so many runs this process does. All do equally many, so a few runs may repeat."""
    count = jax.process_count()
    return (jax.process_index() + count * np.arange(-(-runs // count))) % runs
