"""What pytest loads at every start. The rest of Cockpit is imported only when a test asks."""

from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from agent_cockpit.testing.fixture import Cockpit

_IN_USE: "pytest.StashKey[Cockpit]" = pytest.StashKey()


@pytest.fixture
def cockpit(
    request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory
) -> "Iterator[Cockpit]":
    """Run a team on scripted replies with `cockpit.run`, or read a file with `cockpit.replay`."""
    from agent_cockpit.testing.fixture import Cockpit

    fixture = Cockpit(tmp_path_factory.mktemp("cockpit"))
    request.node.stash[_IN_USE] = fixture
    yield fixture
    del request.node.stash[_IN_USE]
    fixture.close()


# In the older style, as a newer one would stop pytest 7 from starting at all.
@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, None]:
    """Show each run of a test that has failed."""
    outcome = yield
    report = outcome.get_result()
    if report.failed and _IN_USE in item.stash:
        for run in item.stash[_IN_USE].runs:
            report.sections.append(("Cockpit", _text_of(run)))


def _text_of(run: object) -> str:
    """An exception from a hook would end the whole session."""
    try:
        return str(run)
    except Exception as error:  # A test that has timed out leaves its run changing under us.
        return f"This run cannot be shown: {type(error).__name__}."
