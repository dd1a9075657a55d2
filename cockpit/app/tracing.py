"""The app for `trace`: it follows conversations as they arrive, and types to the program."""

from rich.text import Text
from textual import events

from agent_cockpit.app.app import CockpitApp
from agent_cockpit.app.screens.tracing import ConversationsScreen, OutputScreen
from agent_cockpit.core import events as ev
from agent_cockpit.core.driver import About
from agent_cockpit.core.sources.otel import advice
from agent_cockpit.core.sources.otel.conversations import Conversation
from agent_cockpit.core.sources.otel.driver import TraceDriver
from agent_cockpit.core.sources.otel.program import Program
from agent_cockpit.core.sources.otel.session import Session
from agent_cockpit.core.sources.otel.traces import events_of
from agent_cockpit.core.text.display import clean, counted
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.widgets.base.messages import Typed

_LIST_HINT = "ctrl+o lists the conversations"


class TraceApp(CockpitApp):
    """TraceApp moves on to each new conversation, until the user begins to look into one."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._shown: Conversation | None = None
        self._known: set[Conversation] = set()
        self._is_following = True
        self._has_told_of_end = False
        self._trace_driver = TraceDriver(About("otel", session.url, "trace"), self._events_shown)
        invitation = f"Listening on {session.url} · {_LIST_HINT}"
        if session.program:
            invitation = f"Type a line to the program · {_LIST_HINT} and its output"
        super().__init__(self._trace_driver, RunView(), invitation=invitation)
        self.prompt.disabled = session.program is None
        self.handlers["threads"] = self._open_list
        self._interrupt_otherwise = self.handlers["interrupt"]
        self.handlers["interrupt"] = self._interrupt_program

    def on_ready(self) -> None:
        # The session's tasks are outside the app's context, which its timers need.
        self._session.on_change = lambda: self.call_later(self._take_news)
        self._session.on_warning = lambda warning: self.call_later(self.warn, warning)
        self._take_news()

    async def on_event(self, event: events.Event) -> None:
        is_use = isinstance(event, events.Key | events.MouseDown | events.MouseScrollUp)
        if is_use and self._shown and not self.prompt.has_focus:
            self._is_following = False
        await super().on_event(event)

    def on_typed(self, message: Typed) -> None:
        message.prevent_default()
        program = self._session.program
        if program and program.status is None:
            program.type_line(message.text)
            self.prompt.put("")
        else:
            self.warn("The program has ended.")

    def _events_shown(self) -> list[ev.Event]:
        session = self._session
        if self._shown:
            return events_of(self._shown.turns, is_over=session.is_over)
        waiting = f"Set OTEL_EXPORTER_OTLP_ENDPOINT={session.url} for your program."
        if session.program:
            waiting = f"{session.program.title}: {_state_of(session.program)}."
        silence = advice.about_silence(session.traces.span_count)
        return [ev.Warned(warning=f"{silence}\n\n{waiting}")]

    def _take_news(self) -> None:
        if not self.is_running:
            return
        conversations = self._session.conversations.all
        new = [each for each in conversations if each not in self._known]
        self._known.update(new)
        if self._shown not in conversations:
            self._shown = conversations[-1] if conversations else None
        elif new and self._is_following and self._shown and self._shown.turns[-1].is_whole:
            self._shown = new[-1]
        if new and len(conversations) > 1:
            self.clear_notifications()
            count = counted(len(conversations), "conversation")
            self.notify(f"{count} so far. {_LIST_HINT}.", markup=False)
        self._show()
        if isinstance(self.screen, ConversationsScreen):
            self.screen.relist()
        program = self._session.program
        if program and program.status is not None and not self._has_told_of_end:
            self._has_told_of_end = True
            self.warn(f"The program {_state_of(program)}. ctrl+o has its output.")

    def _show(self) -> None:
        if self._shown:
            self._trace_driver.about = self._shown.about
        self._trace_driver.catch_up()

    def _open_list(self) -> None:
        self.open_dialog(ConversationsScreen(self._session), self._open_choice)

    def _open_choice(self, choice: Conversation | Program | None) -> None:
        if isinstance(choice, Program):
            program = choice
            self.open_dialog(OutputScreen(program.title, lambda: Text(clean(program.output))))
        elif choice and choice.turns:
            self._shown = choice
            self._is_following = False
            self._show()

    def _interrupt_program(self) -> None:
        program = self._session.program
        has_selection = self.screen.get_selected_text() or self.prompt.selected_text
        if program and program.status is None and not has_selection:
            program.interrupt()
        else:
            self._interrupt_otherwise()


def _state_of(program: Program) -> str:
    return "running" if program.status is None else f"ended with status {program.status}"
