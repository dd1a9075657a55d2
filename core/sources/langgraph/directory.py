"""Finds out whether a server is LangGraph's, and which assistants, threads and runs it has."""

import os
from typing import TYPE_CHECKING

from agent_cockpit.core.errors import ServerError
from agent_cockpit.core.sources.decoding.loose_json import JsonObject, mapping, mappings, string
from agent_cockpit.core.sources.langgraph.history import read_time
from agent_cockpit.core.sources.live.client import RemoteThread
from agent_cockpit.core.sources.live.paths import path

if TYPE_CHECKING:
    from agent_cockpit.core.sources.live.http import Server

_KEY_VARIABLES = ("LANGGRAPH_API_KEY", "LANGSMITH_API_KEY", "LANGCHAIN_API_KEY")
_KEY_HEADER = "x-api-key"
_PAGE = 100
_MOST_ASSISTANTS = 100_000
_THREAD_FIELDS = {"select": ["thread_id", "metadata", "updated_at", "status"]}
"""Otherwise each thread comes with its whole state."""


class ServerDirectory:
    """This lists what a server has, and knows each assistant by the name that is shown."""

    def __init__(self, server: "Server") -> None:
        self._server = server
        self._assistant_ids: dict[str, str] = {}
        """By the name that is shown."""
        self.other_names: set[str] = set()
        """The ids of assistants and graphs, by which a run may be started too."""
        self.is_javascript = False
        """LangGraph.js has no heartbeat or thread stream, and pages history its own way."""
        self._info: JsonObject | None = None
        self._graphs: dict[str, str] = {}
        """By the id of an assistant."""

    async def is_langgraph(self) -> bool:
        """The environment's key is sent only once the server has asked for one, or is LangGraph."""
        user_gave_key = self._server.has_header(_KEY_HEADER)
        response = await self._server.probe("GET", "/info")
        if response.wants_key and not user_gave_key and _key_of_environment():
            self._add_key()
            response = await self._server.probe("GET", "/info")
        info = mapping(response.json_if_success())
        if "flags" in info or "langgraph_py_version" in info:
            self._info = info
            return True
        if not user_gave_key:
            self._server.drop_header(_KEY_HEADER)
        return False

    async def assistants(self) -> list[str]:
        self._add_key()
        if self._info is None:  # With --source, nothing has asked yet.
            self._info = await self._described("/info")
        self.is_javascript = self._info.get("context") == "js"
        for assistant in await self._search("/assistants/search", {}, _MOST_ASSISTANTS):
            id = string(assistant.get("assistant_id"))
            name = string(assistant.get("name") or assistant.get("graph_id"))
            if name in self._assistant_ids:
                name = id
            self._assistant_ids[name] = id
            graph = string(assistant.get("graph_id"))
            self.other_names |= {id, graph}
            self._graphs[id] = graph
        return sorted(self._assistant_ids)

    def assistant_id(self, name: str) -> str:
        return self._assistant_ids.get(name, name)

    def graph_id(self, name: str) -> str:
        return self._graphs.get(self.assistant_id(name), name)

    async def about_assistant(self, name: str, what: str) -> JsonObject:
        """Its "schemas" or its "graph". Empty if the server cannot say."""
        id = self.assistant_id(name)
        if id not in self._graphs:  # It is named by its graph, which these routes do not take.
            id = next((each for each, graph in self._graphs.items() if graph == name), id)
        return await self._described(path("assistants", id, what))

    async def threads(self, agents: list[str], most: int) -> list[RemoteThread]:
        """The latest first. If one agent is wanted, the server leaves out the others' threads."""
        query: JsonObject = {"sort_by": "updated_at", "sort_order": "desc"}
        if len(agents) == 1 and len(self._assistant_ids) > 1:
            query["metadata"] = self._metadata_of(agents[0])
        listed = await self._search("/threads/search", query | _THREAD_FIELDS, most)
        return [self._read_thread(thread) for thread in listed]

    async def thread(self, id: str) -> RemoteThread:
        thread = await self._server.call("GET", path("threads", id))
        return self._read_thread(mapping(thread))

    async def runs(self, thread: str) -> dict[str, JsonObject]:
        """By id, the oldest first."""
        found: dict[str, JsonObject] = {}
        while True:
            where = f"{path('threads', thread, 'runs')}?limit={_PAGE}&offset={len(found)}"
            page = mappings(await self._server.call("GET", where))
            count_before = len(found)
            found |= {string(run.get("run_id")): run for run in page}
            if len(page) < _PAGE or len(found) == count_before:
                break
        in_order = sorted(found, key=lambda id: string(found[id].get("created_at")))
        return {id: found[id] for id in in_order}

    def _add_key(self) -> None:
        if key := _key_of_environment():
            self._server.add_header(_KEY_HEADER, key)

    async def _described(self, where: str) -> JsonObject:
        try:
            return mapping(await self._server.call("GET", where))
        except ServerError as error:
            if error.status is None:  # It could not be reached.
                raise
            return {}

    def _metadata_of(self, agent: str) -> JsonObject:
        id = self.assistant_id(agent)
        return {"assistant_id": id} if id in self._graphs else {"graph_id": agent}

    async def _search(self, where: str, query: JsonObject, most: int) -> list[JsonObject]:
        found: list[JsonObject] = []
        while len(found) < most:
            limit = min(_PAGE, most - len(found))
            asked = query | {"limit": limit, "offset": len(found)}
            page = mappings(await self._server.call("POST", where, asked))
            if not page or page[:1] == found[:1]:  # A server may ignore the offset.
                break
            found += page
            if len(page) < limit:
                break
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
