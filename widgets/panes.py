"""The panes, and what keeps them in step: one view, one selection and one filter."""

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


class Panes(Horizontal):
    def __init__(self, view: RunView) -> None:
        super().__init__()
        self.view = view
        self.reader = Reader(view)
        self.sidebar = ChildStreams(view, "children")
        self.branches = BranchTree(view, "branches")
        self.timeline = Timeline(view, "timeline")
        self.timeline.display, self.branches.border_title = False, "Branches"
        self._side = Vertical(self.sidebar, self.branches, id="side")
        self._lists = self.sidebar, self.branches, self.timeline
        self._opened_from: Widget = self.sidebar
        self._set_filter("all")

    def compose(self) -> ComposeResult:
        yield from (self.reader, self._side, self.timeline)

    @property
    def selected_child(self) -> Child | None:
        return self.sidebar.selected.child if self.sidebar.selected else None

    @property
    def subject(self) -> tuple[Stream, Entry | None]:
        """What the user is pointing at: a message in a transcript, or else a child."""
        pane = self.reader.transcript
        if self.screen.focused in self._lists and self.selected_child:
            return self.selected_child, None
        return pane.stream, pane.current

    @property
    def can_go_back(self) -> bool:
        is_filtered = self.sidebar.filter != "all"
        opened = self.reader.child or self.reader.shows_parent_state or self.timeline.display
        return bool(opened or is_filtered or self.screen.maximized)

    def switch_to(self, view: RunView) -> None:
        """Show another fold of the same thread, with the same child selected and open."""

        def twin(child: Child | None) -> Child | None:
            return child and view.children.find(child.node.branch)

        self.view, selected = view, twin(self.selected_child)
        had_focus = self.reader.has_focus_within
        self.reader.switch_to(view, twin(self.reader.child))
        if had_focus:
            self.reader.transcript.focus()
        for each in self._lists:
            each.view, each.selected = view, selected.node if selected else None
            each.relist_soon()

    def take_in(self, changes: Changes, now: float, root_name: str) -> None:
        self.branches.root_name = self.timeline.root_name = root_name
        if self.reader.child in changes.removed:
            self._close_child()
        if self.selected_child in changes.removed:
            self.sidebar.selected = self.branches.selected = self.timeline.selected = None
        self.reader.take_in(changes)
        for each in self._lists:
            each.take_in(changes, now)
        if self.sidebar.selected is None and self.view.children.all:
            self.select(self.view.children.all[0].node)

    def select(self, node: TreeNode) -> None:
        for each in self._lists:
            each.select(node)

    def on_node_selected(self, message: NodeSelected) -> None:
        self.select(message.node)

    def on_node_opened(self, message: NodeOpened) -> None:
        # A group says nothing itself, so it opens the stream in which it began.
        owners = [each.child for each in message.node.path() if each.child]
        self.open(owners[-1] if owners else self.view.parent)
        self.select(message.node)

    def open(self, stream: Stream, entry: Entry | None = None, text: str = "") -> None:
        """Show a stream's transcript, at a message if one is given."""
        child, focused = stream if isinstance(stream, Child) else None, self.screen.focused
        if focused and focused in (*self._lists, self.reader.parent_pane):
            self._opened_from = focused
        self.screen.minimize()
        self._show_timeline(False)
        self.reader.open(child)
        if child:
            self.select(child.node)
        self.reader.transcript.focus()
        if entry:
            self.call_after_refresh(self.reader.transcript.reveal, entry, text)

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

    def toggle_timeline(self) -> None:
        self.screen.minimize()
        self._show_timeline(not self.timeline.display)
        (self.timeline if self.timeline.display else self.sidebar).focus()

    def toggle_parent_state(self) -> None:
        if self.timeline.display or self.screen.maximized:
            self.open(self.view.parent)
        self.reader.toggle_parent_state()

    def cycle_filter(self) -> None:
        self._set_filter(next_filter(self.sidebar.filter, self.view.children.all, self.sidebar.now))
        passing = [child for child in self.view.children.all if self.sidebar.passes(child)]
        if passing and self.selected_child not in passing:
            self.select(passing[0].node)

    def _close_child(self) -> None:
        self.reader.open(None)
        self._show_timeline(self._opened_from is self.timeline)
        self._opened_from.focus()

    def _show_timeline(self, shown: bool) -> None:
        self.timeline.display = shown
        self.reader.display = self._side.display = not shown

    def _set_filter(self, name: str) -> None:
        for pane, title in ((self.sidebar, "Child streams"), (self.timeline, "Timeline")):
            only = f" — only {name}" * (name != "all")
            pane.filter, pane.border_title = name, Text.assemble(title, (only, look.WARNING))
            pane.relist_soon()
