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
from agent_cockpit.widgets.base.nameplates import Nameplates
from agent_cockpit.widgets.children.branch_tree import BranchTree
from agent_cockpit.widgets.children.child_streams import ChildStreams
from agent_cockpit.widgets.children.timeline import Timeline
from agent_cockpit.widgets.children.wall import Wall
from agent_cockpit.widgets.details import Details
from agent_cockpit.widgets.drawing import look
from agent_cockpit.widgets.room import Needs, Room, share_room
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
        self.names = Nameplates(view)
        self.reader = Reader(self.names)
        self.wall = Wall(self.names, "wall")
        self.wants_wall = True
        self.sidebar = ChildStreams(self.names, "children")
        self.branches = BranchTree(self.names, "branches")
        self.branches.border_title = "Branches"
        self.timeline = Timeline(self.names, "timeline")
        self.timeline.display = False
        self.details = Details(self.names)
        self._main = Vertical(self.reader, self.wall, id="main")
        self._side = Vertical(self.sidebar, self.branches, id="side")
        self._lists = (self.sidebar, self.branches, self.timeline, self.details.timeline)
        self._now = 0.0
        self._owes_sidebar_focus = False
        """The sidebar had the focus when it gave up its room."""
        self._opened_from: Widget = self.sidebar
        """Where the focus returns when the open child is closed."""
        self._set_filter("all")

    def compose(self) -> ComposeResult:
        yield self._main
        yield self._side
        yield self.details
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
        self.names = Nameplates(view)
        self.reader.switch_to(self.names, opened)
        self.wall.switch_to(self.names)
        self.details.switch_to(self.names)
        if reader_had_focus:
            self.reader.transcript.focus()
        for pane in self._lists:
            pane.names = self.names
            pane.selected = selected.node if selected else None
            pane.relist_soon()

    def take_in(self, changes: Changes, now: float, root_name: str) -> None:
        self._now = now
        self.names.take_in(changes)
        self.details.timeline.root_name = root_name
        self.branches.root_name = root_name
        self.timeline.root_name = root_name
        if self.reader.child in changes.removed:
            self._close_child()
        if self.selected_child in changes.removed:
            for pane in self._lists:
                pane.selected = None
        self.reader.take_in(changes)
        self.wall.take_in(changes)
        self._share_room()
        for pane in self._lists:
            pane.take_in(changes, now)
        if self.sidebar.selected is None and self.view.children.all:
            # Without scrolling, as the lists may not have been given their heights yet.
            for pane in self._lists:
                pane.selected = self.view.children.all[0].node
                pane.refresh()
        self._follow_selection(changes)

    def select(self, node: TreeNode) -> None:
        for pane in self._lists:
            pane.select(node)

    def on_node_selected(self, message: NodeSelected) -> None:
        self.select(message.node)
        if self._side.display and self.screen.focused not in self._lists:
            self.sidebar.focus()  # A tile was clicked, and `enter` should now open it.
        self._follow_selection(Changes())

    def on_marked(self) -> None:
        self._follow_selection(Changes())

    def on_descendant_focus(self) -> None:
        self._follow_selection(Changes())

    def on_resize(self) -> None:
        self.call_after_refresh(self._share_room)

    def toggle_pin(self) -> None:
        if self.selected_child:
            self.wall.seating.toggle_pin(self.selected_child)

    def _follow_selection(self, changes: Changes) -> None:
        self.wall.selected = self.selected_child
        self.wall.redraw(self._now)
        if self.details.display:
            subject = self.subject
            self.details.follow(subject.stream, subject.entry, changes)

    def _share_room(self) -> None:
        if not self.size or self.timeline.display or self.screen.maximized:
            return
        reader = self.reader
        shows_transcript_alone = reader.child is None and not reader.shows_parent_state
        has_tiles = self.wants_wall and shows_transcript_alone and len(self.wall.seating) > 0
        room = share_room(
            Needs(
                size=self.size,
                transcript_lines=reader.parent_pane.content_height,
                has_tiles=has_tiles,
                parent_waits=self._parent_waits,
                has_children=bool(self.view.children.all),
                tree_says_more=self.branches.says_more_than_a_list,
            )
        )
        _show(self.wall, room.wall_height > 0)
        _show(self.details, room.shows_details)
        if room.wall_height and room.wall_height != self.wall.outer_size.height:
            self.wall.styles.height = room.wall_height
        self._show_side(room)

    @property
    def _parent_waits(self) -> bool:
        parent = self.view.parent
        return bool(parent.running_children) and not parent.transcript.streaming

    def _show_side(self, room: Room) -> None:
        focused = self.screen.focused
        if room.shows_sidebar and self._owes_sidebar_focus:
            self._owes_sidebar_focus = False
            if focused is self.reader.transcript:
                self.call_after_refresh(self.sidebar.focus)
        elif not room.shows_sidebar and focused is self.sidebar:
            self._owes_sidebar_focus = True
            self.reader.transcript.focus()
        if not room.shows_tree and focused is self.branches:
            self.reader.transcript.focus()
        _show(self.sidebar, room.shows_sidebar)
        _show(self.branches, room.shows_tree)
        _show(self._side, room.shows_sidebar or room.shows_tree)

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
        elif self.sidebar.display:
            self.sidebar.focus()
        else:
            self.reader.transcript.focus()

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
        self._main.display = not shown
        self.details.display = False
        self._side.display = not shown

    def _set_filter(self, name: str) -> None:
        note = "" if name == "all" else f" — only {name}"
        titles = {self.sidebar: "Child streams", self.timeline: "Timeline"}
        for pane, title in titles.items():
            pane.filter = name
            pane.border_title = Text.assemble(title, (note, look.WARNING))
            pane.relist_soon()


def _show(pane: Widget, shown: bool) -> None:
    """To set it, even to what it is, lays the screen out again."""
    if pane.display != shown:
        pane.display = shown


def _same_child_in(view: RunView, child: Child | None) -> Child | None:
    if child is None:
        return None
    return view.children.find(child.node.branch)
