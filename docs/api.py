"""Build the API reference from the docstrings: `python docs/api.py FOLDER`, or `make docs`."""

import importlib
import inspect
import sys
from pathlib import Path

import pdoc

MODULES = [
    "evojax_lib",
    "evojax_lib.algorithms.eda.models",
    "evojax_lib.estimators",
    "evojax_lib.gp",
    "evojax_lib.operators",
    "evojax_lib.pareto",
    "evojax_lib.plots",
    "evojax_lib.problems",
    "evojax_lib.run.stop",
]

# pdoc leaves out what a package imports from its own files, unless `__all__` lists it.
for module in [importlib.import_module(name) for name in MODULES]:
    if hasattr(module, "__path__"):
        names = getattr(module, "__all__", sorted(vars(module), key=str.lower))
        module.__all__ = [
            name for name in names if name[0] != "_" and not inspect.ismodule(getattr(module, name))
        ]

pdoc.render.configure(docformat="google", show_source=False)
pdoc.pdoc(*MODULES, output_directory=Path(sys.argv[1]))
