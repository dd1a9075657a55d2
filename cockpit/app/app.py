"""The terminal app: it builds the panes and the parts that work them, and hands out the keys."""

import time
from collections.abc import Callable, Coroutine
from functools import partial
from typing import ClassVar, TypeVar

from textual import events
from textual.app import ComposeResult
from textual.binding import BindingType

from agent_cockpit.app.addressing import completion
from agent_cockpit.app.alerts import Alerts
from agent_cockpit.app.base import ThemedApp
from agent_cockpit.app.controls import Controls
from agent_cockpit.app.forking import Forking, Forks
from agent_cockpit.app.frames import Frames
from agent_cockpit.app.hints import ALWAYS, Situation, hints_for, hints_of
from agent_cockpit.app.inspection import Inspection
from agent_cockpit.app.keys import GROUPS, KEYS, Focus, Key, bindings, help_for
from agent_cockpit.app.preferences import read_preferences
from agent_cockpit.app.run_input import RunInput
from agent_cockpit.app.screens.confirm import ConfirmScreen
from agent_cockpit.app.screens.dialog import Dialog
from agent_cockpit.app.screens.help import HelpScreen
from agent_cockpit.app.screens.palette import PaletteScreen
from agent_cockpit.app.services import Services
from agent_cockpit.app.time_travel import TimeTravel
from agent_cockpit.core.driver import Driver, Opening, Recording
from agent_cockpit.core.errors import CockpitError
from agent_cockpit.core.events import Event, Retold
from agent_cockpit.core.store.fork import Fork
from agent_cockpit.core.text.display import clean, counted
from agent_cockpit.core.view.guide import Guide
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.core.view.tape import Tape
from agent_cockpit.widgets.bars.guide_line import GuideLine
from agent_cockpit.widgets.bars.key_hints import KeyHints
from agent_cockpit.widgets.bars.scrubber import Scrubber
from agent_cockpit.widgets.bars.status_bar import Status, StatusBar
from agent_cockpit.widgets.base.messages import Scrubbed, Typed
from agent_cockpit.widgets.base.node_list import NodeList
from agent_cockpit.widgets.inputs.prompt import Prompt
from agent_cockpit.widgets.panes import Panes
from agent_cockpit.widgets.room import WIDE
from agent_cockpit.widgets.transcript.pane import TranscriptPane

Result = TypeVar("Result")
_INVITATION = "Message, or @ to speak to one agent"
_WORK_IN_DIALOGS = ("interrupt", "quit")
_TEXT_IN_PROMPT = ("type", "search")


class CockpitApp(ThemedApp[None]):
    """CockpitApp shows one thread as its driver tells it, and lets the user act on it."""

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
        forks: Forks | None = None,
        guide: Guide | None = None,
    ) -> None:
        super().__init__()
        self.run_driver = driver
        self.view = view
        """The live view. In the past, the panes have another."""
        self.tape = Tape()
        self.failure: CockpitError | None = None
        """What closed the app early, for the command to report."""
        self.wants_another_thread = False
        self.fork: Fork | None = None
        """The fork that the user has left this thread for, for the command to show next."""
        self._opening = opening
        self._clock = clock
        self._guide = guide
        self._is_reading = True
        self._was_retold = False

        self.status_bar = StatusBar(Status(view, driver.about))
        self.panes = Panes(view)
        self.panes.wants_wall = read_preferences().get("wall") is not False
        self.scrubber = Scrubber()
        self.guide_line = GuideLine()
        self.prompt = _prompt_for(driver, view, invitation)
        self.hints = KeyHints()

        services: Services = self
        self.frames = Frames(services, view, self.panes.reader)
        self.time_travel = TimeTravel(services, view, self.tape, self.panes, self.scrubber)
        self.controls = Controls(services, driver, view, self.panes, self.prompt, self.time_travel)
        self.inspection = Inspection(services, self.panes)
        self.forking = Forking(services, forks, view, self.panes, self.controls, self._leave_for)
        self._run_input = RunInput(services, driver)
        self._alerts = Alerts(services, driver, view, clock)
        self.handlers = self._handlers_by_action()

    def _handlers_by_action(self) -> dict[str, Callable[[], object]]:
        """Who carries out each action of keys.py."""
        return {
            "saw": self.inspection.show_what_it_saw,
            "why": self.inspection.show_why,
            "findings": self.inspection.show_findings,
            "visits": self.inspection.show_visits,
            "cost": self.inspection.show_cost,
            "search": self.inspection.search,
            "timeline": self.panes.toggle_timeline,
            "filter": self.panes.cycle_filter,
            "parent_state": self.panes.toggle_parent_state,
            "pin": self.panes.toggle_pin,
            "wall": self._toggle_wall,
            "turn_page": self._turn_page,
            "maximise": self.panes.toggle_maximised,
            "type": self.controls.focus_prompt,
            "input": self._run_input.open,
            "answer": self.controls.open_inbox,
            "steer_child": self.controls.begin_message_to_child,
            "stop_child": self.controls.stop_child,
            "retry_child": self.controls.retry_child,
            "delete_child": self.controls.delete_child,
            "resume": self.controls.resume,
            "edit": self.forking.edit,
            "compare": lambda: self.forking.compare(self.run_driver.about),
            "play": self.time_travel.play_or_pause,
            "step_back": partial(self.time_travel.step, -1),
            "step_forward": partial(self.time_travel.step, 1),
            "scrub_back": partial(self.time_travel.scrub, -1),
            "scrub_forward": partial(self.time_travel.scrub, 1),
            "first_error": self.time_travel.go_to_first_error,
            "live": self.time_travel.go_live,
            "interrupt": self._interrupt,
            "go_back": self._go_back,
            "copy": self._copy,
            "threads": self._leave_for_picker,
            "switch_theme": self.switch_theme,
            "command_palette": self._open_palette,
            "help": self._open_help,
            "quit": self.exit,
        }

    def compose(self) -> ComposeResult:
        yield self.status_bar
        yield self.panes
        yield self.scrubber
        yield self.guide_line
        yield self.prompt
        yield self.hints

    def on_mount(self) -> None:
        self.panes.sidebar.focus()
        self.start_task(self._open_thread())

    async def _open_thread(self) -> None:
        try:
            await self.run_driver.open(self.take_event, attended=True)
            self._is_reading = False
            for entry in self.view.parent.transcript.entries:
                if entry.is_from_user:
                    self.prompt.remember(str(entry.text))
            self.paint()
            if self._opening:
                await self._opening()
            elif await self._run_input.is_needed() and not self.view.parent.visits:
                self._run_input.open()
            elif not self.prompt.disabled:
                self.prompt.focus()
        except CockpitError as error:
            self.failure = error
            self.exit()
        self._update_hints()

    # From an event to the screen.

    def take_event(self, event: Event) -> None:
        """Fold at once and paint later, so that a burst of events costs one frame."""
        if type(event) is Retold:
            self._start_again(event)
            return
        self.tape.append(event)
        self.view.apply(event)
        if self.view.first_error and self.tape.first_error is None:
            self.tape.first_error = len(self.tape.events)
        if self.is_running:
            self.frames.note_event(event)

    def _start_again(self, event: Retold) -> None:
        """The panes move to the new fold once it is whole, so that the user keeps their place."""
        self.time_travel.go_live()
        self.tape.clear()
        self.view.apply(event)
        self._was_retold = True
        self.call_next(self.paint)

    def paint(self) -> None:
        if self._was_retold:
            self._was_retold = False
            self.inspection.review_again()
            self.view.changes.take()
            self.panes.switch_to(self.view)
        shown = self.panes.view
        about = self.run_driver.about
        now = self._time_shown()
        findings = self.inspection.findings()
        status = Status(
            shown,
            about,
            findings=len(findings),
            has_error=any(finding.severity == "error" for finding in findings),
            quiet=shown.children.count_quiet(now),
            events_read=self.view.clock.count if self._is_reading else 0,
        )
        self.status_bar.show(status)
        self.panes.take_in(shown.changes.take(), now, about.root)
        self.time_travel.update_scrubber()
        self._update_hints()
        self._alerts.ring_for_new_questions()
        if shown is self.view:
            self._alerts.announce_new_finding(findings)

    def _time_shown(self) -> float:
        """The clocks of a paused run, or of the past, stand where the events stop."""
        shown = self.panes.view
        if shown is self.view and shown.running:
            return self._clock()
        return shown.clock.now or 0

    def _update_hints(self) -> None:
        if not (self.is_running and self.panes.is_attached):
            return
        situation = Situation(
            focus=self._focus,
            is_in_past=self.time_travel.is_in_past,
            has_findings=bool(self.inspection.findings()),
            can_answer=self.controls.can_answer,
            can_write=not self.prompt.disabled,
            can_resume=self.controls.can_resume,
            can_stop_run=self.controls.can_stop_run,
            can_stop_child=self.controls.can_stop_child,
            can_go_back=self.panes.can_go_back,
            can_fork=self.forking.can_fork,
            can_compare=self.forking.can_compare,
        )
        self.hints.offer(hints_for(situation), always=hints_of(ALWAYS, situation.focus))
        if self._guide:
            step = self._guide.step(
                self.view,
                has_findings=situation.has_findings,
                has_seen_findings=self.inspection.has_shown_findings,
            )
            self.guide_line.show(step)

    @property
    def _focus(self) -> Focus:
        focused = self.panes.screen.focused
        if isinstance(focused, NodeList):
            return Focus.LIST
        if isinstance(focused, TranscriptPane):
            return Focus.TRANSCRIPT
        if focused is self.prompt:
            return Focus.PROMPT
        return Focus.STATE

    # From the user to a part.

    def action_do(self, action: str) -> None:
        self.handlers[action]()
        self.paint()

    def action_advise(self, action: str) -> None:
        self.warn(KEYS[action].advice)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Some keys come first, and must still leave a dialog its keys and the prompt its text."""
        if action != "do":
            return True
        if self._shows_dialog:
            return parameters[0] in _WORK_IN_DIALOGS
        if self.focused is self.prompt:
            return parameters[0] not in _TEXT_IN_PROMPT
        return True

    @property
    def _shows_dialog(self) -> bool:
        return len(self.screen_stack) > 1

    def on_typed(self, message: Typed) -> None:
        self.forking.send(message.text)

    def on_paste(self, event: events.Paste) -> None:
        """A paste that lands on a pane can only have been meant for the prompt."""
        if not self._shows_dialog:
            self.controls.paste(event.text)

    def on_scrubbed(self, message: Scrubbed) -> None:
        self.time_travel.seek(message.position)

    def on_text_area_changed(self) -> None:
        self.frames.note_typing()

    def on_descendant_focus(self) -> None:
        self._update_hints()

    # What the parts ask of the app.

    def open_dialog(
        self, dialog: Dialog[Result], then: Callable[[Result | None], None] | None = None
    ) -> None:
        self.push_screen(dialog, then)

    def start_task(self, work: Coroutine[None, None, None]) -> None:
        self.run_worker(work)

    # The actions that concern the app as a whole.

    def _go_back(self) -> None:
        if self.prompt.has_focus and not self.panes.reader.child:
            self.panes.focus_children()
        elif self.panes.can_go_back:
            self.panes.go_back()
        else:
            self.time_travel.go_live()

    def _toggle_wall(self) -> None:
        self.panes.wants_wall = not self.panes.wants_wall
        self.remember("wall", self.panes.wants_wall)
        if not self.panes.wants_wall:
            self.notify("The wall stays off until you press W again.")

    def _turn_page(self) -> None:
        if self.panes.details.display:
            self.panes.details.turn_page()
        else:
            self.warn(f"That column needs a terminal of {WIDE} columns. Try v, V, s or t.")

    def _interrupt(self) -> None:
        if self.screen.get_selected_text():
            self._copy()
        elif self.prompt.has_focus and self.prompt.selected_text:
            self.prompt.action_copy()
        elif self.controls.can_stop_run:
            self.controls.stop_run()
        else:
            self.exit()

    def _copy(self) -> None:
        """Through the terminal, so that it reaches the user's own clipboard over SSH too."""
        text = clean(self.screen.get_selected_text() or self.inspection.subject_text())
        if not text:
            self.warn("There is nothing here to copy.")
            return
        self.copy_to_clipboard(text)
        self.screen.clear_selection()
        self.notify(f"Copied {counted(len(text), 'character')}.", markup=False, timeout=2)

    def _leave_for_picker(self) -> None:
        if self.controls.can_stop_run:
            self.warn("A run is going. Wait for it, or stop it with ctrl+c first.")
            return
        self.wants_another_thread = True
        self.exit()

    def _leave_for(self, fork: Fork) -> None:
        self.fork = fork
        self.exit()

    def _open_help(self) -> None:
        self.open_dialog(HelpScreen(help_for(self._focus)))

    def _open_palette(self) -> None:
        self.open_dialog(PaletteScreen(GROUPS), self._do_from_palette)

    def _do_from_palette(self, key: Key | None) -> None:
        if key is None:
            return

        def do_if(confirmed: bool | None) -> None:
            if confirmed:
                self.action_do(key.action)

        if key.needs_intent:
            self.open_dialog(ConfirmScreen(f"{key.effect}?"), do_if)
        else:
            self.action_do(key.action)


def _prompt_for(driver: Driver, view: RunView, invitation: str | None) -> Prompt:
    is_replay = isinstance(driver, Recording)
    if is_replay and not invitation:
        invitation = driver.refusal("send")
    return Prompt(partial(completion, view=view), invitation or _INVITATION, disabled=is_replay)
