"""Gathers the ways in which a stream departs from the protocol, to warn of each once a run."""

from agent_cockpit.core import events as ev

_MOST_IN_A_RUN = 20


class Violations:
    """This holds the warnings that the parts of the decoder have raised, until they are taken."""

    def __init__(self) -> None:
        self.waiting: list[str] = []
        self._given: set[str] = set()

    def broke(self, what: str) -> None:
        """The server did what the protocol forbids. Other clients fail the run for it."""
        self.warn(f"The server breaks the AG-UI protocol: {what}.")

    def warn(self, warning: str) -> None:
        if warning in self._given or len(self._given) > _MOST_IN_A_RUN:
            return
        self._given.add(warning)
        if len(self._given) > _MOST_IN_A_RUN:
            warning = "This run has further faults of protocol, which are not listed."
        self.waiting.append(warning)

    def take(self, origin: ev.Origin) -> list[ev.Warned]:
        warnings = [ev.Warned(**origin, warning=warning) for warning in self.waiting]
        self.waiting.clear()
        return warnings

    def begin_run(self) -> None:
        self._given = set(self.waiting)
