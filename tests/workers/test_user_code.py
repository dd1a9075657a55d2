"""The tests of tracebacks and markers, as they are written, on a worker."""

import inspect

import pytest

from tests.core.engine.agents import test_markers, test_tracebacks
from tests.workers import test_both_hosts

pytestmark = pytest.mark.workers
use_a_worker = test_both_hosts.use_a_worker
key = test_markers.key
save = test_markers.save
saved = test_markers.saved


@pytest.fixture(autouse=True)
def on_a_worker(use_a_worker):
    use_a_worker()


class TestOnAWorker:
    pass


for module in (test_markers, test_tracebacks):
    for name, test in inspect.getmembers(module, inspect.iscoroutinefunction):
        if name.startswith("test_"):
            setattr(TestOnAWorker, name, staticmethod(test))
