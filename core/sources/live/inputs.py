"""Checks what the user wants a run started with, before anything is made on the server."""

from dataclasses import replace

from agent_cockpit.core.driver import InputForm
from agent_cockpit.core.errors import InputError
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.sources.live import schemas
from agent_cockpit.core.sources.live.client import Client
from agent_cockpit.core.sources.live.options import Part


class RunInputs:
    """This holds a client's JSON to what its source takes, and to its server's schemas."""

    def __init__(self, client: Client, title: str) -> None:
        self._client = client
        self._title = title
        self._has_schemas = False

    async def check_options(self) -> None:
        for part, value in self._client.options.given().items():
            await self.check(part, value)

    async def check(self, part: Part, value: Json) -> None:
        if part not in self._client.TAKES:
            takes = ", ".join(["a prompt", *(f"--{each}" for each in self._client.TAKES)])
            raise InputError(f"{self._title} has no place for --{part}. It takes: {takes}.")
        if value is None:
            raise InputError(f"The {part} is null. Give {{}} for an empty one.")
        await self._fetch_schemas()
        if schema := self._client.schemas.get(part):
            schemas.check(value, schema, part)

    async def form(self, *, is_first: bool) -> InputForm | None:
        if "input" not in self._client.TAKES:
            return None
        await self._fetch_schemas()
        schema = self._client.schemas.get("input")
        template = schemas.template(schema) if schema else {}
        return InputForm(template, schema, self._client.takes_text(), is_first)

    async def request(self, value: Json, text: str) -> Json:
        """`value` is None for a plain message."""
        await self._fetch_schemas()
        if value is None:
            return self._client.message(text)
        return self._client.input(value, text)

    def drop_state(self) -> None:
        self._client.options = replace(self._client.options, state=None)

    async def _fetch_schemas(self) -> None:
        if not self._has_schemas:
            self._client.schemas = await self._client.fetch_schemas()
            self._has_schemas = True
