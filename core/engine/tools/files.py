"""The built-in tools that read the working folder, and nothing outside it."""

import os
from collections.abc import Iterable, Iterator
from fnmatch import fnmatch
from itertools import islice
from pathlib import Path

from agent_cockpit.core.engine.tools.function import ToolError
from agent_cockpit.core.formats.encoding import encoding_of

MOST_FILES = 500
MOST_MATCHES = 100
MOST_CHARACTERS = 40_000
LARGEST_FILE = 10_000_000
_SKIPPED_FOLDERS = {"__pycache__", "node_modules", "venv"}


def list_files(path: str = ".", pattern: str = "*") -> str:
    """List the files under a folder, at any depth. `pattern` filters them, such as '*.py'."""
    names = (_shown(file) for file in _files(path, pattern))
    return _listing(names, MOST_FILES, "No files match.")


def read_file(path: str, start_line: int = 1) -> str:
    """Read a text file. A long one comes in parts: go on from `start_line`."""
    kept: list[str] = []
    size = 0
    lines = _text(confined(path), path).split("\n")
    for number, line in islice(enumerate(lines, 1), max(start_line - 1, 0), None):
        if size + len(line) > MOST_CHARACTERS and kept:
            kept.append(
                f"[Cut here. Go on with start_line={number}; there are {len(lines)} lines.]"
            )
            break
        too_long = len(line) > MOST_CHARACTERS
        kept.append(
            line[:MOST_CHARACTERS] + "[The rest of this line is cut.]" if too_long else line
        )
        size += len(line) + 1
    if not kept:
        raise ToolError(f"{path} has only {len(lines)} lines.")
    return "\n".join(kept)


def search_files(query: str, path: str = ".", pattern: str = "*") -> str:
    """Find the lines that contain `query`, as plain text in any letter case."""
    return _listing(_matches(query.casefold(), _files(path, pattern)), MOST_MATCHES, "No matches.")


def confined(path: str | Path, *, must_exist: bool = True) -> Path:
    """Where the path really leads, after every symlink, if that is in the working folder."""
    folder = Path.cwd().resolve()
    try:
        target = (folder / path).resolve()
        inside = target.is_relative_to(folder)
        exists = inside and target.exists()
    except (OSError, ValueError, RuntimeError):
        raise ToolError(f"{str(path)!r} is not a usable path.") from None
    if not inside:
        raise ToolError(f"{path} is outside the working folder. Give a path inside it.")
    if must_exist and not exists:
        raise ToolError(f"{path} does not exist. list_files shows what does.")
    # What a tool reads goes to the model and into the journal.
    if target.name.split(".")[:2] == ["", "env"] and target.suffix != ".example":
        raise ToolError(f"{path} may hold keys, so tools leave it alone.")
    return target


def _files(path: str, pattern: str) -> Iterator[Path]:
    start = confined(path)
    if not start.is_dir():
        yield start
    for folder, folders, names in os.walk(start):
        folders[:] = sorted(f for f in folders if f[0] != "." and f not in _SKIPPED_FOLDERS)
        for file in (Path(folder, name) for name in sorted(names) if name[0] != "."):
            if _fits(file.relative_to(start), pattern) and _is_inside(file):
                yield file


def _fits(file: Path, pattern: str) -> bool:
    # `*` crosses folders here, so `**/` adds nothing.
    pattern = pattern.replace("**/", "*")
    return fnmatch(file.name, pattern) or fnmatch(file.as_posix(), pattern)


def _is_inside(file: Path) -> bool:
    try:
        return confined(file).is_file()
    except ToolError:
        return False


def _text(file: Path, shown: str) -> str:
    if not file.is_file():
        raise ToolError(f"{shown} is not a file. For a folder, use list_files.")
    if file.stat().st_size > LARGEST_FILE:
        raise ToolError(f"{shown} is over {LARGEST_FILE:,} bytes, too large to read.")
    try:
        data = file.read_bytes()
    except OSError as error:
        raise ToolError(f"Cannot read {shown}: {error.strerror}.") from None
    text = data.decode(encoding_of(data), errors="replace")
    if "\0" in text:
        raise ToolError(f"{shown} is not a text file.")
    return text


def _matches(query: str, files: Iterable[Path]) -> Iterator[str]:
    for file in files:
        try:
            lines = _text(file, file.name).split("\n")
        except ToolError:
            continue
        for number, line in enumerate(lines, 1):
            if query in line.casefold():
                yield f"{_shown(file)}:{number}: {line.strip()[:200]}"


def _shown(file: Path) -> str:
    return file.relative_to(Path.cwd().resolve()).as_posix()


def _listing(lines: Iterable[str], most: int, if_none: str) -> str:
    found = list(islice(lines, most + 1))
    if len(found) > most:
        found[most] = f"[Only the first {most} are shown. Narrow the path or pattern.]"
    return "\n".join(found) or if_none
