"""Plays a generated team's scripts as an OpenAI-compatible server."""

import json
import uuid

from tests.generated.apps.log import markers
from tests.model_server import ModelServer, delta, refusing, stream


class ScriptServer(ModelServer):
    def __init__(self, scripts):
        super().__init__()
        self._scripts = {f"MK-{name}-sys": script for name, script in scripts.items()}

    def answer(self, body):
        request = json.loads(body)
        text = "\n".join(_as_text(message) for message in request["messages"])
        tools = [tool["function"]["name"] for tool in request.get("tools", [])]
        answer = self._scripts[markers(text)[0]].answer(request["model"], text, tools)
        if answer.error:
            return refusing(400, answer.error)
        chunks = [delta(content=chunk) for chunk in answer.chunks]
        for index, call in enumerate(answer.calls):
            function = {"name": call.name, "arguments": json.dumps(call.args)}
            made = {"index": index, "id": f"call_{uuid.uuid4().hex[:12]}", "function": function}
            chunks.append(delta(tool_calls=[made]))
        usage = {"prompt_tokens": answer.input_tokens, "completion_tokens": answer.output_tokens}
        ending = delta("length" if answer.is_cut else "stop")
        return stream(*chunks, ending, {"choices": [], "usage": usage})


def _as_text(message):
    calls = [call["function"]["arguments"] for call in message.get("tool_calls", [])]
    return " ".join([message.get("content") or "", *calls])
