import random
from copy import deepcopy

import jsonpatch
import pytest

from agent_cockpit.core.formats.patches import patched


def test_a_patch_shares_what_it_leaves_alone_and_changes_nothing_in_place():
    before = {"rows": [{"done": False}, {"done": False}], "notes": ["a"]}
    after = patched(before, [{"op": "replace", "path": "/rows/1/done", "value": True}])
    assert (before["rows"][1], after["rows"][1]) == ({"done": False}, {"done": True})
    assert after["notes"] is before["notes"]
    assert after["rows"][0] is before["rows"][0]


def test_random_patches_do_what_the_library_does_to_a_copy():
    chance = random.Random(0)
    paths = ["/a", "/a/0", "/a/1", "/a/-", "/a/0/x", "/a/1/x", "/b", "/b/x", "/c", "/c/0"]
    document = {"a": [{"x": 1}, {"x": [2]}], "b": {"x": 3}}
    applied = 0
    for _ in range(1500):
        patch = []
        for _ in range(3):
            kind = chance.choice(["add", "remove", "replace", "move", "copy"])
            source = chance.choice([path for path in paths if not path.endswith("-")])
            path = chance.choice([path for path in paths if not path.startswith(f"{source}/")])
            patch.append({"op": kind, "path": path, "from": source, "value": {"x": 0}})
        untouched = deepcopy([document, patch])
        try:
            expected = jsonpatch.apply_patch(document, deepcopy(patch))
        except (jsonpatch.JsonPatchException, jsonpatch.JsonPointerException, TypeError):
            with pytest.raises(ValueError, match="patch"):
                patched(document, patch)
        else:
            assert patched(document, patch) == expected
            applied += 1
        assert [document, patch] == untouched
    assert applied > 50


def test_copies_cannot_blow_a_document_up():
    doubling = [{"op": "copy", "from": "", "path": f"/{number}"} for number in range(40)]
    with pytest.raises(ValueError, match="more than 1,000,000 values"):
        patched({"a": list(range(1000))}, doubling)
