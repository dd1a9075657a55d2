"""Ties each tool child to the call that started it. Guesses yield to better evidence."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from agent_cockpit.core.view.changes import Changes
from agent_cockpit.core.view.children import Children, is_speaking
from agent_cockpit.core.view.streams import Child, Evidence, Stream
from agent_cockpit.core.view.transcript import Call

_SHORTEST_TELLING_TEXT = 4


class Attribution:
    def __init__(self, children: Children, changes: Changes) -> None:
        self._children, self._changes = children, changes
        self._unsure: defaultdict[Stream, dict[Child, None]] = defaultdict(dict)
        """By owner, the tool children whose call is not yet known for certain."""
        self._by_invocation: defaultdict[str, list[Child]] = defaultdict(list)
        self._results_of: defaultdict[str, list[Call]] = defaultdict(list)

    def child_appeared(self, child: Child) -> None:
        if child.kind == "tool":
            self._unsure[child.owner][child] = None
            self._by_invocation[child.node.branch[-1].id].append(child)

    def forget(self, child: Child) -> None:
        """Before it gets another owner, whose calls it must choose among."""
        self._release(child)
        if child.kind == "tool":
            self._unsure[child.owner].pop(child, None)
            self._by_invocation[child.node.branch[-1].id].remove(child)

    def child_named_call(self, child: Child, call_id: str) -> None:
        inherited = any(call_id == above.call_id for above in child.ancestors())
        call = child.owner.transcript.calls.get(call_id)
        if child.kind == "tool" and (call or not inherited):
            self._claim(child, call, Evidence.CHILD_NAMES_CALL)
            child.call_id = call_id

    def guess(self, child: Child, among: Collection[Call] | None = None) -> None:
        """Give the child the best open call that nobody has a better claim to."""
        if child.kind != "tool" or child.evidence >= Evidence.EQUAL_RESULT:
            return
        calls = child.owner.transcript.open_calls if among is None else among
        for evidence, fitting in _fits(child.inputs, calls):
            if evidence <= child.evidence:
                return
            for call in fitting:
                for rival in call.children:
                    if rival.evidence >= evidence and rival is not child:
                        break
                else:
                    self._claim(child, call, evidence)
                    return

    def offer_calls(self, owner: Stream) -> None:
        """Try again for children with no call: one may have arrived, or been given up."""
        for child in [c for c in self._unsure[owner] if not c.call and c.status == "running"]:
            if child.call_id:
                self.child_named_call(child, child.call_id)
            else:
                self.guess(child)

    def result_arrived(self, owner: Stream, call: Call, invocation: str | None) -> None:
        if invocation is not None:
            self._weigh_invocation(call, invocation)
        if all(child.is_guess for child in call.children):
            self._weigh_result_text(owner, call)
        self.offer_calls(owner)
        batch_done = not any(other.result is None for other in call.entry.calls)
        for child in list(call.children):
            if _is_ended_by_result(child, call):
                self._settle(child)
        if batch_done:
            for child in list(self._unsure[owner]):
                if child.call and child.call.entry is call.entry:
                    del self._unsure[owner][child]
                    if child.status == "running":
                        self._settle(child)

    def _weigh_invocation(self, call: Call, invocation: str) -> None:
        """A result names the invocation that ran it: exact, unless that ran several calls."""
        results, inside = self._results_of[invocation], self._by_invocation[invocation]
        results.append(call)
        for child in [c for c in call.children if c.is_guess and c not in inside]:
            self._release(child)
            self.guess(child)
        for child in inside:
            if len(results) == len(inside) == 1 and child.evidence < Evidence.RESULT_NAMES_CHILD:
                self._claim(child, call, Evidence.RESULT_NAMES_CHILD)
            elif child.evidence == Evidence.RESULT_NAMES_CHILD:
                first = child.call
                self._release(child)
                if first and _is_reply_of(child, first):
                    self._claim(child, first, Evidence.EQUAL_RESULT)
                else:
                    self.guess(child, _open_first(call))

    def _weigh_result_text(self, owner: Stream, call: Call) -> None:
        authors = [
            child
            for child in self._unsure[owner]
            if child.evidence < Evidence.EQUAL_RESULT and _is_reply_of(child, call)
        ]
        if len(authors) == 1:
            self._claim(authors[0], call, Evidence.EQUAL_RESULT)

    def _claim(self, child: Child, call: Call | None, evidence: Evidence) -> None:
        self._release(child)
        child.call, child.evidence = call, evidence
        if call is None:
            return
        child.call_id = call.request.id
        if evidence == Evidence.CHILD_NAMES_CALL:
            self._unsure[child.owner].pop(child, None)
        losers = [other for other in call.children if other.evidence < evidence]
        call.children.append(child)
        self._changes.items[call.entry] = child.owner
        for loser in losers:
            self._release(loser)
            self.guess(loser, _open_first(call))
        if call.result and child.status != "running":
            self._settle(child)

    def _release(self, child: Child) -> None:
        if child.call:
            child.call.children.remove(child)
            self._changes.items[child.call.entry] = child.owner
        child.call, child.call_id, child.evidence = None, None, Evidence.NONE
        self._children.note_change(child)

    def _settle(self, child: Child) -> None:
        if child.call and (result := child.call.result):
            self._children.settle(
                child,
                "failed" if result.failed else "complete",
                str(result.text),
                why="Its call got a result",
            )


def _is_ended_by_result(child: Child, call: Call) -> bool:
    if child.status == "running":
        return not (child.is_guess and is_speaking(child))
    # Its own end came first, and the result may say more.
    says_more = not child.result or bool(call.result and call.result.failed)
    return child.status == "complete" and says_more and not child.is_guess


def _open_first(call: Call) -> list[Call]:
    """The calls that were made together with this one."""
    return sorted(call.entry.calls, key=lambda other: other.result is not None)


def _fits(
    inputs: tuple[str, ...], calls: Collection[Call]
) -> Iterator[tuple[Evidence, Iterable[Call]]]:
    """Each kind of guess, best first, with the calls that it would hold for."""
    if inputs:
        yield Evidence.EQUAL_TEXT, (c for c in calls for text in c.texts if text in inputs)
        telling = [given for given in inputs if len(given) >= _SHORTEST_TELLING_TEXT]
        yield (
            Evidence.CONTAINED_TEXT,
            (
                call
                for call in calls
                for text in call.texts
                for given in telling
                if given in text or (text in given and len(text) >= _SHORTEST_TELLING_TEXT)
            ),
        )
    yield Evidence.OLDEST_OPEN_CALL, calls


def _is_reply_of(child: Child, call: Call) -> bool:
    reply, result = child.transcript.last_reply, call.result
    if reply is None or result is None or not result.text.length:
        return False
    return str(reply.text).strip() == str(result.text).strip()
