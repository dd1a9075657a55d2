import pytest

from agent_cockpit.core.sources.decoding.loose_json import integer


@pytest.mark.parametrize("written", [12, 12.0, "12"])
def test_a_count_is_read_however_json_spells_it(written):
    assert repr(integer(written)) == "12"


@pytest.mark.parametrize("written", [None, 1.5, "", "²", "1e3", "9" * 5000, 1 << 60, [1]])
def test_anything_else_is_unknown(written):
    assert integer(written) is None
