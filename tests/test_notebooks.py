"""The notebooks run, without a kernel, and are saved with their pictures."""

import io
import json
import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

NOTEBOOKS = sorted((Path(__file__).parent.parent / "notebooks").glob("*.ipynb"))

# What each notebook's text claims, in terms of its variables.
CLAIMS = {
    "1-first-ga": "fitness[-5:].mean() > fitness[0].mean()",
    "2-tsp-and-features": (
        "np.all(np.diff([plain.length(tour) for tour in tours.values()]) < 0)"
        " and selector.support_[truth != 0].all()"
    ),
    "3-edas-and-cma-es": "result.stop == 'target' and np.corrcoef(samples[8].T)[0, 1] > 0.5",
    "4-portfolio": "ex.pareto.igd(fs, problem.pareto_front(100)) < 0.1",
    "5-regression-and-ant": "model.score(x[:, None], y) > 0.9 and report.hits > 30",
    "6-neuroevolution": "test_error[-1] < 0.1 and np.median(runs.f) > 150",
    "7-sweep": "solved[:, 0].mean() > solved[:, -1].mean()",
}

pytestmark = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def cells(path, kind):
    everything = json.loads(path.read_text("utf-8"))["cells"]
    return [cell for cell in everything if cell["cell_type"] == kind]


def test_cells_run_and_show_what_the_text_says(path, tmp_path, monkeypatch, quick_compile):
    def show():
        plt.savefig(io.BytesIO(), dpi=30)
        plt.close()

    plt.switch_backend("agg")
    monkeypatch.setattr(plt, "show", show)
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for cell in cells(path, "code"):
        exec(compile("".join(cell["source"]), path.name, "exec"), namespace)
    assert eval(CLAIMS[path.stem], namespace)


def test_saved_with_pictures_and_no_errors_or_warnings(path):
    outputs = [output for cell in cells(path, "code") for output in cell["outputs"]]
    assert any("image/png" in output.get("data", ()) for output in outputs)
    assert not [o for o in outputs if o["output_type"] == "error" or o.get("name") == "stderr"]


def test_links_lead_somewhere(path):
    text = "".join(line for cell in cells(path, "markdown") for line in cell["source"])
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", text)
    assert targets and all((path.parent / target).exists() for target in targets)
