"""Tokens and cost: counted once, priced in one place, and never whole when a part is missing."""

import pytest

from agent_cockpit.core import events as ev
from agent_cockpit.core.analysis.wording import spending
from agent_cockpit.core.messages import Message, Usage
from agent_cockpit.core.prices import cost_of
from tests.core.view.folding import SUCCESS, column, view_of
from tests.support import fold, says, subgraph

PRICED = Usage(1000, 100, model="gpt-5", provider="openai")
PRICE = 1000 * 1.25e-6 + 100 * 10e-6


def reply(id, usage, author="a", **origin):
    return ev.MessageDone(message=Message(id, "assistant", author, usage=usage), **origin)


def called(id, **fields):
    return ev.ModelCalled(message_id=id, kept=0, added=(), author="a", **fields)


def streamed(id, **origin):
    return ev.Delta(message_id=id, text="x", **origin), ev.DeltasEnded(message_id=id, **origin)


def test_a_call_that_names_its_model_is_priced_and_cached_tokens_cost_less():
    assert fold(reply("m", PRICED))["usage"]["cost"] == pytest.approx(PRICE)
    assert cost_of(Usage(1000, 100, cached_tokens=900), "gpt-5", "openai") < PRICE
    assert cost_of(PRICED, "openai/gpt-5", None) == pytest.approx(PRICE)
    assert cost_of(PRICED, "gpt-5", "ollama") is None


def test_a_cost_that_lacks_a_call_is_at_least_so_much():
    view = view_of(reply("1", PRICED), reply("2", Usage(5, 5, model="home-made")))
    assert not view.usage.is_complete
    assert spending(view.usage).startswith("1.1k tokens · at least $")


def test_tokens_are_complete_when_no_price_at_all_is_known():
    usage = fold(reply("m", Usage(5, 5)))["usage"]
    assert (usage["cost"], usage["complete"]) == (None, True)


@pytest.mark.parametrize(
    "uncounted",
    [
        streamed("2"),
        (called("2"), SUCCESS),
        (ev.ModelEnded(message_id="2", error="500"),),
        (ev.Spent(usage=None),),
    ],
)
def test_a_call_with_no_count_makes_the_total_incomplete(uncounted):
    assert fold(*uncounted)["usage"] is None
    view = view_of(reply("1", Usage(5, 5)), *uncounted)
    assert spending(view.usage) == "at least 10 tokens"
    assert not view.run_usage.is_complete


def test_neither_a_call_under_way_nor_a_message_that_code_wrote_is_missing():
    assert fold(reply("1", Usage(5, 5)), called("2"), says("by code"))["usage"]["complete"]


def test_a_count_that_comes_late_completes_the_total():
    usage = fold(*streamed("m"), SUCCESS, reply("m", Usage(5, 5)))["usage"]
    assert (usage["total_tokens"], usage["complete"]) == (10, True)


@pytest.mark.parametrize("reply_is_first", [True, False])
def test_a_call_whose_reply_has_another_id_counts_once(reply_is_first):
    ended = ev.ModelEnded(message_id="run", reply_id="m", usage=PRICED)
    order = (reply("m", PRICED), ended) if reply_is_first else (ended, reply("m", PRICED))
    report = fold(called("run"), *order, SUCCESS)
    assert (report["usage"]["total_tokens"], report["usage"]["complete"]) == (1100, True)
    assert column(report["requests"], "reply", "model") == [("m", "gpt-5")]
    assert report["requests"][0]["usage"] == report["usage"]


def test_a_failed_call_and_its_retry_under_the_same_id_both_count():
    failed = ev.ModelEnded(message_id="m", usage=Usage(3, 0), error="filtered")
    report = fold(called("m"), failed, called("m"), reply("m", Usage(5, 5)))
    assert report["usage"]["total_tokens"] == 13
    assert [request["usage"]["total_tokens"] for request in report["requests"]] == [3, 10]
    assert column(report["requests"], "error") == [("filtered",), (None,)]


def test_a_total_for_the_run_covers_its_calls_but_tells_nothing_of_a_child():
    total = ev.Spent(usage=Usage(50, 5), covers_run=True)
    report = fold(*streamed("1"), *streamed("2", branch=subgraph("s")), total, SUCCESS)
    assert (report["usage"]["total_tokens"], report["usage"]["complete"]) == (55, True)
    assert report["run_usage"] == report["usage"]
    assert report["children"][0]["usage"] is None


def test_the_tables_add_up_by_agent_and_by_model():
    report = fold(
        reply("1", PRICED),
        reply("2", PRICED, author="b", branch=subgraph("s")),
        called("3", model="small"),
        reply("3", Usage(1, 1)),
        *streamed("4", author="c"),
    )

    def table(name):
        rows = report[f"usage_by_{name}"]
        return [(row[name], row["calls"], (row["usage"] or {}).get("total_tokens")) for row in rows]

    assert table("agent") == [("a", 2, 1102), ("b", 1, 1100), ("c", 1, None)]
    assert table("model") == [("gpt-5", 2, 2200), ("small", 1, 2), (None, 1, None)]
