"""ADK's dotted branch names as branches."""

from agent_cockpit.core.branch import ROOT, Branch, Segment, check_depth


class BranchNames:
    """This parses branch names, so that a name means the same branch for the whole thread.

    `P.c` is a parallel agent's arm, `c@1` a workflow's, and `c@<call id>` a tool's.
    """

    def __init__(self) -> None:
        self.call_ids: set[str] = set()
        """Of every call so far. One may hold dots, or look like a run number."""
        self._known: dict[str, Branch] = {"": ROOT}

    def parse(self, name: str) -> Branch:
        if name in self._known:
            return self._known[name]
        check_depth(name.count(".") + 1)
        labels = self._labels(name)
        known_length = self._longest_known_start(labels)
        branch = self._known[".".join(labels[:known_length])]
        for index in range(known_length, len(labels)):
            branch = (*branch, self._first_segment(labels[index:], above=branch))
            self._known[".".join(labels[: index + 1])] = branch
        return branch

    def _longest_known_start(self, labels: list[str]) -> int:
        length = len(labels) - 1
        while ".".join(labels[:length]) not in self._known:
            length -= 1
        return length

    def _labels(self, name: str) -> list[str]:
        """Split at dots, except those inside a call's id."""
        labels = []
        pieces = name.split(".")
        while pieces:
            length = self._length_of_first_label(pieces)
            labels.append(".".join(pieces[:length]))
            del pieces[:length]
        return labels

    def _length_of_first_label(self, pieces: list[str]) -> int:
        if "@" in pieces[0]:
            for length in range(len(pieces), 1, -1):
                call_id = ".".join(pieces[:length]).partition("@")[2]
                if call_id in self.call_ids:
                    return length
        return 1

    def _first_segment(self, labels: list[str], above: Branch) -> Segment:
        name, at_sign, id = labels[0].partition("@")
        if at_sign:
            is_run_number = id.isdecimal() and id not in self.call_ids
            return Segment("branch" if is_run_number else "tool", name, id)
        # Plain labels come in pairs, after any branch that a node has chosen for itself.
        starts_a_pair = _count_plain(labels) % 2 == 0
        is_in_group = bool(above) and above[-1].kind == "group"
        if starts_a_pair and not is_in_group:
            return Segment("group", name)
        return Segment("branch", name)


def _count_plain(labels: list[str]) -> int:
    """How many labels come before the first with an `@`."""
    for index, label in enumerate(labels):
        if "@" in label:
            return index
    return len(labels)
