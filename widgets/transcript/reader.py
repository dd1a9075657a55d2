"""The main area: the parent's transcript or one child's, with a state pane below it."""

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.widget import Widget

from agent_cockpit.core.analysis.wording import run_status, spending, status_words
from agent_cockpit.core.text.display import one_line
from agent_cockpit.core.view.changes import Changes
from agent_cockpit.core.view.streams import Child, TreeNode
from agent_cockpit.widgets.base.nameplates import Nameplates
from agent_cockpit.widgets.drawing import look
from agent_cockpit.widgets.transcript.pane import TranscriptPane
from agent_cockpit.widgets.transcript.state_pane import StatePane


class Reader(Vertical):
    """A Reader shows the transcript and state of one stream at a time, and titles them."""

    def __init__(self, names: Nameplates) -> None:
        super().__init__()
        view = names.view
        self.view = view
        self._names = names
        self.child: Child | None = None
        self.shows_parent_state = False
        self._titles: dict[Widget, Text] = {}
        # The parent has a pane of its own, so its place is kept while a child is open.
        self.parent_pane = TranscriptPane(view, "parent")
        self.child_pane = TranscriptPane(view, "child")
        self.state_pane = StatePane(view, "state")
        self.parent_pane.empty_text = "The conversation appears here, with its children beside it."
        self.child_pane.empty_text = (
            "This child has said nothing itself, or its source does not send what it says."
        )
        self.child_pane.display = False
        self.state_pane.display = False

    def compose(self) -> ComposeResult:
        yield self.parent_pane
        yield self.child_pane
        yield self.state_pane

    @property
    def transcript(self) -> TranscriptPane:
        return self.child_pane if self.child else self.parent_pane

    def open(self, child: Child | None) -> None:
        """Show a child's own transcript and state, or with None the parent's transcript."""
        self.child = child
        self.shows_parent_state = False
        self.parent_pane.display = child is None
        self.child_pane.display = child is not None
        if child:
            self.child_pane.show(child)
        else:
            self.call_after_refresh(self.parent_pane.relayout)
        self._show_state()

    def switch_to(self, names: Nameplates, child: Child | None) -> None:
        view = names.view
        self._names = names
        self.view = view
        self.parent_pane.view = view
        self.child_pane.view = view
        self.state_pane.view = view
        self.parent_pane.show(view.parent)
        shows_parent_state = self.shows_parent_state
        self.open(child)
        if shows_parent_state:
            self.toggle_parent_state()

    def toggle_parent_state(self) -> None:
        self.shows_parent_state = not self.shows_parent_state
        self._show_state()

    def take_in(self, changes: Changes) -> None:
        self.parent_pane.take_in(changes)
        if self.child:
            self.child_pane.take_in(changes)
        self.state_pane.take_in(changes)
        self._set_titles()

    def _show_state(self) -> None:
        stream = self.view.parent if self.shows_parent_state else self.child
        if stream is None and self.state_pane.has_focus:
            self.transcript.focus()
        self.state_pane.display = stream is not None
        self.state_pane.set_class(self.shows_parent_state, "-parent")
        if stream is not None:
            self.state_pane.show(stream)
        self._set_titles()

    def _set_titles(self) -> None:
        """Setting a title repaints its pane, so only those that have changed are set."""
        subtitle = _spending_of(self.child) if self.child else ""
        if subtitle != (self.child_pane.border_subtitle or ""):
            self.child_pane.border_subtitle = subtitle
        title = self._child_title(self.child) if self.child else self._parent_title()
        self._set_title(self.transcript, title)
        self._set_title(self.state_pane, self._state_title())

    def _set_title(self, pane: Widget, title: Text) -> None:
        if self._titles.get(pane) != title:
            self._titles[pane] = title
            pane.border_title = title

    def _parent_title(self) -> Text:
        title = Text("Transcript")
        status = run_status(self.view)
        if status:
            title.append(f" — {status}", look.STATUS[status].style)
        return title

    def _child_title(self, child: Child) -> Text:
        status = f" — {status_words(child)}"
        room = max(self.size.width - 8 - len(status), 12)
        names = [self._name_of(node) for node in child.node.path()]
        path = look.clip_start(" › ".join(names), room)
        return Text.assemble(
            (path, look.agent_style(child.name, self.view.cast)),
            (status, look.status_mark(child).style),
        )

    def _name_of(self, node: TreeNode) -> str:
        if node.child is None:
            return one_line(node.name)
        name, _ = self._names.of(node.child)
        return name

    def _state_title(self) -> Text:
        if self.child is None or self.shows_parent_state:
            return Text("Parent state")
        return Text(f"State of {one_line(self.child.name)}")


def _spending_of(child: Child) -> str:
    if child.subtree_usage is None:
        return ""
    if child.children:
        return f"{spending(child.subtree_usage)} with its children"
    return spending(child.subtree_usage)
