"""A run in which every command would be carried out, so that only the app can hold one back."""

from agent_cockpit.app.app import CockpitApp
from agent_cockpit.core import events as ev
from agent_cockpit.core.branch import ROOT, Segment
from agent_cockpit.core.driver import About
from agent_cockpit.core.store.fork import Fork
from agent_cockpit.core.view.run_view import RunView
from tests.scenes import Replay
from tests.support import says, subgraph

CHAT = (Segment("retained", "chat", "trip"),)
SCOUT = subgraph("scout")


class WillingDriver:
    """Refuses nothing and does nothing, but notes each command."""

    about = About("cockpit", "willing", "lead")

    def __init__(self):
        self.commands = []
        self.answers = []
        self.asked = 0

    def refusal(self, ability, branch=ROOT):
        return None

    async def open(self, sink, *, attended=False):
        self.emit = sink
        sink(ev.RunStarted())
        sink(says("Clean up", role="user"))
        sink(ev.Delta(branch=CHAT, message_id="chat", text="Looking at the tides"))
        sink(ev.Delta(branch=SCOUT, message_id="scout", text="Looking at the moon"))
        sink(ev.ChildEnded(branch=subgraph("broken"), ending="failed", result="No tables"))

    def ask(self, kind):
        self.asked += 1
        args = {"command": "rm -r build"} if kind == "approval" else None
        self.emit(
            ev.Asked(question_id=f"q{self.asked}", question="Run shell?", kind=kind, args=args)
        )

    async def send(self, text, to=ROOT, *, create=False):
        self.commands.append("send")

    def steer(self, text, branch=ROOT):
        self.commands.append("steer")

    async def resume(self, answers):
        self.commands.append("resume")

    def answer(self, question_id, answer):
        self.commands.append("answer")
        self.answers.append(answer)

    def stop(self, branch=ROOT):
        self.commands.append("stop")

    def leave(self):
        self.commands.append("leave")

    def retry(self, branch):
        self.commands.append("retry")

    async def delete(self, branch):
        self.commands.append("delete")

    async def close(self):
        pass


class WillingForks:
    """Notes each fork among the driver's commands."""

    def __init__(self, driver):
        self._driver = driver

    async def open(self, change, turns=None):
        self._driver.commands.append("fork")
        return Fork(self._driver, None)


class Willing(Replay):
    """The app on that run, with the list of children focused and a retained agent selected."""

    def __init__(self, *questions):
        async def ask():
            for kind in questions:
                self.driver.ask(kind)

        self.driver = WillingDriver()
        forks = WillingForks(self.driver)
        self.app = CockpitApp(self.driver, RunView(), ask, clock=lambda: 0, forks=forks)
