"""Builds the paths of URLs from names that may hold anything."""

from urllib.parse import quote


def path(*names: str) -> str:
    """Whatever a name holds, it stays one segment."""
    return "".join(f"/{_segment(name)}" for name in names)


def _segment(name: str) -> str:
    if not name.strip("."):  # A server would read `..` as a step up.
        return name.replace(".", "%2E")
    return quote(name, safe="", errors="replace")
