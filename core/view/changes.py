"""What has changed in the view since someone last asked."""

from dataclasses import dataclass, field

from agent_cockpit.core.view.streams import Child, Stream, Visit
from agent_cockpit.core.view.transcript import Item


@dataclass(slots=True)
class Changes:
    """Changes tell whoever draws the view what to draw again.

    They are ordered sets, so that a burst of events merges into one repaint.
    """

    items: dict[Item, Stream] = field(default_factory=dict)
    """Messages and marks that were added, changed or removed, with their owners."""
    children: dict[Child, None] = field(default_factory=dict)
    """Children whose status, name or call changed."""
    states: dict[Stream, None] = field(default_factory=dict)
    """Streams whose state changed."""
    tree: bool = False
    """Whether the tree gained or lost a node."""
    removed: list[Child] = field(default_factory=list)
    visits: dict[Visit, None] = field(default_factory=dict)

    def take(self) -> "Changes":
        """Hand over all so far, and start again with none."""
        taken = Changes(
            self.items, self.children, self.states, self.tree, self.removed, self.visits
        )
        self.items = {}
        self.children = {}
        self.states = {}
        self.tree = False
        self.removed = []
        self.visits = {}
        return taken

    def clear(self) -> None:
        self.items.clear()
        self.children.clear()
        self.states.clear()
        self.removed.clear()
        self.visits.clear()
        self.tree = False
