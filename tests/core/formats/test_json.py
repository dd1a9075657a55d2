"""JSON from outside."""

import json

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from agent_cockpit.core.formats.json import PairParser, parse_json

AWKWARD = st.sampled_from(["", "a", "},{", '"},{"', "}]"])
VALUES = st.recursive(
    AWKWARD, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(AWKWARD, inner, max_size=2)
)
OBJECTS = st.dictionaries(AWKWARD, VALUES, max_size=2)


@given(st.lists(st.lists(OBJECTS, max_size=3), max_size=4))
@example([[{"a": 1}, {"b": 2}], [{"a": 3}, {}, {"b": 2}], [{"a": [{}, {"b": 2}]}]])
def test_a_pair_reads_as_any_json_does_whatever_came_before_it(arrays):
    pairs = PairParser()
    for array in arrays * 2:
        assert pairs.parse("channel", json.dumps(array, separators=(",", ":"))) == array


@pytest.mark.parametrize("text", ['[{"a":},{"b":2}]', '[{"a":1},{"b":2}', '[{"a":1},{"b":2}}'])
def test_a_broken_pair_gives_the_error_of_its_whole_text(text):
    pairs = PairParser()
    pairs.parse("channel", '[{"a":1},{"b":2}]')
    with pytest.raises(json.JSONDecodeError) as whole:
        parse_json(text)
    with pytest.raises(json.JSONDecodeError) as halved:
        pairs.parse("channel", text)
    assert (halved.value.doc, halved.value.pos) == (whole.value.doc, whole.value.pos)
