"""Bad input gets one message, with the remedy."""

import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import evojax_lib as ex

BOX = ex.Real(-5, 5, shape=3)
SUM = ex.Problem(jnp.sum, BOX)


def told(f, **options):
    algorithm = ex.CMAES(pop_size=5)
    return algorithm.tell(algorithm.ask(algorithm.init(0, BOX))[1], f, **options)


CASES = {
    r"low=2 and high=1.*lower bound first": lambda: ex.Real(2, 1),
    r"shape \(2,\).*shape=\(3,\)": lambda: ex.Real([0, 0], 1, shape=3),
    "log=True needs positive": lambda: ex.Real(0, 1, log=True),
    r"\['step'\] has dtype int": lambda: ex.Like({"w": np.ones(2), "step": np.array(3)}),
    "space must be a space": lambda: ex.minimize(jnp.sum, [(-5, 5)]),
    r"within the bounds \[174, 200\].*151": lambda: ex.minimize(jnp.sum, ex.Real(174, 200), x0=151),
    r"x0 has shape \(2,\)": lambda: ex.solve(SUM, x0=[1, 2]),
    r"cannot trace fn.*ex.host": lambda: ex.minimize(lambda x: math.sin(x[0]), BOX),
    r"jnp.where for `if`": lambda: ex.minimize(lambda x: 1.0 if x[0] > 0 else 0.0, BOX),
    r"jnp.asarray\(a\)\[x\]": lambda: ex.minimize(lambda p: np.ones(3)[p].sum(), ex.Permutation(3)),
    "fn returned None": lambda: ex.minimize(lambda x: None, BOX),
    r"such as ex.CMAES\(\)": lambda: ex.solve(SUM, ex.CMAES),
    r"sigma must be a finite number in \(0": lambda: ex.solve(SUM, ex.CMAES(-1)),
    "CMAES cannot search a Real space with 3 objectives": lambda: ex.minimize(abs, BOX, ex.CMAES()),
    "does not pay for one generation": lambda: ex.solve(SUM, max_evals=3),
    "max_evals must be a whole number": lambda: ex.solve(SUM, max_evals=10.5),
    "key must be one int": lambda: ex.solve(SUM, key="a"),
    "args must be a tuple": lambda: ex.Problem(jnp.sum, BOX, args=np.ones(3)),
    "stop takes rules": lambda: ex.solve(SUM, stop="target"),
    r"front\(\) cannot be traced": lambda: jax.eval_shape(lambda: ex.solve(SUM).front()),
    "do not work under jit": lambda: jax.jit(lambda: ex.solve(SUM, max_time=1))(),
    "no setting 'sigmas'; it has": lambda: ex.sweep(SUM, seeds=2, grid={"sigmas": [1]}),
    "must be a list of values": lambda: ex.sweep(SUM, seeds=2, grid={"sigma": 1}),
    "sweep has no argument 'key'": lambda: ex.sweep(SUM, seeds=2, key=1),
    r"shape \(4,\), but \(5,\)": lambda: told(np.ones(4)),
    r"shape \(1, 5\), but \(5,\)": lambda: told(np.ones((1, 5))),
    "Give init the number of constraints": lambda: told(np.ones(5), constraints=np.ones((5, 1))),
    "ask returns two things": lambda: ex.CMAES().ask((0, 1)),
    r"runs of shape \(2,\). Pick one": lambda: ex.CMAES().best(
        jax.vmap(lambda key: ex.CMAES().init(key, BOX))(np.arange(2))
    ),
    "the state that ask returned": lambda: ex.CMAES().tell(ex.CMAES().init(0, BOX), np.ones(7)),
}


@pytest.mark.parametrize("message", CASES)
def test_message(message):
    with pytest.raises((ValueError, TypeError), match=message):
        CASES[message]()


def test_a_column_of_fitness_is_a_vector_and_the_first_best_is_kept():
    algorithm = ex.CMAES(pop_size=5)
    state = told(np.array([[100], [400], [0], [7], [8]]))
    assert algorithm.best(state)[1] == 0
    assert algorithm.best(algorithm.tell(algorithm.ask(state)[1], np.ones(5)))[1] == 0
