"""Hand-built runs for the rules. Each is also read after every event, which must find the same."""

from itertools import count

from agent_cockpit.core import events as ev
from agent_cockpit.core.analysis.findings.review import Review, findings_of
from agent_cockpit.core.branch import Segment
from agent_cockpit.core.messages import Message, ToolCall
from agent_cockpit.core.sources.decoding.requests import RequestLog
from agent_cockpit.core.view.run_view import RunView


def arm(name, id=""):
    return (Segment("group", "team"), Segment("branch", name, id))


class Scene:
    """A Scene collects the events of a thread. Its first run has started."""

    def __init__(self):
        self.events = [ev.RunStarted()]
        self._numbers = count(1)
        self._requests = RequestLog()

    def add(self, *events):
        self.events.extend(events)

    def new_id(self):
        return f"id{next(self._numbers)}"

    def says(self, author, text="", branch=(), node=None, role="assistant", id=None, **fields):
        message = Message(id or self.new_id(), role, author, text, **fields)
        self.add(ev.MessageDone(branch=branch, author=author, node=node, message=message))
        return message

    def user(self, text="Hello."):
        return self.says("user", text, role="user")

    def request_of(self, tool, **args):
        return ToolCall(self.new_id(), tool, args)

    def calls(self, author, tool, result="ok", branch=(), text="", failed=False, **args):
        """With `result=None` it gets none."""
        call = self.request_of(tool, **args)
        self.says(author, text, branch, tool_calls=(call,))
        if result is not None:
            self.answer(call, result, branch, failed)
        return call

    def answer(self, call, text="ok", branch=(), failed=False):
        return self.says(None, text, branch, role="tool", tool_call_id=call.id, failed=failed)

    def hands_over(self, giver, target, text="", branch=(), **args):
        call = self.calls(giver, f"transfer_to_{target}", branch=branch, text=text, **args)
        self.add(
            ev.Directed(
                branch=branch, author=giver, action="transfer", target=target, call_id=call.id
            )
        )

    def sends(self, author, messages=(), instruction="Help.", branch=(), tools=()):
        """Returns the id for the reply."""
        id = self.new_id()
        origin = {"branch": branch, "author": author}
        self.add(self._requests.called(origin, id, messages, instruction=instruction, tools=tools))
        return id

    def writes(self, author, branch=(), **values):
        self.add(ev.StateUpdated(author=author, writer=branch, values=values))

    def starts(self, node, superstep, branch=()):
        id = self.new_id()
        self.add(ev.VisitStarted(branch=branch, visit_id=id, name=node, superstep=superstep))
        return id

    def node(self, name, superstep, **wrote):
        self.add(ev.VisitEnded(visit_id=self.starts(name, superstep), wrote=wrote))

    def state(self, *messages, branch=(), **values):
        self.add(ev.StateSynced(branch=branch, values=values, messages=messages))

    def child_ends(self, branch, ending="complete", result="Done."):
        self.add(ev.ChildEnded(branch=branch, ending=ending, result=result))

    def ends(self, outcome="success", error=None):
        self.add(ev.RunEnded(outcome=outcome, error=error))

    def next_run(self):
        self.ends()
        self.add(ev.RunStarted())

    def pauses_and_resumes(self):
        self.ends("interrupted")
        self.add(ev.RunStarted(resumed=True))

    def findings(self, ignored=()):
        view = RunView()
        review = Review(view, ignored)
        for event in self.events:
            view.apply(event)
            assert review.findings() == findings_of(view, ignored)
        return review.findings()

    def rules(self, ignored=()):
        return [finding.rule for finding in self.findings(ignored)]

    def only(self, rule):
        (finding,) = self.findings()
        assert finding.rule == rule
        return finding


def evidence(finding):
    return [f"{each.label}: {each.text}" for each in finding.evidence]
