"""A mistake in a saved document is reported with its cause and its line."""

import pytest

from agent_cockpit.core.errors import InputError
from tests.core.sources.replaying import notices

SESSION = """{
  "id": "s",
  "appName": "app",

  "events": [
    {
      "author": "a",
      "content": {"parts": [{"text": "Hello"}]}
    }
  ],
  "state": {}
}"""
TRAILING_COMMA = "A comma stands before a closing bracket"


@pytest.mark.parametrize("ending", ["", "\n", "\r\n\r\n"])
@pytest.mark.parametrize(
    ("right", "wrong", "said"),
    [
        ('"state": {}', '"state": {},', f"mistake at line 11 ({TRAILING_COMMA})"),
        ("    }\n", "    },\n", f"mistake at line 9 ({TRAILING_COMMA})"),
        ('"a",', '"a"', "mistake at line 8 (Expecting ',' delimiter)"),
        ('"author"', "'author'", "mistake at line 7 (Expecting property name"),
        ('"a",', '"a,', "mistake at line 7 (Invalid control character)"),
        ('"state": {}', '"state": None', "mistake at line 11 (Expecting value)"),
        ('"state": {}', '"state": [1', "mistake at line 12 (Expecting ',' delimiter)"),
        ("{}\n}", "{}", "stops at line 11, before it is whole"),
    ],
)
async def test_a_document_with_a_mistake_names_it(saved, right, wrong, said, ending):
    with pytest.raises(InputError) as refusal:
        await saved((SESSION.replace(right, wrong) + ending).encode())
    assert said in str(refusal.value)


async def test_lines_above_a_document_count(saved):
    text = "HTTP/1.1 200 OK\n\n" + SESSION.replace('"a",', '"a"')
    with pytest.raises(InputError, match="mistake at line 10 "):
        await saved(text.encode())


async def test_a_mistake_after_good_events_costs_only_the_rest(saved):
    event = '  {"author": "a", "actions": {}, "content": {"parts": [{"text": "Hello"}]}}'
    view = await saved(f"[\n{event},\n\n{event},\n]".encode())
    assert view.outcome == "success"
    (notice,) = notices(view)
    assert notice.endswith(f"0.sse:4: skipped a broken frame ({TRAILING_COMMA}).")
