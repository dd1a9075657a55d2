import pytest

from tests.core.sources.replaying import view_of


@pytest.fixture
def saved(tmp_path):
    """Replays these bytes, each as a file."""

    async def read(*contents):
        paths = [tmp_path / f"{number}.sse" for number in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content)
        return await view_of(*paths)

    return read
