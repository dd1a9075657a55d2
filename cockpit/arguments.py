"""Checks the arguments that a program passes to the Python API or to the pytest fixture."""

import json
from dataclasses import replace
from typing import NoReturn

from agent_cockpit.core.driver import Answer
from agent_cockpit.core.errors import InputError
from agent_cockpit.core.formats.json import parse_json


def checked_answer(name: str, answer: object) -> Answer:
    if not isinstance(answer, Answer):
        refuse(name, "an Answer, such as Answer(approve=True) or Answer(text='Paris')", answer)
    # Any text is true, so approve="no" would run the tool.
    if answer.approve not in (True, False):
        refuse(f"{name}.approve", "True or False", answer.approve)
    require_text_or_none(f"{name}.text", answer.text)
    if answer.args is not None:
        if not isinstance(answer.args, dict):
            refuse(f"{name}.args", "a dict of the tool's arguments", answer.args)
        require_json_object(f"{name}.args", answer.args)
    return replace(answer, text=answer.text or "")


def require_json_object(name: str, value: dict[str, object]) -> None:
    for key in value:
        require_text(f"Each key of {name}", key)
    try:
        parse_json(json.dumps(value, allow_nan=False))
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"{name} must hold only JSON values: {error}.") from None


def require_bool(name: str, value: object) -> None:
    if value not in (True, False):
        refuse(name, "True or False", value)


def require_text_or_none(name: str, value: object) -> None:
    if value is not None:
        require_text(name, value)


def require_text(name: str, value: object) -> None:
    if not isinstance(value, str):
        refuse(name, "a str", value)


def refuse(name: str, expected: str, value: object) -> NoReturn:
    """Only the value's type is named, as it may be large or hold a key."""
    raise InputError(f"{name} must be {expected}, not {type(value).__name__}.")
