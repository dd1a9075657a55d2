"""An OpenAI Agents team with no tracing code. Its model is a script, served on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from agents import Agent, OpenAIChatCompletionsModel, Runner, function_tool
from openai import AsyncOpenAI


def call(id, name, **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"id": id, "type": "function", "function": function}


REPLIES = {
    "historian": [{"content": "Newton tied the tides to the Moon's pull in 1687."}],
    "surveyor": [
        {"tool_calls": [call("call_range", "tide_range", place="Bay of Fundy")]},
        {"content": "The Bay of Fundy has the largest range, at 16 m."},
    ],
    "planner": [
        {
            "content": "I'll ask for the history and the numbers.",
            "tool_calls": [
                call("call_history", "ask_historian", input="Who explained the tides?"),
                call("call_numbers", "ask_surveyor", input="Where are tides largest?"),
            ],
        },
        {"content": "The Moon raises the tides, as Newton showed. In Fundy they reach 16 m."},
    ],
}


class Script(BaseHTTPRequestHandler):
    def do_POST(self):
        messages = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"]
        turn = sum(message["role"] == "assistant" for message in messages)
        reply = {"role": "assistant"} | REPLIES[messages[0]["content"]][turn]
        completion = {
            "id": "scripted",
            "object": "chat.completion",
            "created": 0,
            "model": "scripted",
            "choices": [{"index": 0, "message": reply, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110},
        }
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(completion).encode())


@function_tool
def tide_range(place: str) -> str:
    return "16 m"


server = ThreadingHTTPServer(("127.0.0.1", 0), Script)
threading.Thread(target=server.serve_forever, daemon=True).start()
client = AsyncOpenAI(base_url=f"http://127.0.0.1:{server.server_port}/v1", api_key="none")
model = OpenAIChatCompletionsModel("scripted", client)


def agent(name, *tools):
    return Agent(name=name, instructions=name, model=model, tools=list(tools))


planner = agent(
    "planner",
    agent("historian").as_tool("ask_historian", "Ask about history."),
    agent("surveyor", tide_range).as_tool("ask_surveyor", "Ask for measurements."),
)
print(Runner.run_sync(planner, input("Question: ")).final_output)
