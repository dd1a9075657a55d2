"""What a program asks of a thread, once its arguments have been checked."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from agent_cockpit.arguments import (
    checked_answer,
    refuse,
    require_bool,
    require_json_object,
    require_text,
    require_text_or_none,
)
from agent_cockpit.core.address import parse_address
from agent_cockpit.core.branch import ROOT, Branch
from agent_cockpit.core.driver import Answer
from agent_cockpit.core.errors import InputError
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.messages import Attachment
from agent_cockpit.core.models.attachments import read_attachment
from agent_cockpit.core.store.codec import as_stored
from agent_cockpit.core.store.journal import check_thread_name

Files = Iterable[str | os.PathLike[str]]


@dataclass(frozen=True, slots=True)
class Send:
    """A new message. Without a thread's name, it begins a thread."""

    thread: str | None
    prompt: str
    to: Branch
    create: bool
    attachments: tuple[Attachment, ...]
    state: dict[str, Json] | None

    @property
    def needs_thread(self) -> bool:
        return bool(self.to) and not self.create


@dataclass(frozen=True, slots=True)
class Resume:
    """Going on with the last run."""

    thread: str
    answers: dict[str, Answer]
    needs_thread: bool = True


def checked_send(
    prompt: str,
    thread: str | None,
    to: str | None,
    create: bool,
    state: Mapping[str, Json] | None,
    files: Files | None,
) -> Send:
    require_text("prompt", prompt)
    require_text_or_none("thread", thread)
    require_text_or_none("to", to)
    if create is not None:
        require_bool("create", create)
    if thread is not None:
        check_thread_name(thread)
    target = ROOT if to is None else parse_address(to)
    send = Send(thread, prompt, target, bool(create), _attachments(files), _checked_state(state))
    if target and (send.attachments or send.state):
        raise InputError("Files and state go only to the root agent. Leave out those, or `to`.")
    if send.needs_thread and thread is None:
        raise InputError("A new thread has no agents. Name the thread, or pass create=True.")
    return send


def checked_resume(thread: str, answers: object) -> Resume:
    require_text("thread", thread)
    answers = answers or {}
    if not isinstance(answers, Mapping):
        refuse("answers", "a dict from the id of each question to its Answer", answers)
    checked = {}
    for id, answer in answers.items():
        require_text("Each key of answers", id)
        checked[id] = checked_answer(f"answers[{id!r}]", answer)
    return Resume(thread, checked)


def checked_tool_names(allow: object) -> frozenset[str]:
    if allow is None:
        return frozenset()
    if isinstance(allow, str | bytes | Mapping) or not isinstance(allow, Iterable):
        refuse("allow", "a list of tools' names", allow)
    names = list(allow)
    for name in names:
        require_text("Each item of allow", name)
    return frozenset(names)


def _checked_state(state: object) -> dict[str, Json] | None:
    """A copy, so that the caller may go on changing its own."""
    if state is None:
        return None
    if not isinstance(state, Mapping):
        refuse("state", "a dict of JSON values", state)
    require_json_object("state", dict(state))
    copy: dict[str, Json] = as_stored(dict(state))
    return copy


def _attachments(files: object) -> tuple[Attachment, ...]:
    if files is None:
        return ()
    if isinstance(files, str | bytes | Mapping) or not isinstance(files, Iterable):
        refuse("files", "a list of paths", files)
    attachments = []
    for file in files:
        if isinstance(file, Attachment):
            attachments.append(file)
        elif isinstance(file, str | os.PathLike):
            attachments.append(read_attachment(Path(os.fsdecode(file))))
        else:
            refuse("Each item of files", "a path", file)
    return tuple(attachments)
