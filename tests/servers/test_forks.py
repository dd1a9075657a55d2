"""Forks of attached threads, on each framework's real server."""

import httpx
import pytest

from tests.support import child, cockpit, reported, texts

pytestmark = pytest.mark.real_server
DELEGATING = pytest.mark.parametrize(
    "served", ["langgraph", "langgraph_js", "ag_ui", "ag_ui_defaults"], indirect=True
)


class Origin:
    """A thread of two turns, each of which starts a child."""

    def __init__(self, served):
        self.url = served.url
        self.attach = "attach", served.url, "--agent", served.agent
        self.name = reported(*self.attach, "go")["thread"]
        self.report = reported(*self.attach, "--thread", self.name, "go again")
        self.on_server = self._read_from_server()

    def id_of(self, role, place):
        return [each["id"] for each in self.report["transcript"] if each["role"] == role][place]

    def id_of_text(self, text):
        return next(each["id"] for each in self.report["transcript"] if each["text"] == text)

    def fork(self, *flags, status=0):
        return reported("fork", self.name, *flags, status=status)

    def _read_from_server(self):
        where = {
            "langgraph": f"/threads/{self.name}/history?limit=100",
            "adk": f"/apps/lead/users/user/sessions/{self.name}",
        }.get(self.report["source"])
        return where and httpx.get(self.url + where, trust_env=False).raise_for_status().json()

    def assert_unchanged(self):
        assert self._read_from_server() == self.on_server
        assert reported("replay", self.name)["transcript"] == self.report["transcript"]


@pytest.fixture
def origin(served):
    made = Origin(served)
    yield made
    made.assert_unchanged()


def endings(report):
    return [text for text in texts(report["transcript"], "assistant") if "turn" in text]


def test_an_edit_of_your_message_keeps_earlier_turns_and_drops_later_ones(origin):
    second = origin.fork("--edit", f"{origin.id_of('user', 1)}=go on", "--as", "second")
    assert second["thread"] == "second"
    assert texts(second["transcript"], "user") == ["go", "go on"]
    assert endings(second) == ["Finished turn 1.", "Finished turn 2."]
    sent = [each["id"] for each in second["transcript"] if each["role"] == "user"]
    assert second["fork"]["edited"] == sent[1:]
    assert second["fork"]["origin"] == origin.name
    assert second["fork"]["reused_calls"] >= 3

    third = reported(*origin.attach, "--thread", "second", "go once more")
    assert texts(third["transcript"], "user") == ["go", "go on", "go once more"]
    assert endings(third) == ["Finished turn 1.", "Finished turn 2.", "Finished turn 3."]

    first = origin.fork("--edit", f"{origin.id_of('user', 0)}=go and publish", status=3)
    assert texts(first["transcript"], "user") == ["go and publish"]
    assert first["pending"][0]["args"] == {"title": "Tides"}


@DELEGATING
def test_an_edited_result_goes_to_the_model_and_its_tool_does_not_run(origin):
    fork = origin.fork("--edit", f"{origin.id_of('tool', 0)}=No tides today.")
    (result,) = texts(fork["transcript"], "tool")
    assert "No tides today." in result
    assert texts(fork["transcript"], "user") == ["go"]
    assert endings(fork) == ["Finished turn 1."]

    again = reported("fork", fork["thread"], "--redo", fork["transcript"][-1]["id"])
    assert texts(again["transcript"]) == texts(fork["transcript"])


def test_an_edited_reply_stands_in_the_history_of_the_next_turn(origin):
    fork = origin.fork("--edit", f"{origin.id_of_text('Finished turn 1.')}=That was one turn.")
    assert endings(fork) == ["That was one turn."]
    assert len(fork["fork"]["edited"]) == 1
    later = reported(*origin.attach, "--thread", fork["thread"], "go more")
    assert endings(later) == ["That was one turn.", "Finished turn 2."]


@DELEGATING
def test_a_reply_that_is_redone_is_made_anew(origin):
    last = origin.id_of("assistant", -1)
    fork = origin.fork("--redo", last)
    assert texts(fork["transcript"]) == texts(origin.report["transcript"])
    assert fork["transcript"][-1]["id"] not in [last, *fork["fork"]["reused"]]


def test_a_refusal_says_why_and_leaves_no_thread(origin):
    user = origin.id_of("user", 0)
    refusals = {
        "exactly one --edit or --redo": [],
        "no message with the id": ["--redo", "nothing"],
        "cannot be redone": ["--redo", user],
        "cannot be left empty": ["--edit", f"{user}= "],
    }
    if origin.report["source"] == "ag-ui":
        refusals["cannot run a tool again"] = ["--redo", origin.id_of("tool", 0)]
    if origin.report["source"] == "adk":
        refusals["follows another agent's"] = ["--redo", origin.id_of("assistant", -1)]
    else:
        of_child = origin.report["children"][0]["messages"][-1]["id"]
        refusals["It is a child's"] = ["--redo", of_child]
    for why, flags in refusals.items():
        done = cockpit("fork", origin.name, *flags, "--as", "refused")
        assert done.returncode == 2
        assert why in done.stderr
    assert "refused" not in cockpit("threads").stdout


@pytest.mark.parametrize("served", ["langgraph", "langgraph_js"], indirect=True)
def test_langgraph_runs_a_delegate_again_when_its_result_is_redone(origin):
    fork = origin.fork("--redo", origin.id_of("tool", 1))
    assert texts(fork["transcript"]) == texts(origin.report["transcript"])
    assert [each["status"] for each in fork["children"]] == ["complete", "complete"]


def test_adk_goes_on_from_an_edited_result_in_a_session_that_had_an_approval(adk):
    attach = "attach", adk.url, "--agent", "lead"
    name = reported(*attach, "go and publish", status=3)["thread"]
    done = reported(*attach, "--thread", name, "--approve", "all")
    results = [each for each in child(done, "publisher")["messages"] if each["role"] == "tool"]

    fork = reported("fork", name, "--edit", f"{results[-1]['id']}=refused")
    assert texts(child(fork, "publisher")["messages"])[-1] == "CHILD the tool said: refused"

    reply = child(done, "publisher")["messages"][-1]["id"]
    redone = reported("fork", name, "--redo", reply)
    assert texts(child(redone, "publisher")["messages"])[-1].endswith("published Tides")

    later = reported(*attach, "--thread", name, "go again")
    second = [each for each in later["transcript"] if each["role"] == "user"][-1]
    edited = reported("fork", name, "--edit", f"{second['id']}=go on")
    assert endings(edited) == ["Finished turn 1.", "Finished turn 2."]
