"""The terminal app: its layout and its keys."""

import time
from collections.abc import Callable
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType

from agent_cockpit.app.controls import Controls
from agent_cockpit.app.inspection import Inspection
from agent_cockpit.app.keys import GROUPS, KEYS, PANE_HINTS, Focus, Key, bindings, help_for
from agent_cockpit.app.screens.confirm import ConfirmScreen
from agent_cockpit.app.screens.help import HelpScreen
from agent_cockpit.app.screens.palette import PaletteScreen
from agent_cockpit.core.driver import Driver, Opening, Recording
from agent_cockpit.core.errors import CockpitError
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.widgets.bars.key_hints import Hint, KeyHints
from agent_cockpit.widgets.base.node_list import NodeList
from agent_cockpit.widgets.transcript.pane import TranscriptPane

_INVITATION = "Message, or @ to speak to one agent"


class CockpitApp(Controls, Inspection):
    ALLOW_IN_MAXIMIZED_VIEW = "StatusBar, Scrubber, KeyHints"
    ESCAPE_TO_MINIMIZE = False
    BINDINGS: ClassVar[list[BindingType]] = bindings()

    def __init__(
        self,
        driver: Driver,
        view: RunView,
        opening: Opening | None = None,
        *,
        invitation: str | None = None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        refusal = driver.refusal("send") if isinstance(driver, Recording) else None
        super().__init__(driver, view, invitation or refusal or _INVITATION, clock)
        self.failure: CockpitError | None = None
        """What closed the app early, for the command to report."""
        self.wants_another_thread = False
        self.hints, self._opening = KeyHints(), opening

    def compose(self) -> ComposeResult:
        yield from (self.status_bar, self.panes, self.scrubber, self.prompt, self.hints)

    def on_mount(self) -> None:
        self.panes.sidebar.focus()
        self.run_worker(self._start())

    async def _start(self) -> None:
        try:
            await self.run_driver.open(self.take_event, attended=True)
            self.is_reading = False
            for entry in self.view.parent.transcript.entries:
                if entry.author == "user":
                    self.prompt.remember(str(entry.text))
            self.paint()
            if self._opening:
                await self._opening()
            elif not self.prompt.disabled:
                self.prompt.focus()
        except CockpitError as error:
            self.failure = error
            self.exit()
        self._offer_keys()

    def paint(self) -> None:
        super().paint()
        self._offer_keys()

    def on_descendant_focus(self) -> None:
        self._offer_keys()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """These keys come before a dialog's own, but mean nothing there."""
        return action not in ("command_palette", "type") or len(self.screen_stack) == 1

    def action_advise(self, action: str) -> None:
        self.warn(KEYS[action].advice)

    def action_command_palette(self) -> None:
        self.push_screen(PaletteScreen(GROUPS), self._run_from_palette)

    async def _run_from_palette(self, key: Key | None) -> None:
        if key is None:
            return

        async def run(confirmed: bool | None) -> None:
            if confirmed:
                await self.run_action(key.action)

        if key.needs_intent:
            self.push_screen(ConfirmScreen(f"{key.effect}?"), run)
        else:
            await self.run_action(key.action)

    def action_go_back(self) -> None:
        if self.prompt.has_focus and not self.panes.reader.child:
            (self.panes.timeline if self.panes.timeline.display else self.panes.sidebar).focus()
        elif self.panes.can_go_back:
            self.panes.go_back()
        else:
            self.action_live()
        self.paint()

    def action_interrupt(self) -> None:
        if self.screen.get_selected_text():
            self.action_copy()
        elif self.prompt.has_focus and self.prompt.selected_text:
            self.prompt.action_copy()
        elif self._can_stop:
            self.run_driver.stop()
        else:
            self.exit()

    def action_threads(self) -> None:
        if self._can_stop:
            self.warn("A run is going. Wait for it, or stop it with ctrl+c first.")
        else:
            self.wants_another_thread = True
            self.exit()

    def action_help(self) -> None:
        self.push_screen(HelpScreen(help_for(self._place)))

    @property
    def _can_stop(self) -> bool:
        return self.view.running and self.run_driver.refusal("stop") is None

    @property
    def _place(self) -> Focus:
        focused = self.panes.screen.focused
        if isinstance(focused, NodeList):
            return Focus.LIST
        if isinstance(focused, TranscriptPane):
            return Focus.TRANSCRIPT
        return Focus.PROMPT if focused is self.prompt else Focus.STATE

    def _offer_keys(self) -> None:
        if not (self.is_running and self.panes.is_attached):
            return
        refusal, place = self.run_driver.refusal, self._place
        typing, child = place is Focus.PROMPT, self.panes.selected_child
        urgent = {
            "answer": self.view.pending and refusal("answer") is None,
            "type": not (typing or self.prompt.disabled),
            "resume": refusal("resume") is None,
            "interrupt": self._can_stop,
            "findings": self.findings,
            "go_back": typing or self.panes.can_go_back,
        }
        first = [action for action, matters in urgent.items() if matters]
        rest = ["saw", "why", "search", "timeline", "filter", "parent_state", "command_palette"]
        if typing:
            rest = ["parent_state", "command_palette"]
        elif self.is_in_past:
            first += ["live", "play", "step(-1)", "step(1)", "scrub(-1)", "scrub(1)"]
        elif child and self.view.running and refusal("stop", child.node.branch) is None:
            rest[2:2] = ["stop_child", "retry_child", "steer_child"]

        def hints(actions: list[str]) -> list[Hint]:
            return [KEYS[action].as_hint(typing=typing) for action in actions]

        offered = [*hints(first), *PANE_HINTS[place], *hints(rest)]
        self.hints.offer(offered, always=hints(["help", "quit"]))
