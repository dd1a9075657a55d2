import pytest

from agent_cockpit.core.formats.encoding import decode, encoding_of
from agent_cockpit.core.formats.sse import Lines

TEXT = "data: é\r\n🌊\r\u2028\n\r\nlast"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_a_file_reads_the_same_in_any_unicode_encoding_whole_or_byte_by_byte(encoding, mark):
    data = (mark + TEXT).encode(encoding)
    assert decode(data) == TEXT
    splitter = Lines(encoding_of(data[:4]))
    lines = []
    for byte in data:
        lines += splitter.feed(bytes([byte]))
    assert [*lines, splitter.finish()] == ["data: é", "🌊", "\u2028", "", "last"]


def test_a_line_that_a_carriage_return_ends_does_not_wait_for_more():
    assert Lines().feed(b"data: 1\r\r") == ["data: 1", ""]
