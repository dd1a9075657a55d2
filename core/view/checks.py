"""Findings: signs in a thread of a bug in the team, or in its framework."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from agent_cockpit.core.branch import Branch
from agent_cockpit.core.events import Drifted
from agent_cockpit.core.view.requests import Request
from agent_cockpit.core.view.streams import Child, Stream
from agent_cockpit.core.view.transcript import Entry

Rule = Literal["branch-drift", "unseen-result", "empty-result", "lost-child", "guessed-attribution"]
_MOST_NAMED = 5
_UPGRADE = "Upgrade google-adk: 2.13.0 has this bug, and 2.17.1 does not."


@dataclass(frozen=True, slots=True)
class Finding:
    rule: Rule
    agents: tuple[str, ...]
    message: str
    """What happened, and the harm."""
    fix: str
    stream: Stream
    message_id: str | None = None


class Checks:
    """Holds what shows only at one moment. The rest is read off the children as they are."""

    def __init__(self) -> None:
        self.noted: dict[tuple[Rule, Stream, str], Finding] = {}
        self._unread: defaultdict[Stream, dict[Child, None]] = defaultdict(dict)
        """By owner, the arms that have ended since its last request."""
        self.joined: set[Branch] = set()
        """The groups that the bundled core has joined. Code reads the arms of any other."""
        self._strays: set[tuple[Stream, str | None]] = set()

    def all(self, children: Iterable[Child]) -> list[Finding]:
        ended = (child for child in children if child.status != "running")
        return [*self.noted.values(), *(found for child in ended for found in _of_child(child))]

    def child_ended(self, child: Child) -> None:
        if _is_arm(child):
            self._unread[child.owner][child] = None

    def drifted(self, child: Child, event: Drifted) -> None:
        author, holder = event.author or "an agent", child.name
        self._strays.add((child, event.author))
        if event.stamp_only:
            what = f"{author}'s replies were put on {holder}'s branch"
            harm = f"In later turns the agents beside {holder} will not see them."
        else:
            what = f"{author} ran on {holder}'s branch, which belongs to an earlier node"
            harm = "It cannot see the branches beside that one, and they cannot see its reply."
        found = Finding(
            "branch-drift", (author, holder), f"{what}. {harm}", _UPGRADE, child, event.message_id
        )
        self.noted.setdefault((found.rule, child, author), found)

    def requested(self, request: Request) -> None:
        stream, agent = request.stream, request.call.author or "an agent"
        is_stray = isinstance(stream, Child) and (stream, agent) in self._strays
        arms = self._unread.pop(
            stream.owner if isinstance(stream, Child) and is_stray else stream, ()
        )
        # Code may have put the answers into an input, and no trace shows that.
        if not arms or request.call.basis == "input":
            return
        saw, instruction = set(request.saw()), request.instruction or ""
        missed = [
            speaker.name
            for arm in arms
            if not request.is_exact or arm.node.branch[:-1] in self.joined
            for speaker, answer in _answers(arm)
            if speaker is not stream
            and answer.id not in saw
            and str(answer.text) not in instruction
        ]
        if missed:
            found = _unseen(request, agent, missed, is_stray)
            self.noted.setdefault((found.rule, stream, agent), found)


def _is_arm(child: Child) -> bool:
    branch = child.node.branch
    return child.kind == "branch" and len(branch) > 1 and branch[-2].kind == "group"


def _answers(arm: Child) -> Iterator[tuple[Child, Entry]]:
    """Its last reply or, if it ended with a fan-out, those of its own arms."""
    if arm.status != "complete":
        return
    reply = arm.transcript.last_reply
    since = max(reply.began.number if reply else 0, arm.began.number)
    if later := [each for each in arm.children if _is_arm(each) and each.began.number > since]:
        last = max(later, key=lambda each: each.began.number).node.above
        for each in later:
            yield from _answers(each) if each.node.above is last else ()
    elif reply and reply.text.length and not reply.calls and reply.began.number >= arm.began.number:
        yield arm, reply


def _unseen(request: Request, agent: str, missed: list[str], is_stray: bool) -> Finding:
    names = ", ".join(missed[:_MOST_NAMED])
    names += f" and {len(missed) - _MOST_NAMED} more" * (len(missed) > _MOST_NAMED)
    passing = f"Pass the answers to {agent} through the state, named in its instruction."
    if is_stray:
        fix = f"Its branch has drifted. {_UPGRADE}"
    elif request.is_exact:
        fix = passing
    else:
        fix = f"In ADK only the root sees below itself. Give each arm an output_key. {passing}"
    return Finding(
        "unseen-result",
        (agent, *missed),
        f"{agent} ran after a fan-out, and its history lacks the answer of {names}. "
        "Its reply may leave that work out.",
        fix,
        request.stream,
        request.call.message_id,
    )


def _of_child(child: Child) -> Iterator[Finding]:
    if child.detail == "lost":
        yield _about(
            child,
            "lost-child",
            f"{child.name} was still running when the record ended, so nobody here got its result.",
            "Look for a crash, a timeout or a dropped connection, then resume or repeat the run.",
        )
    elif child.status == "complete" and _handed_back_nothing(child):
        yield _about(
            child,
            "empty-result",
            f"{child.name} ended well but handed back nothing, and its parent went on without.",
            "Look for a swallowed provider error or a token limit, or tell it to end with a reply.",
        )
    if child.is_guess and child.call and len(child.call.entry.calls) > 1:
        yield _about(
            child,
            "guessed-attribution",
            f"{child.name} is tied to the call {child.call_id} by a guess. "
            "Its work may be shown under one of the calls made beside that one.",
            "Add 'tasks' to the stream's modes, or use cockpit attach, which asks for it.",
        )


def _handed_back_nothing(child: Child) -> bool:
    """Only where the source shows what came back."""
    if child.result.strip():
        return False
    if child.call and child.call.result:
        return not str(child.call.result.text).strip()
    reply = child.transcript.last_reply
    return bool(reply and not (reply.calls or str(reply.text).strip()))


def _about(child: Child, rule: Rule, message: str, fix: str) -> Finding:
    return Finding(rule, (child.name,), message, fix, child)
