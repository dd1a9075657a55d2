import pytest

from agent_cockpit.core.analysis.wording import in_words


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ('{"summary": "High water at six."}', "High water at six."),
        ('{"notes": ["deep", "calm"], "error": null}', "deep, calm"),
        ('{"port": "Dover", "depth": 5.9}', "port: Dover · depth: 5.9"),
        ('{"ok": true}', "ok: true"),
        ("[1] is a footnote", "[1] is a footnote"),
        ("{}", "{}"),
    ],
)
def test_a_card_has_the_words_of_an_answer_and_not_its_json(answer, words):
    assert in_words(answer) == words
