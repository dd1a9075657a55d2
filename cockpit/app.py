"""The terminal app: it wires the panes to a driver."""

import time
from collections.abc import Callable
from typing import ClassVar

from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.timer import Timer
from textual.widget import Widget
from textual.widgets import Footer, Input

from agent_cockpit.core.driver import Ability, Driver
from agent_cockpit.core.errors import CockpitError
from agent_cockpit.core.events import Event
from agent_cockpit.core.text import clean
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.help import HelpScreen
from agent_cockpit.widgets import look
from agent_cockpit.widgets.branch_tree import BranchTree
from agent_cockpit.widgets.child_streams import ChildStreams
from agent_cockpit.widgets.messages import NodeOpened, NodeSelected
from agent_cockpit.widgets.prompt import Prompt
from agent_cockpit.widgets.reader import Reader
from agent_cockpit.widgets.status_bar import StatusBar

FRAME_SECONDS = 1 / 20


class CockpitApp(App[None]):
    TITLE = "cockpit"
    CSS_PATH = "app.tcss"
    AUTO_FOCUS = None
    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [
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
        first_message: str | None = None,
        *,
        invitation: str = "Send a message",
        clock: Callable[[], float] = time.time,
    ) -> None:
        super().__init__()
        self.run_driver, self.view = driver, view
        self.failure: CockpitError | None = None
        """What closed the app early, for the command to report."""
        self._first_message, self._invitation, self._clock = first_message, invitation, clock
        self._frame: Timer | None = None
        self._was_running = False
        self._opened_from: Widget | None = None
        self.register_theme(look.THEME)
        self.theme, self.animation_level = look.THEME.name, "none"
        self.status_bar = StatusBar(view, driver.about)
        self.reader = Reader(view)
        self.sidebar = ChildStreams(view, "children")
        self.branches = BranchTree(view, "branches")
        self.prompt = Prompt()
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
            await self.run_driver.open(self._take_event)
        except CockpitError as error:
            self.failure = error
            self.exit()
            return
        refusal = self.run_driver.refusal("send")
        self.prompt.placeholder, self.prompt.disabled = refusal or self._invitation, bool(refusal)
        self.paint()
        if self._first_message:
            await self.run_driver.send(self._first_message)
        elif not refusal:
            self.prompt.focus()

    def _take_event(self, event: Event) -> None:
        """Fold at once and draw later, so that a burst of events costs one frame."""
        self.view.apply(event)
        self._ask_for_frame()

    def _ask_for_frame(self) -> None:
        if self._frame is None and self.is_running:
            self._frame = self.set_timer(FRAME_SECONDS, self._draw_frame)

    def _draw_frame(self) -> None:
        self._frame = None
        self.paint()
        # Spinners and clocks move only during a run, so an idle app has no timer.
        if self.view.running:
            self._ask_for_frame()

    def paint(self) -> None:
        changes, now = self.view.changes.take(), self._clock()
        about = self.status_bar.about = self.run_driver.about
        self.branches.root_name = about.root
        self.status_bar.refresh()
        if self._was_running != self.view.running:
            self._was_running = self.view.running
            self.refresh_bindings()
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
        if message.value.strip() and not self._refused("send"):
            self.prompt.clear()
            self.reader.open(None)
            self.reader.parent_pane.action_follow()
            self.run_worker(self.run_driver.send(message.value))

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
        if action == "stop":
            return self.view.running and self.run_driver.refusal("stop") is None
        if action == "go_back":
            return bool(
                self.reader.child or self.reader.shows_parent_state or self.prompt.has_focus
            )
        return True

    def action_stop(self) -> None:
        self.run_driver.stop()

    def action_help(self) -> None:
        self.push_screen(HelpScreen())

    def _refused(self, ability: Ability) -> bool:
        if refusal := self.run_driver.refusal(ability):
            self.notify(clean(refusal), severity="warning", markup=False)
        return refusal is not None
