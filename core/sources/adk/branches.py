"""ADK's dotted branch names as branches."""

from agent_cockpit.core.branch import ROOT, Branch, Segment, check_depth


class Branches:
    def __init__(self) -> None:
        self.call_ids: set[str] = set()
        self._known: dict[str, Branch] = {"": ROOT}

    def parse(self, name: str) -> Branch:
        """`P.c` is a parallel agent's arm, `c@1` a workflow's, and `c@<call id>` a tool's."""
        if (branch := self._known.get(name)) is not None:
            return branch
        check_depth(name.count(".") + 1)
        labels = self._labels(name)
        known = max(n for n in range(len(labels)) if ".".join(labels[:n]) in self._known)
        branch = self._known[".".join(labels[:known])]
        for number in range(known, len(labels)):
            branch = self._known[".".join(labels[: number + 1])] = (
                *branch,
                self._segment(labels[number:], branch),
            )
        return branch

    def _labels(self, name: str) -> list[str]:
        """Split at dots, except those inside a call's id."""
        labels, pieces = [], name.split(".")
        while pieces:
            spans = range(len(pieces), 1, -1) if "@" in pieces[0] else ()
            fits = (n for n in spans if ".".join(pieces[:n]).partition("@")[2] in self.call_ids)
            span = next(fits, 1)
            labels.append(".".join(pieces[:span]))
            del pieces[:span]
        return labels

    def _segment(self, labels: list[str], above: Branch) -> Segment:
        name, at, id = labels[0].partition("@")
        if at:
            is_run_counter = id.isdecimal() and id not in self.call_ids
            return Segment("branch" if is_run_counter else "tool", name, id)
        plain = next((n for n, label in enumerate(labels) if "@" in label), len(labels))
        # Plain labels come in pairs, after any branch that a node has chosen for itself.
        is_group = plain % 2 == 0 and not (above and above[-1].kind == "group")
        return Segment("group" if is_group else "branch", name)
