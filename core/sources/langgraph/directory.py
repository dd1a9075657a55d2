"""Finds out whether a server is LangGraph's, and which assistants and threads it has."""

import os
from typing import TYPE_CHECKING

from agent_cockpit.core.sources.decoding.loose_json import JsonObject, mapping, mappings, string
from agent_cockpit.core.sources.langgraph.history import read_time
from agent_cockpit.core.sources.live.client import RemoteThread
from agent_cockpit.core.sources.live.paths import path

if TYPE_CHECKING:
    from agent_cockpit.core.sources.live.http import Server

_KEY_VARIABLES = ("LANGGRAPH_API_KEY", "LANGSMITH_API_KEY", "LANGCHAIN_API_KEY")
_KEY_HEADER = "x-api-key"
_PAGE = 100


class ServerDirectory:
    """This lists what a server has, and knows each assistant by the name that is shown."""

    def __init__(self, server: "Server") -> None:
        self._server = server
        self._assistant_ids: dict[str, str] = {}
        """By the name that is shown."""
        self.other_names: set[str] = set()
        """The ids of assistants and graphs, by which a run may be started too."""

    async def is_langgraph(self) -> bool:
        """The environment's key is sent only once the server has asked for one, or is LangGraph."""
        user_gave_key = self._server.has_header(_KEY_HEADER)
        response = await self._server.probe("GET", "/info")
        if response.wants_key and not user_gave_key and _key_of_environment():
            self._add_key()
            response = await self._server.probe("GET", "/info")
        info = mapping(response.json_if_success())
        if "flags" in info or "langgraph_py_version" in info:
            return True
        if not user_gave_key:
            self._server.drop_header(_KEY_HEADER)
        return False

    async def assistants(self) -> list[str]:
        self._add_key()
        for assistant in await self._all_assistants():
            id = string(assistant.get("assistant_id"))
            name = string(assistant.get("name") or assistant.get("graph_id"))
            if name in self._assistant_ids:
                name = id
            self._assistant_ids[name] = id
            self.other_names |= {id, string(assistant.get("graph_id"))}
        return sorted(self._assistant_ids)

    def assistant_id(self, name: str) -> str:
        return self._assistant_ids.get(name, name)

    async def latest_threads(self) -> list[RemoteThread]:
        query = {"limit": _PAGE, "sort_by": "updated_at", "sort_order": "desc"}
        listed = await self._server.call("POST", "/threads/search", query)
        return [self._read_thread(thread) for thread in mappings(listed)]

    async def thread(self, id: str) -> RemoteThread:
        thread = await self._server.call("GET", path("threads", id))
        return self._read_thread(mapping(thread))

    def _add_key(self) -> None:
        if key := _key_of_environment():
            self._server.add_header(_KEY_HEADER, key)

    async def _all_assistants(self) -> list[JsonObject]:
        found: list[JsonObject] = []
        while True:
            query = {"limit": _PAGE, "offset": len(found)}
            page = mappings(await self._server.call("POST", "/assistants/search", query))
            if not page or page[0] in found:  # A server may ignore the offset.
                return found
            found += page
            if len(page) < _PAGE:
                return found

    def _read_thread(self, thread: JsonObject) -> RemoteThread:
        return RemoteThread(
            id=string(thread.get("thread_id")),
            agent=self._agent_of(mapping(thread.get("metadata"))),
            used=read_time(thread.get("updated_at")),
            status=string(thread.get("status")),
        )

    def _agent_of(self, metadata: JsonObject) -> str:
        for name, id in self._assistant_ids.items():
            if id == metadata.get("assistant_id"):
                return name
        return string(metadata.get("graph_id"))


def _key_of_environment() -> str:
    for variable in _KEY_VARIABLES:
        if key := os.environ.get(variable):
            return key.strip().strip("\"'")
    return ""
