import pytest

from tests.core.sources.ag_ui.wire import run_of


@pytest.fixture
def run(saved):
    async def read(*events, **ending):
        return await saved(run_of(*events, **ending))

    return read
