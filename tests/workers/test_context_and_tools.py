"""The tests of long conversations and of tools, with the work done by a worker."""

import inspect

import pytest

from tests.core.engine.agents import test_compaction, test_tool_calls
from tests.workers import test_both_hosts

pytestmark = pytest.mark.workers
use_a_worker = test_both_hosts.use_a_worker


class TestOnAWorker:
    @pytest.fixture(autouse=True)
    def on_a_worker(self, use_a_worker):
        use_a_worker()


for module in (test_compaction, test_tool_calls):
    for name, test in inspect.getmembers(module, inspect.iscoroutinefunction):
        if name.startswith("test_"):
            setattr(TestOnAWorker, name, staticmethod(test))
