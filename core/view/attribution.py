"""Ties each tool child to the call that started it. Guesses yield to better evidence."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from agent_cockpit.core.view.changes import Changes
from agent_cockpit.core.view.children import Children
from agent_cockpit.core.view.streams import Child, Evidence, Stream
from agent_cockpit.core.view.transcript import Call

_SHORTEST_TELLING_TEXT = 4
_GUESSES_BEST_FIRST = (Evidence.EQUAL_TEXT, Evidence.CONTAINED_TEXT, Evidence.OLDEST_OPEN_CALL)


class Attribution:
    """Attribution gives each tool child the call for which the evidence so far is best."""

    def __init__(self, children: Children, changes: Changes) -> None:
        self._children = children
        self._changes = changes
        self._unsure: defaultdict[Stream, dict[Child, None]] = defaultdict(dict)
        """By owner, the tool children whose call is not yet known for certain."""
        self._children_in: defaultdict[str, list[Child]] = defaultdict(list)
        """By invocation, the tool children that ran inside it."""
        self._calls_answered_by: defaultdict[str, list[Call]] = defaultdict(list)
        """By invocation, the calls whose results name it."""

    def child_appeared(self, child: Child) -> None:
        if child.kind == "tool":
            self._unsure[child.owner][child] = None
            self._children_in[child.invocation].append(child)

    def forget(self, child: Child) -> None:
        """Before it gets another owner, whose calls it must choose among."""
        self._release(child)
        if child.kind == "tool":
            self._unsure[child.owner].pop(child, None)
            self._children_in[child.invocation].remove(child)

    def child_named_call(self, child: Child, call_id: str) -> None:
        if child.kind != "tool":
            return
        call = child.owner.transcript.calls.get(call_id)
        if call is None and any(call_id == above.call_id for above in child.ancestors()):
            return  # It only repeats the id of the call that it runs somewhere inside.
        self._claim(child, call, Evidence.CHILD_NAMES_CALL)
        child.call_id = call_id

    def guess(self, child: Child, among: Collection[Call] | None = None) -> None:
        """Give the child the best open call that nobody has a better claim to."""
        if child.kind != "tool":
            return
        calls = child.owner.transcript.open_calls if among is None else among
        for evidence in _GUESSES_BEST_FIRST:
            if evidence <= child.evidence:
                return
            for call in _calls_that_fit(evidence, child.inputs, calls):
                if not _has_rival(child, call, evidence):
                    self._claim(child, call, evidence)
                    return

    def offer_calls(self, owner: Stream) -> None:
        """Try again for children with no call: one may have arrived, or been given up."""
        without_call = [child for child in self._unsure[owner] if not child.call]
        running = [child for child in without_call if child.status == "running"]
        for child in running:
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
        for child in list(call.children):
            if _is_ended_by_result(child, call):
                self._settle(child)
        if all(other.result for other in call.entry.calls):
            self._close_batch(owner, call)

    def _close_batch(self, owner: Stream, call: Call) -> None:
        """Every call made with this one has its result, so no more evidence will come."""
        for child in list(self._unsure[owner]):
            if child.call and child.call.entry is call.entry:
                del self._unsure[owner][child]
                if child.status == "running":
                    self._settle(child)

    def _weigh_invocation(self, call: Call, invocation: str) -> None:
        """A result names the invocation that ran it: exact, unless that ran several calls."""
        answered = self._calls_answered_by[invocation]
        answered.append(call)
        inside = self._children_in[invocation]
        outsiders = [child for child in call.children if child.is_guess and child not in inside]
        for child in outsiders:
            self._release(child)
            self.guess(child)
        is_one_to_one = len(answered) == 1 and len(inside) == 1
        for child in inside:
            if is_one_to_one and child.evidence < Evidence.RESULT_NAMES_CHILD:
                self._claim(child, call, Evidence.RESULT_NAMES_CHILD)
            elif child.evidence == Evidence.RESULT_NAMES_CHILD:
                self._doubt(child, call)

    def _doubt(self, child: Child, second_call: Call) -> None:
        """Its invocation has answered a second call, so the first result proved nothing."""
        first_call = child.call
        self._release(child)
        if first_call and _is_reply_of(child, first_call):
            self._claim(child, first_call, Evidence.EQUAL_RESULT)
        else:
            self.guess(child, _made_together_with(second_call))

    def _weigh_result_text(self, owner: Stream, call: Call) -> None:
        authors = []
        for child in self._unsure[owner]:
            if child.evidence < Evidence.EQUAL_RESULT and _is_reply_of(child, call):
                authors.append(child)
        if len(authors) == 1:
            self._claim(authors[0], call, Evidence.EQUAL_RESULT)

    def _claim(self, child: Child, call: Call | None, evidence: Evidence) -> None:
        """With no call, the child has named one that has not arrived yet."""
        self._release(child)
        child.call = call
        child.evidence = evidence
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
            self.guess(loser, _made_together_with(call))
        if call.result and child.status != "running":
            self._settle(child)

    def _release(self, child: Child) -> None:
        if child.call:
            child.call.children.remove(child)
            self._changes.items[child.call.entry] = child.owner
        child.call = None
        child.call_id = None
        child.evidence = Evidence.NONE
        self._children.note_change(child)

    def _settle(self, child: Child) -> None:
        if child.call is None or child.call.result is None or child.has_failed_itself:
            return
        result = child.call.result
        self._children.settle(
            child,
            "failed" if result.failed else "complete",
            str(result.text),
            why="Its call got a result",
        )


def _has_rival(child: Child, call: Call, evidence: Evidence) -> bool:
    """Whether another child holds this call by evidence that is at least as good."""
    for other in call.children:
        if other.evidence >= evidence and other is not child and not _is_retried(other, child):
            return True
    return False


def _is_retried(holder: Child, newcomer: Child) -> bool:
    """Whether the newcomer began after the holder had failed, with its call still open."""
    is_open = holder.call is not None and holder.call.result is None
    return holder.has_failed_itself and is_open and newcomer.began.number > holder.heard_at


def _is_ended_by_result(child: Child, call: Call) -> bool:
    if child.status == "running":
        return not (child.is_guess and child.is_speaking())
    if child.status != "complete" or child.is_guess:
        return False
    # Its own end came first, and the result may say more.
    call_failed = call.result is not None and call.result.failed
    return call_failed or not child.result


def _made_together_with(call: Call) -> list[Call]:
    """The calls of the same reply, those that are still open first."""
    return sorted(call.entry.calls, key=lambda other: other.result is not None)


def _calls_that_fit(
    guess: Evidence, inputs: tuple[str, ...], calls: Collection[Call]
) -> Iterator[Call]:
    """The calls for which this kind of guess holds, given the inputs of a child."""
    if guess == Evidence.OLDEST_OPEN_CALL:
        return iter(calls)
    if not inputs:
        return iter(())
    if guess == Evidence.EQUAL_TEXT:
        return _calls_with_equal_text(inputs, calls)
    return _calls_with_contained_text(inputs, calls)


def _calls_with_equal_text(inputs: tuple[str, ...], calls: Collection[Call]) -> Iterator[Call]:
    for call in calls:
        for text in call.texts:
            if text in inputs:
                yield call


def _calls_with_contained_text(inputs: tuple[str, ...], calls: Collection[Call]) -> Iterator[Call]:
    telling = [given for given in inputs if len(given) >= _SHORTEST_TELLING_TEXT]
    for call in calls:
        for text in call.texts:
            for given in telling:
                if given in text or (text in given and len(text) >= _SHORTEST_TELLING_TEXT):
                    yield call


def _is_reply_of(child: Child, call: Call) -> bool:
    """Whether the call's result is the child's last reply."""
    reply = child.transcript.last_reply
    if reply is None or call.result is None or not call.result.text.length:
        return False
    return str(reply.text).strip() == str(call.result.text).strip()
