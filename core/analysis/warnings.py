"""The warnings that a thread's transcripts hold."""

from agent_cockpit.core.analysis.wording import path_of
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.core.view.streams import Child, Stream
from agent_cockpit.core.view.transcript import Notice


def warnings_of(view: RunView) -> list[str]:
    """Every run's, oldest first. A child's starts with its path. A question is not a warning."""
    owners: dict[Notice, Stream] = {}
    for stream in view.streams():
        for item in stream.transcript.items:
            if isinstance(item, Notice) and item.level == "warning" and not item.is_question:
                owners[item] = stream
    in_order = sorted(owners, key=lambda notice: notice.given_at)
    return [_worded(notice, owners[notice]) for notice in in_order]


def _worded(notice: Notice, owner: Stream) -> str:
    text = notice.text
    if isinstance(owner, Child):
        text = f"{path_of(owner)}: {text}"
    if notice.traceback:
        text = f"{text}\n{notice.traceback}"
    return text
