"""Adds up tokens and cost, for each stream, its subtree and the last run."""

from functools import reduce

from agent_cockpit.core.messages import Usage, add_usage
from agent_cockpit.core.view.streams import Child, Stream
from agent_cockpit.core.view.transcript import Entry


class Spending:
    """Spending counts each reply's usage once, on the stream that first reported it."""

    def __init__(self) -> None:
        self._in_last_run: dict[Stream, Usage | None] = {}
        self._counted: dict[str, Entry] = {}
        """By message id. A sync may copy a child's reply to the parent, usage and all."""

    @property
    def of_last_run(self) -> Usage | None:
        return reduce(add_usage, self._in_last_run.values(), None)

    def start_run(self) -> None:
        self._in_last_run.clear()

    def spend(self, stream: Stream, more: Usage) -> None:
        stream.usage = add_usage(stream.usage, more)
        self._in_last_run[stream] = add_usage(self._in_last_run.get(stream), more)
        for above in stream.lineage():
            above.subtree_usage = add_usage(above.subtree_usage, more)

    def set_usage(self, stream: Stream, entry: Entry, usage: Usage) -> None:
        """Record what a reply used, or correct it."""
        earlier = entry.usage
        if usage == earlier:
            return
        entry.usage = usage
        counted = self._counted.setdefault(entry.id, entry)
        if counted is entry:
            self.spend(stream, usage - earlier if earlier else usage)

    def refund(self, gone: list[Child]) -> None:
        """Forget the usage of a removed subtree, whose top comes first, as a replay would."""
        for child in gone:
            self._in_last_run.pop(child, None)
            for id in child.transcript.by_id:
                self._counted.pop(id, None)
        gone[0].owner.recount_usage()
