"""Applies the JSON patches by which AG-UI changes its state and its activities."""

from copy import deepcopy

import jsonpatch
import jsonpointer

from agent_cockpit.core.formats.json import Json, check_size
from agent_cockpit.core.sources.decoding.loose_json import mappings

_MOST_VALUES = 1_000_000
_LONGEST_CAUSE = 200


def patched(document: Json, patch: Json) -> Json:
    """A copy with the whole patch applied. Raises ValueError if any of it cannot be."""
    try:
        document = deepcopy(document)
        for operation in mappings(patch):
            document = jsonpatch.apply_patch(document, [operation], in_place=True)
            if operation.get("op") in ("copy", "move"):  # A few copies can double it many times.
                check_size(document, _MOST_VALUES)
        check_size(document)
    except (jsonpatch.JsonPatchException, jsonpointer.JsonPointerException) as error:
        raise ValueError(f"a patch does not apply ({str(error)[:_LONGEST_CAUSE]})") from error
    except (TypeError, LookupError, AttributeError, RecursionError) as error:
        raise ValueError("a patch is malformed") from error
    return document
