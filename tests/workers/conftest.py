import pytest

from tests.workers.cluster import Postgres


@pytest.fixture(scope="session")
def postgres():
    # The machine never crashes here, so nothing need wait for the disk.
    with Postgres(fsync="off") as running:
        yield running


@pytest.fixture
def url(postgres):
    return postgres.new_database()
