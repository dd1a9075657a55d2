"""Builds the frames of a LangGraph stream, in the shapes that real servers send."""

import json

PUSH = "__pregel_push"
USAGE = {"input_tokens": 10, "output_tokens": 5}


def run(*frames, id="r"):
    pairs = [("metadata", {"run_id": id})]
    for frame in frames:
        pairs += frame if isinstance(frame, list) else [frame]
    return "".join(f"event: {name}\ndata: {json.dumps(data)}\n\n" for name, data in pairs).encode()


def human(text, **fields):
    return {"type": "human", "id": text, "content": text} | fields


def ai(text, *calls, **fields):
    return {"type": "ai", "id": text, "content": text, "tool_calls": list(calls)} | fields


def call(name, id="c", **args):
    return {"id": id, "name": name, "args": args}


def result(text, call_id="c", **fields):
    return {"type": "tool", "id": text, "content": text, "tool_call_id": call_id} | fields


def values(*messages, inside="", **keys):
    return f"values|{inside}".rstrip("|"), {"messages": list(messages)} | keys


class Task:
    """One run of a node. Each method gives what a mode says of it."""

    def __init__(self, label, *, inside="", sent=False, step=1, **metadata):
        self.node, _, self.id = label.partition(":")
        self.suffix = f"|{inside}" if inside else ""
        self.triggers = [PUSH] if sent else [f"branch:to:{self.node}"]
        self.metadata = {
            "langgraph_node": self.node,
            "langgraph_step": step,
            "langgraph_triggers": self.triggers,
            "langgraph_checkpoint_ns": f"{inside}|{label}".lstrip("|"),
        } | metadata

    def starts(self, given=None):
        start = {"id": self.id, "name": self.node, "input": given, "triggers": self.triggers}
        return f"tasks{self.suffix}", start

    def chunk(self, text, id, **fields):
        chunk = {"type": "AIMessageChunk", "id": id, "content": text, "chunk_position": None}
        model = {"ls_provider": "openai", "ls_model_name": "gpt-5-mini"}
        return f"messages{self.suffix}", [chunk | fields, self.metadata | model]

    def says(self, text, finish="stop"):
        ending = {"response_metadata": {"finish_reason": finish}, "usage_metadata": USAGE}
        return [self.chunk(text, text), self.chunk("", text, chunk_position="last", **ending)]

    def update(self, *messages, **keys):
        if messages:
            keys["messages"] = list(messages)
        return f"updates{self.suffix}", {self.node: keys}

    def ends(self, *messages, **keys):
        update = self.update(*messages, **keys)
        return [update, self.reports(result=update[1][self.node])]

    def fails(self, message):
        return self.reports(error={"error": "ValueError", "message": message})

    def reports(self, **outcome):
        return f"tasks{self.suffix}", {"id": self.id, "name": self.node} | outcome

    def callback(self, kind, run_id, *, name=None, tags=("graph:step:1",), **data):
        about = {"event": f"on_{kind}", "run_id": run_id, "name": name or self.node}
        return "events", about | {"tags": list(tags), "metadata": self.metadata, "data": data}

    def requests(self, run_id, *messages, tags=()):
        given = {"messages": [list(messages)]}
        return self.callback("chat_model_start", run_id, tags=tags, input=given)
