"""Keeps a marker of the journal's from being taken for the secret that it stands for."""

from collections.abc import Iterator, Mapping

from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.store.sealing import require_restored


class RestoredValues(Mapping[str, Json]):
    """State or storage that refuses to give a value whose secret could not be put back."""

    def __init__(self, values: Mapping[str, Json]) -> None:
        self._values = values

    def __getitem__(self, key: str) -> Json:
        value = self._values[key]
        require_restored(value)
        return value

    def __contains__(self, key: object) -> bool:
        return key in self._values

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)
