import pytest

import evojax_lib as ex
from contract.habitats import habitat_of


@pytest.fixture(params=sorted(ex.ALGORITHMS), scope="module")
def cls(request, release_programs):
    yield ex.ALGORITHMS[request.param]
    release_programs()


@pytest.fixture
def habitat(cls, quick_compile):
    return habitat_of(cls)
