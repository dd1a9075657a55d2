"""Tells the work of agents that pass the turn around from their mere passing of it."""

import re
from collections.abc import Collection

from agent_cockpit.core.formats.json import as_text
from agent_cockpit.core.view.transcript import Call, Entry

_WORD = re.compile(r"\w+(?:-\w+)*")
_NAME_PART = re.compile(r"[^\W\d_]{4,}")
_BRINGS_CONTENT = re.compile(r'[:"“\n]')
_LONGEST_REFERRAL = 20
"""In words."""


def is_work(call: Call, agents: Collection[str]) -> bool:
    """Any call is, unless it hands the turn to one of these agents."""
    if call.hands_over_to:
        return False
    if call.request.name.endswith(tuple(f"to_{agent}" for agent in agents)):
        return False
    return not any(list(call.request.args.values()) == [agent] for agent in agents)


def things_said(entry: Entry, agents: Collection[str]) -> set[str]:
    """The gist of its text and of its calls' arguments, apart from "that is one for billing"."""
    texts = [str(entry.text)]
    for call in entry.calls:
        texts.extend(as_text(value) for value in call.request.args.values())
    if entry.calls:
        others = [agent for agent in agents if agent != entry.author]
        texts = [text for text in texts if not _is_referral(text, entry.author or "", others)]
    return {gist(text) for text in texts} - {""}


def gist(text: str) -> str:
    """Its words and numbers. Ids and reference codes differ although nothing new is said."""
    words = _WORD.findall(text.casefold())
    return " ".join(word for word in words if not _is_code(word))


def _is_code(word: str) -> bool:
    has_digit = any(character.isdigit() for character in word)
    has_letter = any(character.isalpha() for character in word)
    return has_digit and has_letter and word.isascii() and len(word) > 5


def _is_referral(text: str, author: str, others: list[str]) -> bool:
    """A short remark that names another of the agents, and brings no quotation or figure."""
    words = gist(text).split()
    if len(words) > _LONGEST_REFERRAL or any(word.isdigit() for word in words):
        return False
    if _BRINGS_CONTENT.search(text.strip()):
        return False
    names = set(_NAME_PART.findall(" ".join(others).casefold()))
    names -= set(_NAME_PART.findall(author.casefold()))
    return not names.isdisjoint(_NAME_PART.findall(" ".join(words)))
