"""The client of a LangGraph server."""

import asyncio
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import groupby

from agent_cockpit.core import events as ev
from agent_cockpit.core.errors import ServerError
from agent_cockpit.core.formats.json import Json, parse_json
from agent_cockpit.core.formats.sse import Frame
from agent_cockpit.core.messages import Message
from agent_cockpit.core.sources.decoding.decoder import Packet
from agent_cockpit.core.sources.decoding.frames import events_of
from agent_cockpit.core.sources.decoding.loose_json import mapping, mappings, new_id, string
from agent_cockpit.core.sources.langgraph import history
from agent_cockpit.core.sources.langgraph.decoder import LangGraphDecoder
from agent_cockpit.core.sources.langgraph.interrupts import BREAKPOINT, resume_value
from agent_cockpit.core.sources.live.client import Client, Follow, RemoteThread, Replies
from agent_cockpit.core.sources.live.http import Server, SseResponse, path

KEY_VARIABLES = ("LANGGRAPH_API_KEY", "LANGSMITH_API_KEY", "LANGCHAIN_API_KEY")
REJOIN_WAITS = (0.0, 0.5, 1.0, 2.0, 4.0)
"""Seconds before each try. Any frame that arrives starts the count afresh."""

# `tasks` ties each child to its call before its first word, on old servers too.
_MODES = ["messages-tuple", "values", "updates", "custom", "tasks"]
_PATIENCE = 20
"""The server sends a heartbeat every 5 s."""
_UNDER_WAY = ("pending", "running")
_PAGE = 100


class LangGraphClient(Client):
    SOURCE = "langgraph"
    HAS_HEARTBEAT = True
    decoder: LangGraphDecoder

    def __init__(self, server: Server, user: str) -> None:
        super().__init__(server, user)
        self.decoder = LangGraphDecoder()
        self._assistants: dict[str, str] = {}
        """Ids, by the name that is shown."""
        self._other_names: set[str] = set()
        self._finished: set[str] = set()
        self._exists = self._watching = False
        self._last_id = ""

    async def is_served(self) -> bool:
        """The environment's key is sent only once the server has asked for one, or is LangGraph."""
        response = await self.server.probe("GET", "/info")
        had_key = self.server.has_header("x-api-key")
        if response.status_code in (401, 403) and not had_key and self._add_key():
            response = await self.server.probe("GET", "/info")
        with suppress(ValueError):
            if response.is_success and {"flags", "langgraph_py_version"} & {
                *mapping(response.json())
            }:
                return True
        if not had_key:
            self.server.drop_header("x-api-key")
        return False

    async def agents(self) -> list[str]:
        self._add_key()
        found: list[dict[str, Json]] = []
        while len(found) % _PAGE == 0:
            query = {"limit": _PAGE, "offset": len(found)}
            page = mappings(await self.server.call("POST", "/assistants/search", query))
            if not page or page[0] in found:
                break
            found += page
        for each in found:
            id = string(each.get("assistant_id"))
            name = string(each.get("name") or each.get("graph_id"))
            self._assistants[id if name in self._assistants else name] = id
            self._other_names |= {id, string(each.get("graph_id"))}
        return sorted(self._assistants)

    async def threads(self, agents: list[str]) -> list[RemoteThread]:
        query = {"limit": _PAGE, "sort_by": "updated_at", "sort_order": "desc"}
        found = map(
            self._thread, mappings(await self.server.call("POST", "/threads/search", query))
        )
        return [thread for thread in found if thread.agent in (*agents, "")]

    async def find_thread(self, id: str, agents: list[str]) -> RemoteThread:
        return self._thread(mapping(await self.server.call("GET", path("threads", id))))

    def accepts(self, agent: str) -> bool:
        return agent in self._other_names

    def recall(self, event: ev.Event) -> None:
        if isinstance(event, ev.RunEnded) and event.mark:
            self._finished.add(event.mark)

    async def catch_up(self) -> Follow | None:
        self._exists = True
        listed = await self.server.call("GET", f"{self._path}/runs?limit={_PAGE}")
        runs = {string(run.get("run_id")): run for run in mappings(listed)}
        live = next((id for id in reversed(runs) if runs[id].get("status") in _UNDER_WAY), None)
        # A resumable run is streamed again from its start, which says more than checkpoints do.
        replayed = live if live and mapping(runs[live].get("kwargs")).get("resumable") else None
        found = await history.checkpoints(self.server, self._path)
        await self._retell([c for c in found if history.run_of(c) != replayed], runs, live)
        if live is None:
            return None
        self.emit(self.decoder.begin(live, self.clock()))
        return partial(self._follow, live, "-1" if replayed else "")

    def message(self, text: str) -> Json:
        return {"input": {"messages": [{"type": "human", "content": text, "id": new_id()}]}}

    def answers(self, replies: Replies) -> Json:
        values = {asked.question_id: resume_value(asked, answer) for asked, answer in replies}
        if BREAKPOINT in values:
            return {"input": None}
        has_ids = all(mapping(asked.form).get("has_id") for asked, _ in replies)
        return {"command": {"resume": values if has_ids else next(iter(values.values()))}}

    async def run(self, request: Json) -> None:
        if not self._exists:
            query = {"thread_id": self.thread, "if_exists": "do_nothing"}
            await self.server.call("POST", "/threads", query)
            self._exists = True
        body = request | {
            "assistant_id": self._assistants.get(self.agent, self.agent),
            "stream_mode": _MODES,
            "stream_subgraphs": True,
            "stream_resumable": True,
            "multitask_strategy": "reject",
        }
        if self._watching:
            await self.server.call("POST", f"{self._path}/runs", body)
            return
        self._last_id = "-1"
        try:
            async with self.server.stream(
                "POST", f"{self._path}/runs/stream", body, _PATIENCE
            ) as stream:
                run_id = stream.headers.get("content-location", "").rpartition("/runs/")[2]
                self.emit(self.decoder.begin(run_id, self.clock()))
                for sent in mappings(mapping(request.get("input")).get("messages")):
                    message = Message(sent["id"], "user", text=sent["content"])
                    self.emit([ev.MessageDone(message=message, time=self.clock())])
                await self._relay(stream)
        except ServerError:
            if not self.decoder.in_run:
                raise
        await self._follow(self.decoder.run_id, self._last_id)

    async def cancel(self) -> bool:
        if not (self.decoder.in_run and self.decoder.run_id):
            return False
        where = f"{self._run_path(self.decoder.run_id)}/cancel?wait=false&action=interrupt"
        try:
            await self.server.call("POST", where)
        except ServerError as error:
            if error.status not in (404, 409):  # Those say that it has just ended.
                raise
        return True

    def hang_up(self) -> str:
        return "Cockpit left while this run was going. It goes on at the server."

    async def watch(self) -> None:
        self._watching, last_id, waits = True, "", iter(REJOIN_WAITS)
        while True:
            try:
                async with self.server.stream(
                    "GET", f"{self._path}/stream", None, _PATIENCE, last_id
                ) as stream:
                    if not last_id:
                        # The stream is open first, so no run falls between it and the history.
                        await self._catch_up_whole()
                    async for frame in stream.frames():
                        last_id, waits = frame.id or last_id, iter(REJOIN_WAITS)
                        await self._watched(frame)
                problem = ServerError(f"{self.server.shown} keeps closing the thread's stream.")
            except ServerError as error:
                problem = error
            if (wait := next(waits, None)) is None or 400 <= (problem.status or 0) < 500:
                raise problem
            await asyncio.sleep(wait)

    @property
    def _path(self) -> str:
        return path("threads", self.thread)

    def _run_path(self, run_id: str) -> str:
        return self._path + path("runs", run_id)

    def _add_key(self) -> bool:
        key = next(filter(None, map(os.environ.get, KEY_VARIABLES)), "").strip().strip("\"'")
        if key:
            self.server.add_header("x-api-key", key)
        return bool(key)

    def _thread(self, thread: dict[str, Json]) -> RemoteThread:
        metadata = mapping(thread.get("metadata"))
        names = (n for n, id in self._assistants.items() if id == metadata.get("assistant_id"))
        return RemoteThread(
            string(thread.get("thread_id")),
            next(names, string(metadata.get("graph_id"))),
            history.when(thread.get("updated_at")),
            string(thread.get("status")),
        )

    async def _relay(self, stream: SseResponse) -> None:
        async for frame in stream.frames():
            self.emit(events_of(self.decoder, frame, self.server.shown, self.clock()))
            self._last_id = frame.id or self._last_id

    async def _follow(self, run_id: str, last_id: str) -> None:
        """Rejoin until the run is over and all of it is here. A closed stream proves neither."""
        self._last_id, waits = last_id, iter(REJOIN_WAITS)
        while self.decoder.in_run and run_id:
            before = self._last_id
            try:
                run = mapping(await self.server.call("GET", self._run_path(run_id)))
                is_over = run.get("status") not in _UNDER_WAY
                # Without ids, a server would send again what is here already.
                can_resume = before != "-1" or not self.decoder.has_synced
                if can_resume or not is_over:
                    where = f"{self._run_path(run_id)}/stream"
                    resume_at = before if can_resume else ""
                    async with self.server.stream(
                        "GET", where, None, _PATIENCE, resume_at
                    ) as stream:
                        await self._relay(stream)
                if is_over:
                    self._conclude(run, self.clock())
                    break
                problem = ServerError(f"{self.server.shown} keeps closing the run's stream.")
            except ServerError as error:
                problem = error
            waits = iter(REJOIN_WAITS) if self._last_id != before else waits
            if (wait := next(waits, None)) is None or 400 <= (problem.status or 0) < 500:
                self.finish(f"The run was lost, and could not be rejoined. {problem}")
            else:
                await asyncio.sleep(wait)
        self.finish()

    def _conclude(self, run: dict[str, Json], time: float | None) -> None:
        """The bytes cannot tell a cancelled run from a lost connection, but its status can."""
        status = run.get("status", "success")
        if status == "success" or (status == "interrupted" and self.decoder.paused):
            self.emit(self.decoder.end("success", None, time))
        elif status == "interrupted":
            self.emit(self.decoder.end("aborted", ev.CANCELLED, time))
        else:
            self.emit(self.decoder.end("error", f"The run ended with the status {status}.", time))

    async def _retell(
        self, found: list[history.Checkpoint], runs: dict[str, dict[str, Json]], live: str | None
    ) -> None:
        by_id, latest = {history.id_of(each): each for each in found}, ""
        for run_id, group in groupby(found, history.run_of):
            steps = list(group)
            parent, time = history.parent_of(steps[0]), history.when(steps[0].get("created_at"))
            has_forked, latest = bool(latest) and parent != latest, history.id_of(steps[-1])
            if run_id in self._finished:
                self.decoder.remember(steps[-1].get("values"))
                continue
            self.emit(self.decoder.begin(run_id, time))
            if has_forked:
                self.emit([self.decoder.fork_to(by_id.get(parent, {}).get("values"), time)])
            for step in steps:
                self._decode([history.state_packet(step)])
                async for packet in history.task_packets(
                    self.server, self._path, step, step is found[-1]
                ):
                    self._decode([packet])
            if run_id != live:
                self._conclude(runs.get(run_id, {}), history.when(steps[-1].get("created_at")))

    def _decode(self, packets: Iterable[Packet]) -> None:
        self.emit(event for packet in packets for event in self.decoder.decode(packet))

    async def _catch_up_whole(self) -> None:
        if follow := await self.catch_up():
            await follow()

    async def _watched(self, frame: Frame) -> None:
        about: dict[str, Json] = {}
        with suppress(ValueError):
            about = mapping(parse_json(frame.data)) if frame.event == "metadata" else {}
        run_id = string(about.get("run_id"))
        if about.get("status") == "run_done":
            if self.decoder.in_run:
                await self._wind_up(self.decoder.run_id)
        elif self.decoder.in_run or (run_id and run_id not in self._finished):
            self.emit(events_of(self.decoder, frame, self.server.shown, self.clock()))

    async def _wind_up(self, run_id: str) -> None:
        """A watched run has the modes that its creator chose, which may show no state."""
        state = mapping(await self.server.call("GET", f"{self._path}/state"))
        if history.run_of(state) == run_id:
            self._decode([replace(history.state_packet(state), time=self.clock())])
            if asks := state.get("interrupts"):
                self._decode([Packet("updates", {"__interrupt__": asks}, time=self.clock())])
        run = mapping(await self.server.call("GET", self._run_path(run_id)))
        self._conclude({} if run.get("status") in _UNDER_WAY else run, self.clock())
        self.finish()
