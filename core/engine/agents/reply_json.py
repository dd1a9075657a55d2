"""Finds the JSON that a reply gives as its answer, among its prose, drafts and examples."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from agent_cockpit.core.formats.json import parse_json

_FENCED = re.compile(r"```\w*\s*(.*?)```", re.DOTALL)
_OPENING = re.compile(
    r"""
      (?P<code> ^```(?!json)\w+\s*\n (?!\s*[{\[]) )     # a block in another language
    | \{ (?= \s* (?:["']|\w+\s*:) )                     # an object, even a badly written one
    | (?<![\w\])]) \[ (?= \s*["{\[] )                   # a list of texts, objects or lists
    | (?<=```json\n) [-\w"]                             # a lone number, word or text
    | (?P<doubtful> [{\[] )                             # as likely prose: [1], {name}
    """,
    re.VERBOSE | re.MULTILINE | re.IGNORECASE,
)
_SIMPLE_VALUE = re.compile(r"\{\s*\}|\[[^\[\]{}]*\]")
_JSON_FENCE = re.compile(r"```json\s*\Z", re.IGNORECASE)
_BEGINS_ANSWER = re.compile(r"(\A|\n|:|```\w*)[ \t*`]*\Z")
_ENDS_ANSWER = re.compile(r"\s*```|[\s.!*`]*\Z")
_MOST_TRIES = 1000
"""A try that fails costs as much as the text is long."""


@dataclass(frozen=True, slots=True)
class _Candidate:
    text: str
    is_set_apart: bool
    """Whether it ends the reply or a fenced block, and so is not just mentioned in a sentence."""


def final_json(reply: str) -> str:
    """The last JSON in the reply. Where that may not be its answer, the reply itself.

    It never falls back on an earlier block, since a draft would then pass for the answer.
    """
    if _is_json(reply):
        return reply
    candidates = list(islice(_candidates(reply), _MOST_TRIES))
    if len(candidates) == _MOST_TRIES:
        return reply
    if not candidates:
        blocks = _FENCED.findall(reply)  # One may hold a number or a string.
        return str(blocks[-1]) if blocks else reply
    last = candidates[-1]
    if last.is_set_apart:
        return last.text
    is_repeated = any(each.is_set_apart for each in candidates)
    if is_repeated and all(each.text == last.text for each in candidates):
        return last.text
    return reply


def first_json(reply: str) -> str:
    """The first fenced block, which is the answer of a recorded reply that names no other."""
    if reply.lstrip().startswith(("{", "[")):
        return reply
    fenced = _FENCED.search(reply)
    return fenced[1] if fenced else reply


def _is_json(text: str) -> bool:
    try:
        parse_json(text)
    except ValueError:
        return False
    return True


def _candidates(reply: str) -> Iterator[_Candidate]:
    """Each outermost JSON object or list, and each broken start of one."""
    position = 0
    while opening := _OPENING.search(reply, position):
        start = opening.start()
        position = opening.end()
        if opening["code"]:
            closing = reply.find("```", position)
            position = len(reply) if closing < 0 else closing + len("```")
        elif opening["doubtful"] and not _follows(_JSON_FENCE, reply, start):
            candidate = _plain_answer(reply, start)
            if candidate is not None:
                position = start + len(candidate.text)
                yield candidate
        else:
            candidate = _candidate_at(reply, start)
            position = start + len(candidate.text)
            yield candidate


def _candidate_at(reply: str, start: int) -> _Candidate:
    try:
        _, end = json.JSONDecoder().raw_decode(reply, start)
    except (ValueError, RecursionError):
        # All up to the end of its block goes with it, or a part of it could pass for the whole.
        fence = reply.find("```", start)
        broken = reply[start:] if fence < 0 else reply[start:fence]
        return _Candidate(broken, is_set_apart=False)
    return _Candidate(reply[start:end], is_set_apart=bool(_ENDS_ANSWER.match(reply, end)))


def _plain_answer(reply: str, start: int) -> _Candidate | None:
    """An empty object or a flat list, if it stands by itself as an answer does."""
    value = _SIMPLE_VALUE.match(reply, start)
    if value is None or not _follows(_BEGINS_ANSWER, reply, start):
        return None
    if not _ENDS_ANSWER.match(reply, value.end()):
        return None
    return _Candidate(value[0], is_set_apart=True)


def _follows(before: re.Pattern[str], reply: str, start: int) -> bool:
    return before.search(reply, max(start - 20, 0), start) is not None
