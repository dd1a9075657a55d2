"""Usage: serve_ag_ui.py PORT SEED... Serves each seed's graph through ag-ui-langgraph."""

import sys

import uvicorn
from ag_ui_langgraph import LangGraphAgent, add_langgraph_fastapi_endpoint
from fastapi import FastAPI
from langgraph.checkpoint.memory import InMemorySaver

from tests.generated.apps.compose import compose
from tests.generated.apps.draft import app_name
from tests.generated.apps.langgraph_kit import LangGraphKit

WITH_SUBAGENT_EVENTS = {"subagent_visibility": "attributed", "emit_interrupt_outcome": True}

port, *seeds = map(int, sys.argv[1:])
app = FastAPI()
for seed in seeds:
    name = app_name(seed)
    graph = compose(LangGraphKit, "ag-ui", seed, name)
    graph.checkpointer = InMemorySaver()
    settings = WITH_SUBAGENT_EVENTS if seed % 3 == 0 else {}
    agent = LangGraphAgent(name=name, graph=graph, **settings)
    add_langgraph_fastapi_endpoint(app, agent, f"/{name}")
uvicorn.run(app, host="127.0.0.1", port=port, log_level="warning")
