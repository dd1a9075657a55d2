"""The part of the app that acts on the run. What the driver refuses, it says why."""

from functools import partial

from agent_cockpit.app.addressing import addressee, mention
from agent_cockpit.app.screens.answer import AnswerScreen, GivenAnswer
from agent_cockpit.app.screens.confirm import ConfirmScreen
from agent_cockpit.app.time_travel import TimeTravel
from agent_cockpit.core.address import address_of, is_retained
from agent_cockpit.core.branch import ROOT, Branch
from agent_cockpit.core.driver import Ability, Opening
from agent_cockpit.core.errors import CockpitError
from agent_cockpit.core.view.streams import Child
from agent_cockpit.widgets.base.messages import Typed


class Controls(TimeTravel):
    def on_typed(self, message: Typed) -> None:
        """Start a turn or, during one, speak to the root or a child. What is refused is kept."""
        if not message.text.strip():
            return
        self.action_live()
        try:
            branch, text = addressee(message.text, self.view, self.panes.selected_child)
        except CockpitError as error:
            self.warn(str(error))
            return
        steers = not is_retained(branch) and (branch or self.run_driver.refusal("steer") is None)
        if self._refused("steer" if steers else "send", branch):
            return
        self.prompt.remember(message.text)
        self.prompt.put(self.prompt.text.removeprefix(message.text))
        if steers:
            self.run_driver.steer(text, branch)
        else:
            self._carry_out(partial(self.run_driver.send, text, branch), message.text)
        if not branch:
            self.panes.reader.open(None)
            self.panes.reader.parent_pane.action_follow()
        elif is_retained(branch) and (child := self.view.children.find(branch)):
            self.panes.select(child.node)
            self.panes.reader.open(child)

    def action_type(self) -> None:
        if not (self.prompt.disabled and self._refused("send")):
            self.screen.minimize()
            self.screen.set_focus(self.prompt)

    def action_steer_child(self) -> None:
        selected = self.panes.selected_child
        if child := self._controllable(
            "send" if selected and selected.kind == "retained" else "steer"
        ):
            self.prompt.put(f"{mention(child)} {self.prompt.text}")
            self.action_type()

    def action_stop_child(self) -> None:
        if child := self._controllable("stop"):
            self.run_driver.stop(child.node.branch)

    def action_retry_child(self) -> None:
        if child := self._controllable("retry"):
            self.run_driver.retry(child.node.branch)

    def action_delete_child(self) -> None:
        def delete(confirmed: bool | None) -> None:
            if confirmed and child:
                self._carry_out(partial(self.run_driver.delete, child.node.branch))

        if child := self._controllable("delete"):
            what = f"Delete {address_of(child.node.branch)} and every agent below it"
            self.push_screen(ConfirmScreen(f"{what}, with their history and storage?"), delete)

    def action_resume(self) -> None:
        if not self._refused("resume"):
            self.action_live()
            self._carry_out(partial(self.run_driver.resume, {}))

    def action_answer(self) -> None:
        if not self.view.pending:
            self.warn("Nothing is waiting for an answer.")
        elif not self._refused("answer"):
            self.action_live()
            questions = list(self.view.pending.values())
            questions.sort(key=lambda question: question.child is not self.panes.selected_child)
            self.push_screen(AnswerScreen(questions), self._give_answer)

    def _give_answer(self, given: GivenAnswer | None) -> None:
        try:
            if given:
                self.run_driver.answer(given.question_id, given.answer)
        except CockpitError as error:
            self.warn(str(error))

    def _carry_out(self, command: Opening, typed: str = "") -> None:
        async def work() -> None:
            try:
                await command()
            except CockpitError as error:
                if not self.prompt.text:
                    self.prompt.put(typed)
                self.warn(str(error))
            self.paint()

        self.run_worker(work())

    def _controllable(self, ability: Ability) -> Child | None:
        child = self.panes.selected_child
        if self.is_in_past:
            self.warn("This is the past. Press l to return to live first.")
        elif child is None:
            self.warn("Select a child first.")
        elif not self._refused(ability, child.node.branch):
            return child
        return None

    def _refused(self, ability: Ability, branch: Branch = ROOT) -> bool:
        if refusal := self.run_driver.refusal(ability, branch):
            self.warn(refusal)
        return refusal is not None
