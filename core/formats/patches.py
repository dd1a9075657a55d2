"""Applies JSON patches, without changing the document or copying more of it than they touch."""

from collections.abc import Sequence

import jsonpatch
from jsonpointer import JsonPointer, JsonPointerException

from agent_cockpit.core.formats.json import Json, check_size

_MOST_VALUES = 1_000_000
_LONGEST_CAUSE = 200


def patched(document: Json, patch: Sequence[Json]) -> Json:
    """The document with the whole patch applied. Raises ValueError if any of it cannot be.

    The result shares all that the patch leaves alone, so neither may be changed in place.
    """
    draft = _Draft(document)
    try:
        for operation in patch:
            draft.apply(operation)
    except (jsonpatch.JsonPatchException, JsonPointerException) as error:
        raise ValueError(f"a patch does not apply ({str(error)[:_LONGEST_CAUSE]})") from error
    except (TypeError, LookupError, AttributeError, RecursionError) as error:
        raise ValueError("a patch is malformed") from error
    return draft.document


def keys_of(path: str) -> list[str]:
    """The keys and indexes that a path such as `/rows/0` names. Raises ValueError."""
    try:
        return list(JsonPointer(path).parts)
    except JsonPointerException as error:
        raise ValueError(f"{path!r} is no path") from error


def path_of(key: str) -> str:
    return str(JsonPointer.from_parts([key]).path)


class _Draft:
    """A draft is a document that copies each list or object before it first changes it."""

    def __init__(self, document: Json) -> None:
        self._holder = [document]
        """With a holder, the document itself is changed like any part of it."""
        self._copies: dict[int, Json] = {}
        """By identity. Each is kept, so that its identity is never another's."""

    @property
    def document(self) -> Json:
        return self._holder[0] if self._holder else None

    def apply(self, operation: Json) -> None:
        kind = operation["op"]
        path = operation["path"]
        if kind == "test":
            jsonpatch.apply_patch(self.document, [operation], in_place=True)
        elif kind in ("copy", "move"):
            self._take_from(operation["from"], path, keep=kind == "copy")
        elif kind == "remove":
            self._change(kind, path, None)
        else:
            self._change(kind, path, operation["value"])

    def _take_from(self, source: str, path: str, *, keep: bool) -> None:
        value = JsonPointer(source).resolve(self.document)
        if not isinstance(value, dict | list | str | int | float | None):
            raise JsonPointerException(f"nothing is at {source!r}")
        if keep:
            self._copies.clear()  # The value will be in two places, so it is no longer ours alone.
            self._change("add", path, value)
            check_size(self.document, _MOST_VALUES)  # A few copies can double it many times.
        elif path.startswith(f"{source}/"):
            raise JsonPointerException(f"{source!r} cannot move into itself")
        else:
            self._change("remove", source, None)
            self._change("add", path, value)

    def _change(self, kind: str, path: str, value: Json) -> None:
        keys = ["0", *JsonPointer(path).parts]
        _check_depth(value, len(keys) - 1)
        if not path:
            self._holder = [value]
            return
        holder: Json = self._holder
        for key in keys[:-1]:
            holder = self._own_part(holder, key)
        operation = {"op": kind, "path": path_of(keys[-1]), "value": value}
        jsonpatch.apply_patch(holder, [operation], in_place=True)

    def _own_part(self, holder: Json, key: str) -> Json:
        index = JsonPointer.get_part(holder, key)
        try:
            part = holder[index]
        except (LookupError, TypeError):
            raise JsonPointerException(f"nothing is at {key!r}") from None
        if not isinstance(part, dict | list):
            raise JsonPointerException(f"{key!r} is no object or list")
        if id(part) not in self._copies:
            part = part.copy()
            self._copies[id(part)] = part
            holder[index] = part
        return part


def _check_depth(value: Json, levels_above: int) -> None:
    for _ in range(levels_above):
        value = [value]
    check_size(value)
