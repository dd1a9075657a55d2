"""Turns a key or a typed message into a Driver call."""

from functools import partial

from agent_cockpit.app.addressing import Addressed, address_message, mention
from agent_cockpit.app.screens.answer import AnswerScreen, GivenAnswer
from agent_cockpit.app.screens.confirm import ConfirmScreen
from agent_cockpit.app.services import Services
from agent_cockpit.app.time_travel import TimeTravel
from agent_cockpit.core.address import address_of, is_retained
from agent_cockpit.core.branch import ROOT, Branch
from agent_cockpit.core.driver import Ability, Driver, Opening
from agent_cockpit.core.errors import CockpitError
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.core.view.streams import Child
from agent_cockpit.widgets.inputs.prompt import Prompt
from agent_cockpit.widgets.panes import Panes


class Controls:
    """Controls is the one part of the app that commands the driver, or says why it cannot."""

    def __init__(
        self,
        app: Services,
        driver: Driver,
        live: RunView,
        panes: Panes,
        prompt: Prompt,
        time_travel: TimeTravel,
    ) -> None:
        self._app = app
        self._driver = driver
        self._live = live
        self._panes = panes
        self._prompt = prompt
        self._time_travel = time_travel

    @property
    def can_answer(self) -> bool:
        return bool(self._live.pending) and self._driver.refusal("answer") is None

    @property
    def can_resume(self) -> bool:
        return self._driver.refusal("resume") is None

    @property
    def can_stop_run(self) -> bool:
        return self._live.running and self._driver.refusal("stop") is None

    @property
    def can_stop_child(self) -> bool:
        child = self._panes.selected_child
        if child is None or self._time_travel.is_in_past or not self._live.running:
            return False
        return self._driver.refusal("stop", child.node.branch) is None

    def focus_prompt(self) -> None:
        if self._prompt.disabled and self._warn_if_refused("send"):
            return
        self._prompt.screen.minimize()
        # Widget.focus would act later, after the keys that have already arrived.
        self._prompt.screen.set_focus(self._prompt)

    def paste(self, text: str) -> None:
        self.focus_prompt()
        if not self._prompt.disabled:
            self._prompt.write(text)

    def send(self, typed: str) -> None:
        """Start a run or, during one, speak to the root or a child. What is refused is kept."""
        if not typed.strip():
            return
        self._time_travel.go_live()
        try:
            message = address_message(typed, self._live, self._panes.selected_child)
        except CockpitError as error:
            self._app.warn(str(error))
            return
        ability = self._ability_to_deliver(message)
        if self._warn_if_refused(ability, message.branch):
            return
        self._prompt.remember(typed)
        self._prompt.put(self._prompt.text.removeprefix(typed))
        if ability == "steer":
            self._driver.steer(message.text, message.branch)
        else:
            self._start(partial(self._driver.send, message.text, message.branch), typed)
        self._show_where_the_reply_comes(message.branch)

    def begin_message_to_child(self) -> None:
        selected = self._panes.selected_child
        is_asked = selected is not None and selected.kind == "retained"
        child = self._selected_child_for("send" if is_asked else "steer")
        if child:
            self._prompt.put(f"{mention(child)} {self._prompt.text}")
            self.focus_prompt()

    def stop_run(self) -> None:
        self._driver.stop()

    def stop_child(self) -> None:
        child = self._selected_child_for("stop")
        if child:
            self._driver.stop(child.node.branch)

    def retry_child(self) -> None:
        child = self._selected_child_for("retry")
        if child:
            self._driver.retry(child.node.branch)

    def delete_child(self) -> None:
        child = self._selected_child_for("delete")
        if child is None:
            return
        branch = child.node.branch

        def delete(confirmed: bool | None) -> None:
            if confirmed:
                self._start(partial(self._driver.delete, branch))

        what = f"{address_of(branch)} and every agent below it, with their history and storage"
        self._app.open_dialog(ConfirmScreen(f"Delete {what}?"), delete)

    def resume(self) -> None:
        if not self._warn_if_refused("resume"):
            self._time_travel.go_live()
            self._start(partial(self._driver.resume, {}))

    def open_inbox(self) -> None:
        if not self._live.pending:
            self._app.warn("Nothing is waiting for an answer.")
            return
        if self._warn_if_refused("answer"):
            return
        self._time_travel.go_live()
        selected = self._panes.selected_child
        selected_first = sorted(
            self._live.pending.values(), key=lambda question: question.child is not selected
        )
        self._app.open_dialog(AnswerScreen(selected_first), self._answer)

    def _answer(self, given: GivenAnswer | None) -> None:
        if given is None:
            return
        try:
            self._driver.answer(given.question_id, given.answer)
        except CockpitError as error:
            self._app.warn(str(error))

    def _ability_to_deliver(self, message: Addressed) -> Ability:
        if is_retained(message.branch):
            return "send"
        if message.branch or self._driver.refusal("steer") is None:
            return "steer"
        return "send"

    def _show_where_the_reply_comes(self, branch: Branch) -> None:
        if branch == ROOT:
            self._panes.follow_parent()
            return
        child = self._live.children.find(branch)
        if child and is_retained(branch):
            self._panes.select(child.node)
            self._panes.reader.open(child)

    def _start(self, command: Opening, typed: str = "") -> None:
        """Carry out a command that takes time. If it fails, `typed` returns to the prompt."""

        async def carry_out() -> None:
            try:
                await command()
            except CockpitError as error:
                if not self._prompt.text:
                    self._prompt.put(typed)
                self._app.warn(str(error))
            self._app.paint()

        self._app.start_task(carry_out())

    def _selected_child_for(self, ability: Ability) -> Child | None:
        """The selected child if this can be done to it. Otherwise the user is told why not."""
        child = self._panes.selected_child
        if self._time_travel.is_in_past:
            self._app.warn("This is the past. Press l to return to live first.")
            return None
        if child is None:
            self._app.warn("Select a child first.")
            return None
        if self._warn_if_refused(ability, child.node.branch):
            return None
        return child

    def _warn_if_refused(self, ability: Ability, branch: Branch = ROOT) -> bool:
        refusal = self._driver.refusal(ability, branch)
        if refusal is not None:
            self._app.warn(refusal)
        return refusal is not None
