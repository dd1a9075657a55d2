import pytest

from agent_cockpit.widgets.drawing.markdown import markdown_lines


def shown(text, width=60):
    return [strip.text.rstrip() for strip in markdown_lines(text, width)]


@pytest.mark.parametrize(
    "text",
    [
        "List<int> and <div>x</div>",
        "<script>alert(1)</script>",
        "[/etc/hosts] list[int] [bold]x[/bold] :smile:",
        "[note]: a line that looks like a link definition",
        "[1]: /etc/hosts",
    ],
)
def test_nothing_that_a_model_writes_is_swallowed(text):
    assert shown(text) == [text]


def test_a_link_shows_its_address_and_is_not_live():
    (strip,) = markdown_lines("[docs](https://example.com)", 60)
    assert strip.text.strip() == "docs (https://example.com)"
    assert not any(segment.style and segment.style.link for segment in strip)


@pytest.mark.parametrize("ending", ["", "\n```"])
def test_code_is_highlighted_while_it_streams_and_after(ending):
    strips = markdown_lines(f"```python\ndef f():\n\n    return 1{ending}", 30)
    assert [strip.text.rstrip() for strip in strips] == [" def f():", "", "     return 1"]
    colours = {segment.text.strip(): segment.style.color for segment in strips[0]}
    assert colours["def"] != colours["f"]


def test_every_line_of_a_long_growing_code_block_is_there():
    rows = [f" x = {number}" if number % 4 != 3 else "" for number in range(101)]
    assert shown("```py\n" + "\n".join(row.strip() for row in rows)) == rows


def test_a_loose_list_keeps_its_numbers_and_its_indented_parts():
    assert [line.strip() for line in shown("1. one\n\n   more\n\n2. two") if line] == [
        "1 one",
        "more",
        "2 two",
    ]


def test_every_prefix_of_a_reply_can_be_drawn():
    reply = (
        "# T\n\n| a | b |\n|---|--:|\n| 1 | [x](y) |\n\n> q\n- ~~s~~\n  ```\n  c\n  ```\n---\n潮汐"
    )
    for end in range(1, len(reply) + 1):
        assert all(strip.cell_length <= 20 for strip in markdown_lines(reply[:end], 20))
    assert shown(reply)[-1] == "潮汐"
