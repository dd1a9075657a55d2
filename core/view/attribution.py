"""Ties each tool child to the call that started it. Guesses yield to better evidence."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from agent_cockpit.core.view.changes import Changes
from agent_cockpit.core.view.children import Children
from agent_cockpit.core.view.open_calls import OpenCalls
from agent_cockpit.core.view.streams import Child, Evidence, Stream
from agent_cockpit.core.view.transcript import Call, Entry

_SHORTEST_TELLING_TEXT = 4
_GUESSES_BEST_FIRST = (Evidence.EQUAL_TEXT, Evidence.CONTAINED_TEXT, Evidence.OLDEST_OPEN_CALL)


@dataclass(slots=True)
class _Unsure:
    """These are the tool children of one owner whose call is not yet known for certain."""

    all: dict[Child, None] = field(default_factory=dict)
    without_call: dict[Child, None] = field(default_factory=dict)
    heard_from: dict[Child, None] = field(default_factory=dict)
    """Those that may have said more since their last replies were noted."""
    last_replies: dict[Child, str] = field(default_factory=dict)
    by_last_reply: defaultdict[str, dict[Child, None]] = field(
        default_factory=lambda: defaultdict(dict)
    )

    def add(self, child: Child) -> None:
        self.all[child] = None
        self.without_call[child] = None
        self.heard_from[child] = None

    def remove(self, child: Child) -> None:
        self.all.pop(child, None)
        self.without_call.pop(child, None)
        self.heard_from.pop(child, None)
        self._forget_reply(child)

    def only_author_of(self, text: str) -> Child | None:
        """The one whose last reply this is, among those that no result has been matched with."""
        for child in self.heard_from:
            self._forget_reply(child)
            reply = child.transcript.last_reply
            if reply and child.evidence < Evidence.EQUAL_RESULT:
                self.last_replies[child] = str(reply.text).strip()
                self.by_last_reply[self.last_replies[child]][child] = None
        self.heard_from.clear()
        authors = self.by_last_reply.get(text.strip(), {})
        return next(iter(authors)) if len(authors) == 1 else None

    def note_change(self, child: Child) -> None:
        if child not in self.all:
            return
        self.heard_from[child] = None
        if child.call:
            self.without_call.pop(child, None)
        else:
            self.without_call[child] = None

    def _forget_reply(self, child: Child) -> None:
        if child in self.last_replies:
            del self.by_last_reply[self.last_replies.pop(child)][child]


class Attribution:
    """Attribution gives each tool child the call for which the evidence so far is best."""

    def __init__(self, children: Children, changes: Changes) -> None:
        self._children = children
        self._changes = changes
        self._unsure: defaultdict[Stream, _Unsure] = defaultdict(_Unsure)
        """By owner."""
        self._open_calls: dict[Stream, OpenCalls] = {}
        """By owner. Each is made when a guess first needs it."""
        self._children_in: defaultdict[str, list[Child]] = defaultdict(list)
        """By invocation, the tool children that ran inside it."""
        self._calls_answered_by: defaultdict[str, list[Call]] = defaultdict(list)
        """By invocation, the calls whose results name it."""

    def child_appeared(self, child: Child) -> None:
        if child.kind == "tool":
            self._unsure[child.owner].add(child)
            self._children_in[child.invocation].append(child)

    def forget(self, child: Child) -> None:
        """Before it gets another owner, whose calls it must choose among."""
        self._release(child)
        if child.kind == "tool":
            self._unsure[child.owner].remove(child)
            self._children_in[child.invocation].remove(child)

    def child_named_call(self, child: Child, call_id: str) -> None:
        if child.kind != "tool":
            return
        call = child.owner.transcript.calls.get(call_id)
        if call is None and any(call_id == above.call_id for above in child.ancestors()):
            return  # It only repeats the id of the call that it runs somewhere inside.
        self._claim(child, call, Evidence.CHILD_NAMES_CALL)
        child.call_id = call_id

    def run_started(self) -> None:
        self._open_calls.clear()  # A resumed run opens calls again.

    def heard_from(self, child: Child) -> None:
        """After each event of a tool child."""
        if child.evidence == Evidence.CHILD_NAMES_CALL and not child.has_failed_itself:
            return
        self._unsure[child.owner].note_change(child)
        if not child.evidence:
            self.guess(child)
        elif child.call and child.has_failed_itself:
            self._put_back(child.owner, child.call)  # Its next attempt may take the call.

    def guess(self, child: Child, or_answered_in: Entry | None = None) -> None:
        """Give the child the best open call that nobody has a better claim to."""
        if child.kind != "tool":
            return
        for evidence in _GUESSES_BEST_FIRST:
            if evidence <= child.evidence:
                return
            call = self._open_call_for(child, evidence)
            if call is None and or_answered_in:
                call = _first_that_fits(child, evidence, or_answered_in.calls)
            if call:
                self._claim(child, call, evidence)
                return

    def _open_call_for(self, child: Child, evidence: Evidence) -> Call | None:
        open_calls = child.owner.transcript.open_calls
        if evidence == Evidence.CONTAINED_TEXT:
            return _first_that_fits(child, evidence, open_calls)
        if child.owner not in self._open_calls:
            self._open_calls[child.owner] = OpenCalls(open_calls)
        index = self._open_calls[child.owner]

        def is_free(call: Call) -> bool:
            return call in open_calls and not _has_rival(child, call, evidence)

        if evidence == Evidence.EQUAL_TEXT:
            return index.oldest_with_one_of(child.inputs, is_free)
        return index.oldest(is_free)

    def _put_back(self, owner: Stream, call: Call) -> None:
        if owner in self._open_calls:
            self._open_calls[owner].put_back(call)

    def calls_arrived(self, owner: Stream) -> None:
        self._open_calls.pop(owner, None)
        self._offer_calls(owner)

    def _offer_calls(self, owner: Stream) -> None:
        """Try again for children with no call: one may have arrived, or been given up."""
        running = [child for child in self._unsure[owner].without_call if child.status == "running"]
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
        self._offer_calls(owner)
        for child in list(call.children):
            if _is_ended_by_result(child, call):
                self._settle(child)
        has_open_sibling = any(other.entry is call.entry for other in owner.transcript.open_calls)
        if not has_open_sibling and all(other.result for other in call.entry.calls):
            self._close_batch(owner, call)

    def _close_batch(self, owner: Stream, call: Call) -> None:
        """Every call made with this one has its result, so no more evidence will come."""
        for child in list(self._unsure[owner].all):
            if child.call and child.call.entry is call.entry:
                self._unsure[owner].remove(child)
                if child.status == "running":
                    self._settle(child)

    def _weigh_invocation(self, call: Call, invocation: str) -> None:
        """A result names the invocation that ran it: exact, unless that ran several calls."""
        answered = self._calls_answered_by[invocation]
        answered.append(call)
        inside = self._children_in[invocation]
        for child in list(call.children):
            if child.is_guess and child.invocation != invocation:
                self._release(child)
                self.guess(child)
        if len(answered) > 2:
            return  # The second result has undone all that the first seemed to prove.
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
            self.guess(child, or_answered_in=second_call.entry)

    def _weigh_result_text(self, owner: Stream, call: Call) -> None:
        if call.result is None or not call.result.text.length:
            return
        if author := self._unsure[owner].only_author_of(str(call.result.text)):
            self._claim(author, call, Evidence.EQUAL_RESULT)

    def _claim(self, child: Child, call: Call | None, evidence: Evidence) -> None:
        """With no call, the child has named one that has not arrived yet."""
        self._release(child)
        child.call = call
        child.evidence = evidence
        if call is None:
            return
        child.call_id = call.request.id
        self._unsure[child.owner].note_change(child)
        if evidence == Evidence.CHILD_NAMES_CALL:
            self._unsure[child.owner].remove(child)
        losers = [other for other in call.children if other.evidence < evidence]
        call.children.append(child)
        self._changes.items[call.entry] = child.owner
        for loser in losers:
            self._release(loser)
            self.guess(loser, or_answered_in=call.entry)
        if call.result and child.status != "running":
            self._settle(child)

    def _release(self, child: Child) -> None:
        if child.call:
            child.call.children.remove(child)
            self._put_back(child.owner, child.call)
            self._changes.items[child.call.entry] = child.owner
        child.call = None
        child.call_id = None
        child.evidence = Evidence.NONE
        self._unsure[child.owner].note_change(child)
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
    if call.earlier_results:
        return False  # It gave the first result, and had no part in one that came later.
    # Its own end came first, and the result may say more.
    call_failed = call.result is not None and call.result.failed
    return call_failed or not child.result


def _first_that_fits(child: Child, evidence: Evidence, calls: Collection[Call]) -> Call | None:
    for call in _calls_that_fit(evidence, child.inputs, calls):
        if not _has_rival(child, call, evidence):
            return call
    return None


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
