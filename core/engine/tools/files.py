"""The built-in tools that read and write the working folder, and nothing outside it."""

import os
import re
import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatch
from itertools import islice
from pathlib import Path

from agent_cockpit.core.engine.tools.diff import diff_of
from agent_cockpit.core.engine.tools.function import ToolError
from agent_cockpit.core.engine.tools.running_call import running_call
from agent_cockpit.core.formats.encoding import decode, encoding_of
from agent_cockpit.core.text.display import counted

MOST_FILES = 500
MOST_MATCHES = 100
MOST_CHARACTERS = 40_000
LARGEST_FILE = 10_000_000
_LONGEST_MATCH = 200
_SKIPPED_FOLDERS = {"__pycache__", "node_modules", "venv"}
_writing = threading.Lock()
"""The calls of one reply run at once, and two edits of one file must both last."""


def list_files(path: str = ".", pattern: str = "*") -> str:
    """List the files under a folder, at any depth. `pattern` filters them, such as '*.py'."""
    names = (_shown(file) for file in _files(path, pattern))
    return _listing(names, MOST_FILES) or "No files match."


def read_file(path: str, start_line: int = 1) -> str:
    """Read a text file. A long one comes in parts: go on from `start_line`."""
    lines = _hidden_lines(_text(_existing(path), path))
    if start_line > len(lines):
        raise ToolError(f"{path} has only {len(lines)} lines.")
    first = max(start_line, 1)
    kept: list[str] = []
    size = 0
    for number, line in enumerate(lines[first - 1 :], first):
        if kept and size + len(line) > MOST_CHARACTERS:
            hint = f"[Cut here. Go on with start_line={number}; there are {len(lines)} lines.]"
            kept.append(hint)
            break
        if len(line) > MOST_CHARACTERS:
            kept.append(line[:MOST_CHARACTERS] + "[The rest of this line is cut.]")
        else:
            kept.append(line)
        size += len(line) + 1
    return "\n".join(kept)


def search_files(query: str, path: str = ".", pattern: str = "*") -> str:
    """Find the lines that contain `query`, as plain text in any letter case."""
    matches = _matches(query.casefold(), _files(path, pattern))
    return _listing(matches, MOST_MATCHES) or "No matches."


def write_file(path: str, content: str) -> str:
    """Create a text file, or replace all that it holds."""
    data = content.encode()
    with _writing:
        _write(path, data)
    return f"Wrote {counted(len(data), 'byte')} to {path}."


def edit_file(path: str, old_text: str, new_text: str, replace_all: bool = False) -> str:
    """Replace `old_text` in a text file. It must match exactly, and once unless `replace_all`."""
    with _writing:
        edit = _edit_of(path, old_text, new_text, replace_all)
        _write(path, edit.after.encode(edit.encoding))
    return f"Replaced {counted(edit.places, 'place')} in {path}."


def diff_of_write(path: str, content: str) -> str:
    """What `write_file` would change. Raises ToolError."""
    target = _confined(path)
    before = _text(target, path) if target.exists() else None
    return diff_of(path, before, content)


def diff_of_edit(path: str, old_text: str, new_text: str, replace_all: bool = False) -> str:
    """What `edit_file` would change. Raises ToolError."""
    edit = _edit_of(path, old_text, new_text, replace_all)
    return diff_of(path, edit.before, edit.after)


@dataclass(frozen=True, slots=True)
class _Edit:
    before: str
    after: str
    encoding: str
    places: int


def _edit_of(path: str, old_text: str, new_text: str, replace_all: bool) -> _Edit:
    file = _existing(path)
    before = _text(file, path)
    data = file.read_bytes()
    encoding = encoding_of(data)
    if before.encode(encoding) != data:
        raise ToolError(f"{path} is not UTF-8, so an edit would change other parts of it.")
    if not old_text:
        raise ToolError("old_text is empty. Give the text to replace, or use write_file.")
    if "\r\n" in before and before.count("\r\n") == before.count("\n"):
        old_text = _with_windows_line_ends(old_text)
        new_text = _with_windows_line_ends(new_text)
    places = before.count(old_text)
    if not places:
        raise ToolError(f"old_text is not in {path}. Read the file, and copy the text exactly.")
    if places > 1 and not replace_all:
        raise ToolError(
            f"old_text is in {path} {places} times. Give more of the text, or set replace_all."
        )
    return _Edit(before, before.replace(old_text, new_text), encoding, places)


def _with_windows_line_ends(text: str) -> str:
    return re.sub(r"\r?\n", "\r\n", text)


def _write(path: str, data: bytes) -> None:
    target = _confined(path)
    try:
        if target.exists() and not target.is_file():
            raise ToolError(f"{path} is not a file.")
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(data)
    except OSError as error:
        raise ToolError(f"Cannot write {path}: {error.strerror}.") from None


def _confined(path: str | Path) -> Path:
    """Where the path really leads, after every symlink, if that is in the working folder."""
    folder = Path.cwd().resolve()
    try:
        target = (folder / path).resolve()
    except (OSError, ValueError, RuntimeError):
        raise ToolError(f"{str(path)!r} is not a usable path.") from None
    if not target.is_relative_to(folder):
        raise ToolError(f"{path} is outside the working folder. Give a path inside it.")
    # What a tool reads goes to the model and into the journal.
    if _is_env_file(target):
        raise ToolError(f"{path} may hold keys, so tools leave it alone.")
    return target


def _existing(path: str) -> Path:
    target = _confined(path)
    try:
        exists = target.exists()
    except OSError:
        raise ToolError(f"{path!r} is not a usable path.") from None
    if not exists:
        raise ToolError(f"{path} does not exist. list_files shows what does.")
    return target


def _is_env_file(file: Path) -> bool:
    if file.suffix == ".example":
        return False
    return file.name == ".env" or file.name.startswith(".env.")


def _files(path: str, pattern: str) -> Iterator[Path]:
    start = _existing(path)
    if not start.is_dir():
        yield start
        return
    for folder, subfolders, names in os.walk(start):
        subfolders[:] = sorted(filter(_is_searched_folder, subfolders))
        for name in sorted(names):
            file = Path(folder, name)
            if _fits(file.relative_to(start), pattern) and _is_listed(file):
                yield file


def _is_searched_folder(name: str) -> bool:
    return not name.startswith(".") and name not in _SKIPPED_FOLDERS


def _fits(file: Path, pattern: str) -> bool:
    # `*` crosses folders here, so `**/` adds nothing.
    pattern = pattern.replace("**/", "*")
    return fnmatch(file.name, pattern) or fnmatch(file.as_posix(), pattern)


def _is_listed(file: Path) -> bool:
    if file.name.startswith("."):
        return False
    try:
        return _confined(file).is_file()
    except (ToolError, OSError):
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
    text = decode(data, errors="replace")
    if "\0" in text:
        raise ToolError(f"{shown} is not a text file.")
    return text


def _hidden_lines(text: str) -> list[str]:
    return running_call().hide(text).split("\n")


def _matches(query: str, files: Iterable[Path]) -> Iterator[str]:
    for file in files:
        try:
            text = _text(file, file.name)
        except ToolError:
            continue
        if query not in text.casefold():
            continue
        for number, line in enumerate(_hidden_lines(text), 1):
            if query in line.casefold():
                yield f"{_shown(file)}:{number}: {line.strip()[:_LONGEST_MATCH]}"


def _shown(file: Path) -> str:
    return file.relative_to(Path.cwd().resolve()).as_posix()


def _listing(lines: Iterable[str], most: int) -> str:
    found = list(islice(lines, most + 1))
    if len(found) > most:
        found[most] = f"[Only the first {most} are shown. Narrow the path or pattern.]"
    return "\n".join(found)
