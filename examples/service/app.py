"""A web service that streams a team as server-sent events, and takes approvals.

    pip install fastapi uvicorn
    cd examples/service
    MODEL=script:script.yaml uvicorn app:app    # without MODEL, it uses the team's own

    curl -N localhost:8000/threads/friday/messages --json '{"text": "Announce the spring tide."}'
    curl -N localhost:8000/threads/friday/answers --json '{"id": "QUESTION-ID", "approve": true}'

It checks nobody's identity. Put your own sign-in before it, and tie each thread to its user.
"""

import json
import os
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, asynccontextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse, StreamingResponse
from pydantic import BaseModel

from agent_cockpit import Answer, CockpitError, Runner, load_team

team = load_team(str(Path(__file__).with_name("team.yaml")))
runner = Runner(team, model=os.environ.get("MODEL"))


@asynccontextmanager
async def lifespan(_: FastAPI) -> AsyncIterator[None]:
    async with runner:
        yield


app = FastAPI(lifespan=lifespan)


class Message(BaseModel):
    text: str


class Decision(BaseModel):
    id: str
    approve: bool
    text: str = ""


@app.post("/threads/{thread}/messages")
async def send(thread: str, message: Message) -> StreamingResponse:
    return await respond(runner.stream(message.text, thread=thread, requests=False))


@app.post("/threads/{thread}/answers")
async def answer(thread: str, decision: Decision) -> StreamingResponse:
    answers = {decision.id: Answer(approve=decision.approve, text=decision.text)}
    return await respond(runner.stream_resume(thread, answers, requests=False))


@app.exception_handler(CockpitError)
async def refuse(_: Request, error: CockpitError) -> JSONResponse:
    return JSONResponse({"detail": str(error)}, status_code=400)


async def respond(events: AsyncGenerator[Any, None]) -> StreamingResponse:
    # A refusal comes before the first event, while the status can still be chosen.
    first = await anext(events)

    async def frames() -> AsyncIterator[str]:
        async with aclosing(events):  # If the client hangs up, the run stops.
            yield as_frame(first)
            async for event in events:
                yield as_frame(event)

    return StreamingResponse(frames(), media_type="text/event-stream")


def as_frame(event: Any) -> str:
    if event.kind == "done":  # The whole report is more than a client should see.
        data = {"outcome": event.outcome, "output": event.output, "error": event.report["error"]}
    else:
        data = asdict(event)
    return f"event: {event.kind}\ndata: {json.dumps(data)}\n\n"
