"""The tree of branches, groups included."""

from textual.cache import LRUCache
from textual.strip import Strip

from agent_cockpit.core.analysis.path_taken import Leg, path_taken
from agent_cockpit.core.text.display import one_line
from agent_cockpit.core.view.changes import Changes
from agent_cockpit.core.view.streams import Child, Stream, TreeNode
from agent_cockpit.widgets.base.nameplates import Nameplates
from agent_cockpit.widgets.base.node_list import NodeList
from agent_cockpit.widgets.drawing import look
from agent_cockpit.widgets.drawing.path import path_lines, path_pieces

_MOST_PATH_LINES = 3
_MOST_LEGS = 30


class BranchTree(NodeList):
    """A BranchTree has a line for each place in the tree, under the path that the parent took."""

    root_name = ""

    def __init__(self, names: Nameplates, id: str) -> None:
        super().__init__(names, id)
        self._paths: LRUCache[tuple[Stream, int, int], list[Leg]] = LRUCache(256)
        self._header: list[list[look.Piece]] = []

    @property
    def says_more_than_a_list(self) -> bool:
        """Whether there is a path to show, or a child of a child."""
        parent = self.view.parent
        return bool(self._path_of(parent)) or len(self.view.children.all) > len(parent.children)

    def lists(self, node: TreeNode) -> bool:
        return True

    def take_in(self, changes: Changes, now: float) -> None:
        width = max(self.size.width - 3, 20)
        latest_legs = self._path_of(self.view.parent)[-_MOST_LEGS:]
        self._header = path_lines(latest_legs, self.view.cast, width)[-_MOST_PATH_LINES:]
        if self.header_height != len(self._header):
            self.header_height = len(self._header)
            self.relist_soon()
        super().take_in(changes, now)

    def draw_header(self, y: int, width: int) -> Strip:
        return look.line(width, self._header[y])

    def draw(self, node: TreeNode, line: int, width: int) -> Strip:
        if node.above is None:
            context = self.names.context_of(self.view.parent)
            root = look.named(self.root_name, self.view.cast)
            return look.line(width, [root], [(context, look.MUTED)])
        guides = look.clip_start(_guides_to(node), width // 2), look.GUIDE
        if node.child is None:
            count = f"  {len(node.below)} in parallel", look.MUTED
            return look.line(width, [guides, look.named(node.name, self.view.cast), count])
        # No spinner, so that the tree is repainted only when there is news.
        glyph, style = look.status_mark(node.child)
        label = [guides, (f"{glyph} ", style), self.names.of(node.child), ("  ", look.PLAIN)]
        return look.line(width, label + self._remark(node.child, width))

    def _remark(self, child: Child, width: int) -> list[look.Piece]:
        """Its path if it went round, or else its brief, which tells twins apart."""
        legs = self._path_of(child)
        if any(leg.times > 1 for leg in legs):
            return path_pieces(legs[-_MOST_LEGS:], self.view.cast)
        if child.kind == "retained":
            return []
        return [(one_line(child.brief, width), look.MUTED)]

    def _path_of(self, stream: Stream) -> list[Leg]:
        since = self.view.run_began.number
        key = stream, since, len(stream.visits)
        if key not in self._paths:
            self._paths[key] = path_taken(stream, since)
        return self._paths[key]


def _guides_to(node: TreeNode) -> str:
    guides = ""
    for above in node.path()[:-1]:
        guides += "   " if _is_last(above) else "│  "
    guides += "└─ " if _is_last(node) else "├─ "
    return guides


def _is_last(node: TreeNode) -> bool:
    return node.above is None or node.above.below[-1] is node
