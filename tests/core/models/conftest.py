import pytest

from agent_cockpit.core.models import retries


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The seconds between attempts, which are noted and not waited."""
    noted = []

    async def note(seconds):
        noted.append(seconds)

    monkeypatch.setattr(retries, "pause", note)
    return noted
