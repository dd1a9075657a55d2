"""Lends the terminal to the user's own editor."""

import os
import shlex
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from textual.app import App, SuspendNotSupported

from agent_cockpit.core.errors import InputError


def edit_outside(app: App[Any], text: str) -> str:
    """The text as the user saves it. Raises InputError if the editor fails or is abandoned."""
    editor = os.environ.get("VISUAL", "").strip() or os.environ.get("EDITOR", "").strip()
    if not editor:
        raise InputError("No editor is set. Set EDITOR, or edit the text here.")
    try:
        with TemporaryDirectory(prefix="cockpit-") as folder:
            file = Path(folder) / "message.md"
            file.write_text(text + "\n", encoding="utf-8", errors="replace")
            status = _run_in_terminal(app, f"{editor} {shlex.quote(str(file))}")
            if status:
                raise InputError(f"{editor} ended with status {status}, so nothing has changed.")
            return file.read_text(encoding="utf-8-sig").removesuffix("\n")
    except UnicodeDecodeError as error:
        raise InputError(f"{editor} did not save the text as UTF-8. Set it to do so.") from error
    except OSError as error:
        raise InputError(f"The text cannot be handed to {editor}: {error.strerror}.") from error
    except SuspendNotSupported as error:
        raise InputError("This terminal cannot be lent to an editor. Edit it here.") from error


def _run_in_terminal(app: App[Any], command: str) -> int:
    """As git does, it leaves the editor's arguments to the shell."""
    with app.suspend():
        # While the app runs, only these two streams still lead to the terminal.
        done = subprocess.run(
            command, shell=True, stdin=sys.__stdin__, stdout=sys.__stdout__, stderr=sys.__stdout__
        )
    return done.returncode
