"""The tree of branches, groups included."""

from textual.strip import Strip

from agent_cockpit.core.text.display import one_line
from agent_cockpit.core.view.streams import TreeNode
from agent_cockpit.widgets.base.node_list import NodeList
from agent_cockpit.widgets.drawing import look


class BranchTree(NodeList):
    """A BranchTree has one line for each place in the tree, with guides to show its depth."""

    root_name = ""

    def lists(self, node: TreeNode) -> bool:
        return True

    def draw(self, node: TreeNode, line: int, width: int) -> Strip:
        if node.above is None:
            return look.line(width, [look.named(self.root_name, self.view.cast)])
        pieces = [(look.clip_start(_guides_to(node), width // 2), look.GUIDE)]
        if node.child:
            # No spinner, so that the tree is repainted only when there is news.
            glyph, style = look.status_mark(node.child)
            pieces.append((f"{glyph} ", style))
        pieces.append(look.named(node.name, self.view.cast))
        if node.child is None:
            pieces.append((f"  {len(node.below)} in parallel", look.MUTED))
        elif node.child.kind != "retained":
            # Its brief tells twins apart.
            pieces.append((f"  {one_line(node.child.brief, width)}", look.MUTED))
        return look.line(width, pieces)


def _guides_to(node: TreeNode) -> str:
    guides = ""
    for above in node.path()[:-1]:
        guides += "   " if _is_last(above) else "│  "
    guides += "└─ " if _is_last(node) else "├─ "
    return guides


def _is_last(node: TreeNode) -> bool:
    return node.above is None or node.above.below[-1] is node
