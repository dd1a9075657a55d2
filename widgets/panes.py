"""The panes, and what keeps them in step: one view, one selection and one filter."""

from dataclasses import dataclass

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.widget import Widget

from agent_cockpit.core.analysis.filters import next_filter
from agent_cockpit.core.view.changes import Changes
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.core.view.streams import Child, Stream, TreeNode
from agent_cockpit.core.view.transcript import Entry
from agent_cockpit.widgets.base.messages import NodeOpened, NodeSelected
from agent_cockpit.widgets.children.branch_tree import BranchTree
from agent_cockpit.widgets.children.child_streams import ChildStreams
from agent_cockpit.widgets.children.timeline import Timeline
from agent_cockpit.widgets.drawing import look
from agent_cockpit.widgets.transcript.reader import Reader


@dataclass(frozen=True, slots=True)
class Subject:
    """What the user is pointing at: a stream, and perhaps one message in it."""

    stream: Stream
    entry: Entry | None = None


class Panes(Horizontal):
    """Panes lays out the reader beside the lists of children, or the timeline in their place."""

    def __init__(self, view: RunView) -> None:
        super().__init__()
        self.view = view
        self.reader = Reader(view)
        self.sidebar = ChildStreams(view, "children")
        self.branches = BranchTree(view, "branches")
        self.branches.border_title = "Branches"
        self.timeline = Timeline(view, "timeline")
        self.timeline.display = False
        self._side = Vertical(self.sidebar, self.branches, id="side")
        self._lists = (self.sidebar, self.branches, self.timeline)
        self._opened_from: Widget = self.sidebar
        """Where the focus returns when the open child is closed."""
        self._set_filter("all")

    def compose(self) -> ComposeResult:
        yield self.reader
        yield self._side
        yield self.timeline

    @property
    def selected_child(self) -> Child | None:
        node = self.sidebar.selected
        return node.child if node else None

    @property
    def subject(self) -> Subject:
        if self.screen.focused in self._lists and self.selected_child:
            return Subject(self.selected_child)
        pane = self.reader.transcript
        return Subject(pane.stream, pane.current)

    @property
    def can_go_back(self) -> bool:
        return (
            self.screen.maximized is not None
            or self.timeline.display
            or self.reader.child is not None
            or self.reader.shows_parent_state
            or self.sidebar.filter != "all"
        )

    def switch_to(self, view: RunView) -> None:
        """Show another fold of the same thread, with the same child selected and open."""
        selected = _same_child_in(view, self.selected_child)
        opened = _same_child_in(view, self.reader.child)
        reader_had_focus = self.reader.has_focus_within
        self.view = view
        self.reader.switch_to(view, opened)
        if reader_had_focus:
            self.reader.transcript.focus()
        for pane in self._lists:
            pane.view = view
            pane.selected = selected.node if selected else None
            pane.relist_soon()

    def take_in(self, changes: Changes, now: float, root_name: str) -> None:
        self.branches.root_name = root_name
        self.timeline.root_name = root_name
        if self.reader.child in changes.removed:
            self._close_child()
        if self.selected_child in changes.removed:
            for pane in self._lists:
                pane.selected = None
        self.reader.take_in(changes)
        for pane in self._lists:
            pane.take_in(changes, now)
        if self.sidebar.selected is None and self.view.children.all:
            self.select(self.view.children.all[0].node)

    def select(self, node: TreeNode) -> None:
        for pane in self._lists:
            pane.select(node)

    def on_node_selected(self, message: NodeSelected) -> None:
        self.select(message.node)

    def on_node_opened(self, message: NodeOpened) -> None:
        # A group says nothing itself, so it opens the stream in which it began.
        owners = [node.child for node in message.node.path() if node.child]
        self.open(owners[-1] if owners else self.view.parent)
        self.select(message.node)

    def open(self, stream: Stream, entry: Entry | None = None, text: str = "") -> None:
        """Show a stream's transcript, at a message if one is given."""
        focused = self.screen.focused
        if focused and focused in (*self._lists, self.reader.parent_pane):
            self._opened_from = focused
        self.screen.minimize()
        self._show_timeline(False)
        if isinstance(stream, Child):
            self.reader.open(stream)
            self.select(stream.node)
        else:
            self.reader.open(None)
        self.reader.transcript.focus()
        if entry:
            self.call_after_refresh(self.reader.transcript.reveal, entry, text)

    def open_state(self, stream: Stream, key: str) -> None:
        """Show a stream's state, at this key."""
        self.open(stream)
        if not isinstance(stream, Child):
            self.reader.toggle_parent_state()
        self.call_after_refresh(self.reader.state_pane.reveal, key)

    def follow_parent(self) -> None:
        """Show the end of the parent's transcript, and leave the focus where it is."""
        self.reader.open(None)
        self.reader.parent_pane.action_follow()

    def focus_children(self) -> None:
        if self.timeline.display:
            self.timeline.focus()
        else:
            self.sidebar.focus()

    def go_back(self) -> None:
        if self.screen.maximized:
            self.screen.minimize()
        elif self.timeline.display:
            self.toggle_timeline()
        elif self.reader.child:
            self._close_child()
        elif self.reader.shows_parent_state:
            self.reader.toggle_parent_state()
        else:
            self._set_filter("all")

    def toggle_maximised(self) -> None:
        if self.screen.maximized:
            self.screen.minimize()
        elif self.screen.focused:
            self.screen.maximize(self.screen.focused, container=False)

    def toggle_timeline(self) -> None:
        self.screen.minimize()
        self._show_timeline(not self.timeline.display)
        self.focus_children()

    def toggle_parent_state(self) -> None:
        if self.timeline.display or self.screen.maximized:
            self.open(self.view.parent)
        self.reader.toggle_parent_state()

    def cycle_filter(self) -> None:
        children = self.view.children.all
        self._set_filter(next_filter(self.sidebar.filter, children, self.sidebar.now))
        passing = [child for child in children if self.sidebar.passes(child)]
        if passing and self.selected_child not in passing:
            self.select(passing[0].node)

    def _close_child(self) -> None:
        self.reader.open(None)
        self._show_timeline(self._opened_from is self.timeline)
        self._opened_from.focus()

    def _show_timeline(self, shown: bool) -> None:
        self.timeline.display = shown
        self.reader.display = not shown
        self._side.display = not shown

    def _set_filter(self, name: str) -> None:
        note = "" if name == "all" else f" — only {name}"
        titles = {self.sidebar: "Child streams", self.timeline: "Timeline"}
        for pane, title in titles.items():
            pane.filter = name
            pane.border_title = Text.assemble(title, (note, look.WARNING))
            pane.relist_soon()


def _same_child_in(view: RunView, child: Child | None) -> Child | None:
    if child is None:
        return None
    return view.children.find(child.node.branch)
