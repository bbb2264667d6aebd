import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from evojax_kernels import tour_forms, tours
from evojax_kernels.native import read

N, KICKS = 14, 3


def cost(matrix, a, b):
    return read(matrix, a * N + b)


def graph_of(matrix, symmetric):
    """Every other city is a neighbour."""
    sides = np.array([matrix] if symmetric else [matrix.T, matrix])
    near = np.argsort(sides + np.diag([np.inf] * N))[..., :-1]
    return tours.Graph(matrix.ravel(), near.astype(np.int32), np.take_along_axis(sides, near, 2))


def length(matrix, tour):
    return matrix[tour, np.roll(tour, -1)].sum()


def rearranged(tour, symmetric):
    """Every 2-opt move, and every way to move a segment, by plain slicing."""
    tour = list(tour)
    for i in range(N):
        for j in range(i + 1, N + 1):
            if symmetric:
                yield tour[:i] + tour[i:j][::-1] + tour[j:]
            for k in range(j + 1, N + 1):
                a, b, c, d = tour[:i], tour[i:j], tour[j:k], tour[k:]
                yield a + c + b + d
                if symmetric:
                    yield from (a + c + b[::-1] + d, a + c[::-1] + b + d)


@pytest.mark.parametrize(("symmetric", "depth"), [(True, 1), (True, 4), (False, 4)])
def test_both_forms_stop_only_where_brute_force_finds_nothing(symmetric, depth, quick_compile):
    # Only a CPU's compiler takes the marks of the sequential form.
    forms = {tour_forms.SEQUENTIAL: jax.devices("cpu")[0], tour_forms.WIDE: jax.devices()[0]}
    searches = {form: jax.jit(functools.partial(tours.search, form, cost, depth)) for form in forms}
    rng = np.random.default_rng(0)
    escapes = 0
    for trial in range(40):
        # Few distinct values give ties, and some are negative.
        matrix = rng.integers(-2, 4 if trial % 4 == 0 else 1000, (N, N)).astype(np.float32)
        matrix = (matrix + matrix.T if symmetric else matrix) * (1 - np.eye(N, dtype=np.float32))
        graph, tour = graph_of(matrix, symmetric), rng.permutation(N).astype(np.int32)

        def improved(tour, walks, graph=graph, matrix=matrix):
            inputs = graph, tour, tour.argsort().astype(np.int32), walks.astype(np.int32)
            sequential, wide = (
                np.asarray(searches[form](*jax.device_put(inputs, device)))
                for form, device in forms.items()
            )
            np.testing.assert_array_equal(sequential, wide)
            assert sorted(wide[:-1]) == list(range(N)) and wide[0] == 0 and wide[-1] > N
            assert length(matrix, wide[:-1]) <= length(matrix, tour)
            return wide[:-1]

        walks = rng.integers(0, N - 1, (KICKS + 1, 10))
        before = np.inf
        while length(matrix, tour) < before:
            before, tour = length(matrix, tour), improved(tour, walks)
        assert min(length(matrix, other) for other in rearranged(tour, symmetric)) >= before
        for _ in range(5):
            # Past the end of a list, a step is a jump.
            tour = improved(tour, rng.integers(0, [N] + [2 * N - 1] * 9, walks.shape))
        escapes += length(matrix, tour) < before
    assert escapes, "kicks must leave some local optima"


def test_lowers_for_accelerators():
    graph = jax.tree.map(jnp.asarray, graph_of(np.ones((N, N), np.float32), True))
    key = np.zeros(2, np.uint32)
    search = jax.jit(jax.vmap(lambda tour: tours.improve(cost, graph, tour, key, KICKS, 4)))
    exported = jax.export.export(search, platforms=["cuda", "tpu"])(np.zeros((4, N), np.int32))
    assert "small_call" not in exported.mlir_module()
