import contextlib
import gc
import os
from pathlib import Path

import jax
import pytest
from jax import monitoring

# The workers already fill the cores, and splitting a compilation among threads adds work.
os.environ.setdefault("XLA_FLAGS", "--xla_cpu_parallel_codegen_split_count=1")
# Source locations in compiled programs, and frequent garbage collection, slow every trace.
jax.config.update("jax_traceback_in_locations_limit", 0)
gc.set_threshold(100_000, 20, 100)


@pytest.fixture
def data():
    """The folder of real input files, which is not part of the repository."""
    folder = os.environ.get("EVOJAX_LIB_DATA")
    if not folder:
        pytest.skip("EVOJAX_LIB_DATA is not set")
    return Path(folder)


@pytest.fixture
def x64():
    with jax.enable_x64(True):
        yield


@pytest.fixture
def quick_compile():
    """For short runs, where compiling well costs more than it saves."""
    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", False)


@contextlib.contextmanager
def _counting_compilations():
    seen = []

    def listen(event, seconds, **details):
        if event.endswith("backend_compile_duration"):
            seen.append(details)

    monitoring.register_event_duration_secs_listener(listen)
    yield seen
    monitoring.unregister_event_duration_listener(listen)


@pytest.fixture
def compilations():
    """A list that grows by one entry for each compilation."""
    with _counting_compilations() as seen:
        yield seen


@pytest.fixture(scope="session")
def release_programs():
    """Thousands of compiled programs would exhaust the process's memory maps. Releasing them more
    often than that requires would only have the same small ones traced and compiled again."""

    def release():
        if len(held) > 200:
            held.clear()
            jax.clear_caches()
            gc.collect()

    with _counting_compilations() as held:
        yield release


@pytest.fixture(autouse=True, scope="module")
def _between_files(release_programs):
    yield
    release_programs()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keep tests that share compiled programs on one worker: a file's, or an algorithm's."""
    for item in items:
        algorithm = getattr(item, "callspec", None) and item.callspec.params.get("cls")
        in_contract = item.path.parent.name == "contract"
        item.add_marker(pytest.mark.xdist_group(algorithm if in_contract else item.path.stem))
