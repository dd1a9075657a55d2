"""Bundled teams. Each folder holds a team file and the script of its replies."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from agent_cockpit.core.errors import InputError, suggest
from agent_cockpit.core.view.guide import Guide

if TYPE_CHECKING:
    from agent_cockpit.core.engine.team.team import Team
    from agent_cockpit.core.models.scripted import ScriptedModel

PROMPTS = {
    "crossing": ["Which day this weekend should we sail to the island?"],
    "tides": ["How do tides work, and how big do they get?"],
    "dispatch": ["Can I still get the 9:40 ferry to the island?"],
    "approval": ["Announce Saturday's spring tide."],
    "inbox": ["Plan a weekend at the Bay of Fundy.", "Actually, let's leave a day later."],
    "swarm": ["Survey the whole coast."],
}
# Each sentence fits a terminal of 80 columns.
GUIDES = {
    "crossing": Guide(
        while_running="Four children work at once. Keep an eye on the one named lock.",
        on_finding="The answer sounds right, but Cockpit found a bug. Press `!` to see it.",
        after_evidence='Mend it: open lock, press `E`, add " on Saturdays." and press `ctrl+s`.',
        in_fork="This fork reused all that your edit did not touch. Press `D` to compare.",
    )
}


@dataclass(frozen=True, slots=True)
class Demo:
    """A demo is a bundled team with its scripted model, and the messages to send it."""

    team: "Team"
    model: "ScriptedModel"
    prompts: list[str]


def load_demo(name: str, *, fast: bool = False) -> Demo:
    # Imported late, so that listing the demos does not load the engine.
    from agent_cockpit.core.engine.team.file import load_team
    from agent_cockpit.core.models.scripted import load_script

    if name not in PROMPTS:
        raise InputError(f"There is no demo named {name!r}. {suggest(name, PROMPTS)}")
    folder = Path(__file__).parent / name
    model = load_script(folder / "script.yaml")
    if fast:
        model.pace = 0
    return Demo(load_team(folder / "team.yaml"), model, PROMPTS[name])
