import pytest

from tests.core.analysis.findings.scenes import Scene


@pytest.fixture
def scene():
    return Scene()
