"""Reads the `.env` file beside a team, where users keep their keys."""

import os
from io import StringIO
from pathlib import Path

from agent_cockpit.core.errors import InputError
from agent_cockpit.core.formats.small_file import read_text


def read_dotenv(folder: Path) -> None:
    """A variable that is set already keeps its value."""
    path = folder / ".env"
    if not path.is_file():  # A virtual environment may have this name.
        return
    from dotenv import dotenv_values

    for name, value in dotenv_values(stream=StringIO(read_text(path))).items():
        # Commands that load no team must find the same journal.
        if value is None or name in os.environ or name == "COCKPIT_HOME":
            continue
        try:
            os.environ[name] = value
        except (ValueError, OSError):
            raise InputError(f"{path} holds a line that is not NAME=value. Mend it.") from None
