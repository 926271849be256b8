import copy
import signal
from functools import cache

import pytest
from support.published import published

from tomak import _kernel

# A background job starts with Ctrl-C ignored, and would pass that on to the processes that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def shared():
    """Published tokenizers by short name, loaded once. Tests must not change them."""
    return published


@pytest.fixture
def fresh():
    """Published tokenizers that a test may change."""
    return cache(lambda name: copy.copy(published(name)))


@pytest.fixture(params=_kernel.instruction_sets())
def instruction_set(request):
    _kernel.use_instruction_set(request.param)
    yield request.param
    _kernel.use_instruction_set(_kernel.instruction_sets()[-1])
