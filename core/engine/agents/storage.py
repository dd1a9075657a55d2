"""The private storage of a custom agent."""

from collections.abc import Iterator, Mapping, MutableMapping
from copy import deepcopy
from typing import Any

from agent_cockpit.core.engine.host import Host
from agent_cockpit.core.engine.tools.calling import as_json
from agent_cockpit.core.formats.json import Json


class Storage(MutableMapping[str, Any]):
    """Storage holds JSON values that one agent keeps between turns and restarts, for it alone."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._branch = host.branch

    def __getitem__(self, key: str) -> Any:
        return deepcopy(self._values()[key])

    def __setitem__(self, key: str, value: Any) -> None:
        if not isinstance(key, str):
            raise TypeError(f"A storage key must be text, not {key!r}.")
        self._host.store(self._branch, key, [as_json(value)])

    def __delitem__(self, key: str) -> None:
        if key not in self:
            raise KeyError(key)
        self._host.store(self._branch, key, [])

    def __iter__(self) -> Iterator[str]:
        return iter(self._values())

    def __len__(self) -> int:
        return len(self._values())

    def _values(self) -> Mapping[str, Json]:
        return self._host.stored(self._branch)
