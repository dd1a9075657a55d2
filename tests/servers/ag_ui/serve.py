"""Usage: serve.py PORT. The team with sub-agent events on, and with the adapter's defaults."""

import sys

import uvicorn
from ag_ui_langgraph import LangGraphAgent, add_langgraph_fastapi_endpoint
from fastapi import FastAPI
from langchain_team import team
from langgraph.checkpoint.memory import InMemorySaver

ATTRIBUTED = {
    "subagent_visibility": "attributed",
    "emit_interrupt_outcome": True,
    "emit_raw_events": False,
}

app = FastAPI()
for name, settings in {"lead": ATTRIBUTED, "defaults": {}}.items():
    agent = LangGraphAgent(name=name, graph=team(checkpointer=InMemorySaver()), **settings)
    add_langgraph_fastapi_endpoint(app, agent, f"/{name}")
uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[1]), log_level="warning")
