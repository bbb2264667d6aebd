import io

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from matplotlib.figure import Figure

import evojax_lib as ex
from evojax_lib import plots
from evojax_lib.plots.bands import quartiles

pytestmark = pytest.mark.usefixtures("x64", "quick_compile")

HILL = ex.Problem(
    lambda x: 7 - jnp.sum(x**2),
    ex.Real(-50, 50, shape=2),
    constraints=lambda x: x[0] - 1,
    maximize=True,
    optimum=7,
)


def runs(generations=120):
    """A history this long holds every generation."""
    rule = plots.Recorder.of(HILL)
    return ex.sweep(HILL, ex.CMAES(), seeds=5, max_generations=generations, stop=rule)


@pytest.mark.parametrize("generations", [120, 25])
def test_hitting_times_equal_a_search_of_the_whole_history(generations):
    result = runs(generations)
    expected = np.full((5, 51), np.inf)
    for i, run in enumerate(result):
        history = run.history
        feasible = [*(history.violation == 0), run.feasible]
        steps = list(
            zip([*history.evals, run.evals], [*history.best, run.f], feasible, strict=True)
        )
        for j, gap in enumerate(np.logspace(2, -8, 51)):
            expected[i, j] = min((n for n, f, ok in steps if ok and f >= 7 - gap), default=np.inf)
    np.testing.assert_array_equal(plots.hitting_times(result), expected)
    assert np.isfinite(expected).all() == (generations == 120)
    np.testing.assert_array_equal(plots.hitting_times(result[2]), expected[2])


@pytest.mark.parametrize("recorded", [True, False])
def test_bands_are_the_quartiles_of_the_best_feasible_value(recorded):
    result = runs(25)
    band = plots.band(result if recorded else result.replace(watched=()))
    history = result.history
    for evals, spread in zip(band.evals[:-1], band.quartiles.T, strict=False):
        counted = (history.evals <= evals) & (history.violation == 0)
        best = np.where(counted, history.best, -1e300).max(1)
        expected = np.percentile(best, [25, 50, 75])
        np.testing.assert_allclose(spread, np.where(expected < -1e200, -np.inf, expected))
    assert band.evals[-1] == result.evals.max()
    assert plots.band(result, 7).quartiles[1, -1] == pytest.approx(7 - np.median(result.f))


def test_quartiles_take_infinities():
    np.testing.assert_array_equal(quartiles(np.array([1, 2, 3, np.inf, np.inf])), [2, 3, np.inf])
    np.testing.assert_array_equal(quartiles(np.array([1, 3, np.inf])), [2, 3, np.inf])


def test_the_ecdf_pools_runs_and_targets():
    figure = plots.runtime_ecdf({"a": [np.array([10, 30, np.inf]), np.array([10])]})
    evals, share = figure.axes[0].lines[0].get_data()
    assert list(evals[1:-1]) == [10, 30]
    assert list(share) == [0, 0.5, 0.75, 0.75]


def test_labels_stay_text_and_keep_their_colour_across_panels():
    result, odd = runs(), r"_$\nonsense{$"
    data = {odd: {odd: result, "b": result[:2]}, "second": {"b": result[0]}}
    figure = plots.panels(plots.convergence, data, optimum=7)
    figure.savefig(io.BytesIO())
    assert [text.get_text() for text in figure.legends[0].get_texts()] == [odd, "b"]
    first, second = figure.axes
    assert first.lines[0].get_color() != first.lines[1].get_color() == second.lines[0].get_color()
    assert (first.get_yscale(), first.get_xlabel()) == ("log", "evaluations")


def test_drawing_in_a_users_axes():
    figure = Figure()
    ax = figure.add_subplot()
    assert plots.runtime_ecdf({"CMAES": runs()}, ax=ax) is figure
    assert ax.get_legend().get_texts()[0].get_text() == "CMAES"


def test_what_cannot_be_plotted_is_refused():
    bare = runs().replace(watched=())
    with pytest.raises(ValueError, match=r"Recorder\.of"):
        plots.runtime_ecdf(bare)
    empty = bare.history.replace(slots=bare.history.slots[:, :0])
    with pytest.raises(ValueError, match="no history"):
        plots.convergence(bare.replace(history=empty))
    with pytest.raises(TypeError, match="not a list"):
        plots.convergence([1, 2])
    with pytest.raises(ValueError, match="nothing to plot"):
        plots.convergence({})


def test_one_run_in_float32():
    with jax.enable_x64(False):
        problem = ex.problems.sphere(2)
        run = ex.solve(problem, ex.CMAES(), target=1e-3, stop=plots.Recorder.of(problem))
    times = plots.hitting_times(run)
    assert times[plots.TARGETS.tolist().index(1e-3)] == run.evals - 1
    assert plots.convergence(run).axes[0].lines[0].get_ydata()[-1] == run.f


def test_a_notebook_gets_a_picture_without_pyplot():
    assert plots.runtime_ecdf([1, 5])._repr_png_().startswith(b"\x89PNG")


@pytest.mark.parametrize(("first", "last", "widest"), [(500, 20_000, 60), (200, 300, 10)])
def test_a_short_axis_is_widened_only_to_show_two_labels(first, last, widest):
    band = plots.Band(np.array([first, last]), np.ones((3, 2)), False)
    (ax,) = plots.convergence(band).axes
    left, right = ax.get_xlim()
    assert sum(left <= tick <= right for tick in ax.get_xticks()) == 2
    assert right / left <= widest
