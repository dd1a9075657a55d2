"""What the user has chosen in the app. Losing it costs a key press, so no fault here is fatal."""

import json
import os

from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.store.sqlite import default_home

VERSION = 1
_NAME = "preferences.json"


def read_preferences() -> dict[str, Json]:
    try:
        saved = json.loads((default_home() / _NAME).read_bytes())
    except (OSError, ValueError, RecursionError):
        return {}
    return saved if isinstance(saved, dict) else {}


def save_preference(name: str, value: Json) -> None:
    """Replace the file whole, so that no reader sees half of it. Raises OSError."""
    home = default_home()
    home.mkdir(parents=True, exist_ok=True, mode=0o700)
    draft = home / f"{_NAME}.{os.getpid()}"
    draft.touch(mode=0o600)
    preferences = {"version": VERSION, **read_preferences(), name: value}
    draft.write_text(json.dumps(preferences))
    draft.replace(home / _NAME)
