"""The diff that the user is shown before a file is written."""

import re
from difflib import unified_diff

from agent_cockpit.core.text.secrets import without_secrets

_MOST_SHOWN = 400
_MOST_COMPARED = 5_000
"""In lines. Comparing more could take minutes."""
_CONTEXT = 3


def diff_of(path: str, before: str | None, after: str) -> str:
    """A unified diff, without secrets. `before` is None for a new file."""
    if before == after:
        return "The file would stay as it is."
    old = without_secrets(before or "").splitlines()
    new = without_secrets(after).splitlines()
    if before is not None and old == new:
        return "Only line ends or hidden secrets would change."
    # What both have at the start and at the end costs nothing to leave out.
    skipped = max(_shared_start(old, new) - _CONTEXT, 0)
    old = old[skipped:]
    new = new[skipped:]
    ending = max(_shared_start(old[::-1], new[::-1]) - _CONTEXT, 0)
    old = old[: len(old) - ending]
    new = new[: len(new) - ending]
    if min(len(old), len(new)) > _MOST_COMPARED:
        return f"The change spans {len(old):,} lines of {path}, too many to compare."
    source = "/dev/null" if before is None else path
    lines = list(unified_diff(old, new, source, path, n=_CONTEXT, lineterm=""))
    shown = [_renumbered(line, skipped) for line in lines[:_MOST_SHOWN]]
    if len(lines) > _MOST_SHOWN:
        shown.append(f"[{len(lines) - _MOST_SHOWN:,} more lines of this diff are not shown.]")
    return "\n".join(shown)


def _shared_start(these: list[str], those: list[str]) -> int:
    for place, (this, that) in enumerate(zip(these, those, strict=False)):
        if this != that:
            return place
    return min(len(these), len(those))


def _renumbered(line: str, skipped: int) -> str:
    if not line.startswith("@@"):
        return line
    return re.sub(r"(?<=[-+])\d+", lambda number: str(int(number[0]) + skipped), line)
