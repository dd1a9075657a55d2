from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_cockpit.core.formats.sse import Frame, SseParser
from agent_cockpit.core.text.display import clean, one_line


@pytest.mark.parametrize(
    ("raw", "shown"),
    [
        ("\x1b[31mred", "␛[31mred"),
        ("\x1b]52;c;aGk=\x07", "␛]52;c;aGk=␇"),
        ("\x9b2J", "<U+009B>2J"),
        ("a\u202eb", "a<U+202E>b"),
        ("\ud83d", "<U+D83D>"),
        ("over\rwritten", "over␍written"),
        ("a\r\nb\u2028c", "a\nb\nc"),
        ("[/etc/hosts]\t👩‍🔬 潮汐 البحر", "[/etc/hosts]\t👩‍🔬 潮汐 البحر"),
    ],
)
def test_controls_become_visible_and_text_is_left_alone(raw, shown):
    assert clean(raw) == shown


def test_one_line_is_short_and_says_when_it_cut():
    assert one_line("a\n\n b\tc") == "a b c"
    assert one_line("abcdef", 3) == "abc…"


STREAM = '\ufeff: hi\r\nevent: a\r\ndata: "🌊\u2028"\r\nid: 1\r\n\r\n\ndata:1\rdata: 2\r\r'.encode()


@given(st.lists(st.integers(0, len(STREAM)), max_size=12))
def test_frames_do_not_depend_on_where_the_bytes_are_split(cuts):
    parser = SseParser()
    edges = [0, *sorted(cuts), len(STREAM)]
    pieces = [STREAM[start:end] for start, end in pairwise(edges)]
    frames = [frame for piece in pieces for frame in parser.feed(piece)]
    assert frames == [Frame("a", '"🌊\u2028"', 2, "1"), Frame("", "1\n2", 7)]
    assert parser.finish() is None
