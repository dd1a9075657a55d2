"""Chooses the keys that the bottom line offers."""

from collections.abc import Sequence
from dataclasses import dataclass

from agent_cockpit.app.keys import KEYS, PANE_HINTS, Focus
from agent_cockpit.widgets.bars.key_hints import Hint

ALWAYS = ("help", "quit")
_IN_THE_PAST = ("live", "play", "step_back", "step_forward", "scrub_back", "scrub_forward")


@dataclass(frozen=True, slots=True, kw_only=True)
class Situation:
    """All that the choice of hints depends on."""

    focus: Focus
    is_in_past: bool
    has_findings: bool
    can_answer: bool
    can_write: bool
    can_resume: bool
    can_stop_run: bool
    can_stop_child: bool
    can_go_back: bool
    can_fork: bool = False
    can_compare: bool = False

    @property
    def is_typing(self) -> bool:
        return self.focus is Focus.PROMPT


def hints_for(situation: Situation) -> list[Hint]:
    """The most pressing come first, because a narrow terminal drops the last."""
    return [
        *hints_of(_pressing_actions(situation), situation.focus),
        *PANE_HINTS[situation.focus],
        *hints_of(_other_actions(situation), situation.focus),
    ]


def hints_of(actions: Sequence[str], focus: Focus) -> list[Hint]:
    return [KEYS[action].as_hint(typing=focus is Focus.PROMPT) for action in actions]


def _pressing_actions(situation: Situation) -> list[str]:
    actions = []
    if situation.can_answer:
        actions.append("answer")
    if situation.can_write and not situation.is_typing:
        actions.append("type")
    if situation.can_resume:
        actions.append("resume")
    if situation.can_stop_run:
        actions.append("interrupt")
    if situation.has_findings:
        actions.append("findings")
    if situation.can_compare and not situation.is_typing:
        actions.append("compare")
    if situation.can_go_back or situation.is_typing:
        actions.append("go_back")
    if situation.is_in_past and not situation.is_typing:
        actions += _IN_THE_PAST
    return actions


def _other_actions(situation: Situation) -> list[str]:
    if situation.is_typing:
        return ["parent_state", "command_palette"]
    actions = ["saw", "why"]
    if situation.can_fork:
        actions.append("edit")
    if situation.can_stop_child:
        actions += ["stop_child", "retry_child", "steer_child"]
    actions += [
        "search",
        "timeline",
        "visits",
        "cost",
        "filter",
        "pin",
        "wall",
        "parent_state",
        "command_palette",
    ]
    return actions
