"""Numbers the children of one owner that share a name."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from agent_cockpit.core.text.display import one_line
from agent_cockpit.core.view.streams import Child, Stream


@dataclass(frozen=True, slots=True)
class _Label:
    name: str
    """The child's name when it was numbered. A tool child may learn its own later."""
    text: str


class Namesakes:
    """Namesakes gives each child a label that it keeps, such as `scout` and `scout #2`."""

    def __init__(self) -> None:
        self._labels: dict[Child, _Label] = {}
        self._taken: Counter[tuple[Stream, str]] = Counter()

    def meet(self, children: Iterable[Child]) -> None:
        """Number these in order, before anyone asks for one out of turn."""
        for child in children:
            self.label(child)

    def label(self, child: Child) -> str:
        name = child.name
        known = self._labels.get(child)
        if known and known.name == name:
            return known.text
        self._taken[child.owner, name] += 1
        number = self._taken[child.owner, name]
        text = one_line(name)
        if number > 1:
            text = f"{text} #{number}"
        self._labels[child] = _Label(name, text)
        return text
