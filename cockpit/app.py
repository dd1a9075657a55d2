"""The terminal app: it wires the panes to a driver."""

import time
from collections.abc import Callable
from functools import partial
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.timer import Timer
from textual.widget import Widget
from textual.widgets import Footer, Input

from agent_cockpit.addressing import AddressSuggester, addressee
from agent_cockpit.answer import AnswerScreen
from agent_cockpit.confirm import ConfirmScreen
from agent_cockpit.core.address import address_of, is_retained
from agent_cockpit.core.branch import ROOT, Branch
from agent_cockpit.core.driver import Ability, Answer, Driver, Opening, Recording
from agent_cockpit.core.errors import CockpitError
from agent_cockpit.core.events import Event
from agent_cockpit.core.text import clean
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.core.view.streams import Child
from agent_cockpit.help import HelpScreen
from agent_cockpit.themed import ThemedApp
from agent_cockpit.widgets import look
from agent_cockpit.widgets.branch_tree import BranchTree
from agent_cockpit.widgets.child_streams import ChildStreams
from agent_cockpit.widgets.messages import NodeOpened, NodeSelected
from agent_cockpit.widgets.prompt import Prompt
from agent_cockpit.widgets.reader import Reader
from agent_cockpit.widgets.status_bar import StatusBar

FRAME_SECONDS = 1 / 20
_INVITATION = "Message, or @ to speak to one agent"


class CockpitApp(ThemedApp[None]):
    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("a,f3", "answer('offered')", "answer"),
        Binding("a,f3", "answer", "answer", show=False),
        Binding("c,f5", "resume('offered')", "resume"),
        Binding("c,f5", "resume", "resume", show=False),
        Binding("x", "stop_child", "stop child", show=False),
        Binding("r", "retry_child", "retry child", show=False),
        Binding("d", "delete_child", "delete agent", show=False),
        Binding("escape", "go_back", "back"),
        Binding("s,f2", "parent_state", "parent state"),
        Binding("i", "type", "message", show=False),
        Binding("ctrl+c", "stop", "stop", priority=True),
        Binding("ctrl+c", "quit", "quit", priority=True, show=False),
        Binding("question_mark,f1", "help", "help"),
        Binding("q", "quit", "quit", show=False),
        Binding("ctrl+q", "quit", "quit", priority=True),
    ]

    def __init__(
        self,
        driver: Driver,
        view: RunView,
        opening: Opening | None = None,
        *,
        invitation: str | None = None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        super().__init__()
        self.run_driver, self.view = driver, view
        self.failure: CockpitError | None = None
        """What closed the app early, for the command to report."""
        self._opening, self._invitation, self._clock = opening, invitation, clock
        self._frame: Timer | None = None
        self._phase = (False, False)
        self._opened_from: Widget | None = None
        self.status_bar = StatusBar(view, driver.about)
        self.reader = Reader(view)
        self.sidebar = ChildStreams(view, "children")
        self.branches = BranchTree(view, "branches")
        self.prompt = Prompt()
        self.prompt.suggester = AddressSuggester(view)
        self.sidebar.border_title, self.branches.border_title = "Child streams", "Branches"

    def compose(self) -> ComposeResult:
        yield self.status_bar
        with Horizontal(id="panes"):
            yield self.reader
            with Vertical(id="side"):
                yield self.sidebar
                yield self.branches
        yield self.prompt
        yield Footer()

    def on_mount(self) -> None:
        self.sidebar.focus()
        self.run_worker(self._start())

    async def _start(self) -> None:
        try:
            self._offer_prompt()
            await self.run_driver.open(self._take_event, attended=True)
            self.paint()
            self.refresh_bindings()
            if self._opening:
                await self._opening()
            elif not self.prompt.disabled:
                self.prompt.focus()
        except CockpitError as error:
            self.failure = error
            self.exit()
        self.refresh_bindings()

    def _offer_prompt(self) -> None:
        self.prompt.disabled = isinstance(self.run_driver, Recording)
        refusal = self.prompt.disabled and self.run_driver.refusal("send")
        self.prompt.placeholder = refusal or self._invitation or _INVITATION

    async def _carry_out(self, command: Opening, typed: str = "") -> None:
        try:
            await command()
        except CockpitError as error:
            if not self.prompt.value:
                self.prompt.insert_text_at_cursor(typed)
            self._warn(str(error))
        self.refresh_bindings()

    def _take_event(self, event: Event) -> None:
        """Fold at once and draw later, so that a burst of events costs one frame."""
        self.view.apply(event)
        self._ask_for_frame()

    def _ask_for_frame(self, delay: float = FRAME_SECONDS) -> None:
        if self._frame is None and self.is_running:
            self._frame = self.set_timer(delay, self._draw_frame)

    def _draw_frame(self) -> None:
        self._frame = None
        self.paint()
        # Spinners and clocks move only during a run, so an idle app has no timer.
        if self.view.running:
            self._ask_for_frame(look.SPINNER_SECONDS)

    def paint(self) -> None:
        changes, now = self.view.changes.take(), self._clock()
        about = self.status_bar.about = self.run_driver.about
        self.branches.root_name = about.root
        self.status_bar.refresh()
        if self._phase != (phase := (self.view.running, bool(self.view.pending))):
            self._phase = phase
            controllable = (
                self.view.running and about.source == "cockpit" and not self.prompt.disabled
            )
            self.sidebar.border_subtitle = "x stop · r retry" if controllable else ""
            self.refresh_bindings()
        if self.reader.child in changes.removed:
            self.action_go_back()
        if self._selected_child in changes.removed:
            self.sidebar.selected = self.branches.selected = None
        self.reader.take_in(changes)
        self.sidebar.take_in(changes, now)
        self.branches.take_in(changes, now)
        if self.sidebar.selected is None and self.view.children.all:
            self.on_node_selected(NodeSelected(self.view.children.all[0].node))

    def on_node_selected(self, message: NodeSelected) -> None:
        self.sidebar.select(message.node)
        self.branches.select(message.node)

    def on_node_opened(self, message: NodeOpened) -> None:
        node = message.node
        self.on_node_selected(NodeSelected(node))
        # A group says nothing itself, so it opens the stream in which it began.
        owners = [each.child for each in node.path() if each.child]
        self.reader.open(owners[-1] if owners else None)
        if self.reader.child:
            if self.focused is not self.reader.child_pane:
                self._opened_from = self.focused
            self.reader.child_pane.focus()
        self.refresh_bindings()

    def on_input_submitted(self, message: Input.Submitted) -> None:
        """Start a turn or, during one, speak to the root or a child. What is refused is kept."""
        if message.input is not self.prompt or not message.value.strip():
            return
        try:
            branch, text = addressee(message.value, self.view, self._selected_child)
        except CockpitError as error:
            self._warn(str(error))
            return
        steers = not is_retained(branch) and (branch or self.run_driver.refusal("steer") is None)
        if self._refused("steer" if steers else "send", branch):
            return
        self.prompt.clear()
        if steers:
            self.run_driver.steer(text, branch)
        else:
            self.run_worker(
                self._carry_out(partial(self.run_driver.send, text, branch), message.value)
            )
        if not branch:
            self.reader.open(None)
            self.reader.parent_pane.action_follow()
        elif is_retained(branch) and (child := self.view.children.find(branch)):
            self.on_node_selected(NodeSelected(child.node))
            self.reader.open(child)

    def action_go_back(self) -> None:
        if self.reader.child:
            self.reader.open(None)
            (self._opened_from or self.sidebar).focus()
        elif self.prompt.has_focus:
            self.sidebar.focus()
        else:
            self.action_parent_state()

    def action_parent_state(self) -> None:
        self.reader.toggle_parent_state()
        self.refresh_bindings()

    def action_type(self) -> None:
        if not (self.prompt.disabled and self._refused("send")):
            self.prompt.focus()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Which keys the footer offers. Hidden twins of `a` and `c` say why they cannot work."""
        if action == "stop":
            return self.view.running and self.run_driver.refusal("stop") is None
        if action == "go_back":
            return bool(
                self.reader.child or self.reader.shows_parent_state or self.prompt.has_focus
            )
        if parameters == ("offered",):
            if action == "answer":
                return bool(self.view.pending) and self.run_driver.refusal("answer") is None
            return self.run_driver.refusal("resume") is None
        return True

    def action_stop(self) -> None:
        self.run_driver.stop()

    def action_stop_child(self) -> None:
        if branch := self._controllable("stop"):
            self.run_driver.stop(branch)

    def action_retry_child(self) -> None:
        if branch := self._controllable("retry"):
            self.run_driver.retry(branch)

    def action_delete_child(self) -> None:
        def delete(confirmed: bool | None) -> None:
            if confirmed and branch:
                self.run_worker(self._carry_out(partial(self.run_driver.delete, branch)))

        if branch := self._controllable("delete"):
            what = f"Delete {address_of(branch)} and every agent below it"
            self.push_screen(ConfirmScreen(f"{what}, with their history and storage?"), delete)

    def action_resume(self, *_: str) -> None:
        if not self._refused("resume"):
            self.run_worker(self._carry_out(partial(self.run_driver.resume, {})))

    def action_answer(self, *_: str) -> None:
        if not self.view.pending:
            self._warn("Nothing is waiting for an answer.")
        elif not self._refused("answer"):
            questions = list(self.view.pending.values())
            questions.sort(key=lambda question: question.child is not self._selected_child)
            self.push_screen(AnswerScreen(questions), self._give_answer)

    def _give_answer(self, given: tuple[str, Answer] | None) -> None:
        try:
            if given:
                self.run_driver.answer(*given)
        except CockpitError as error:
            self._warn(str(error))

    def action_help(self) -> None:
        self.push_screen(HelpScreen())

    @property
    def _selected_child(self) -> Child | None:
        return self.sidebar.selected.child if self.sidebar.selected else None

    def _controllable(self, ability: Ability) -> Branch | None:
        if self._selected_child is None:
            self._warn("Select a child first.")
        elif not self._refused(ability, self._selected_child.node.branch):
            return self._selected_child.node.branch
        return None

    def _refused(self, ability: Ability, branch: Branch = ROOT) -> bool:
        if refusal := self.run_driver.refusal(ability, branch):
            self._warn(refusal)
        return refusal is not None

    def _warn(self, warning: str) -> None:
        self.notify(clean(warning), severity="warning", markup=False)
