"""Starts a run with JSON, for a graph that takes more than a message."""

from agent_cockpit.app.screens.run_input import GivenInput, InputScreen
from agent_cockpit.app.services import Services
from agent_cockpit.core.driver import Driver, InputDriver
from agent_cockpit.core.errors import CockpitError
from agent_cockpit.core.formats.json import Json
from agent_cockpit.widgets.inputs.editor import editable_json

_TAKES_ONLY_MESSAGES = "This agent takes only messages. Press i to write one."


class RunInput:
    """RunInput offers the server's template to fill in, and keeps what the user last wrote."""

    def __init__(self, app: Services, driver: Driver) -> None:
        self._app = app
        self._driver = driver
        self._draft = ""

    def open(self) -> None:
        refusal = self._driver.refusal("send")
        if refusal:
            self._app.warn(refusal)
        elif isinstance(self._driver, InputDriver):
            self._app.start_task(self._offer(self._driver))
        else:
            self._app.warn(_TAKES_ONLY_MESSAGES)

    async def is_needed(self) -> bool:
        """Whether no message can start a run."""
        if not isinstance(self._driver, InputDriver):
            return False
        form = await self._driver.input_form()
        return form is not None and not form.takes_text

    async def _offer(self, driver: InputDriver) -> None:
        try:
            form = await driver.input_form()
        except CockpitError as error:
            self._app.warn(str(error))
            return
        if form is None:
            self._app.warn(_TAKES_ONLY_MESSAGES)
            return
        dialog = InputScreen(self._draft or editable_json(form.template), driver.check_input)

        def on_close(given: GivenInput | None) -> None:
            self._draft = dialog.editor.text
            if given:
                self._app.start_task(self._send(driver, given.value))

        self._app.open_dialog(dialog, on_close)

    async def _send(self, driver: InputDriver, value: Json) -> None:
        try:
            await driver.send_input(value)
        except CockpitError as error:
            self._app.warn(str(error))
        self._app.paint()
