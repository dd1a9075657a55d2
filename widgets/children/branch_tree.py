"""The tree of branches, groups included."""

from textual.strip import Strip

from agent_cockpit.core.text.display import one_line
from agent_cockpit.core.view.streams import TreeNode
from agent_cockpit.widgets.base.node_list import NodeList
from agent_cockpit.widgets.drawing import look


class BranchTree(NodeList):
    root_name = ""

    def lists(self, node: TreeNode) -> bool:
        return True

    def draw(self, node: TreeNode, line: int, width: int) -> Strip:
        if node.above is None:
            return look.line(
                width,
                [(one_line(self.root_name), look.agent_style(self.root_name, self.view.cast))],
            )
        *above, _ = node.path()
        guides = "".join("   " if _is_last(each) else "│  " for each in above)
        guides += "└─ " if _is_last(node) else "├─ "
        pieces = [(look.clip_start(guides, width // 2), look.GUIDE)]
        if node.child:
            # No spinner, so that the tree is repainted only when there is news.
            glyph, style = look.status_mark(node.child)
            pieces.append((f"{glyph} ", style))
        pieces.append((one_line(node.name), look.agent_style(node.name, self.view.cast)))
        if node.child is None:
            pieces.append((f"  {len(node.below)} in parallel", look.MUTED))
        elif node.child.kind != "retained":
            # It tells twins apart.
            pieces.append((f"  {one_line(node.child.brief, width)}", look.MUTED))
        return look.line(width, pieces)


def _is_last(node: TreeNode) -> bool:
    return node.above is None or node.above.below[-1] is node
