"""A LangChain chat model that plays a script, and streams as OpenAI's or Anthropic's does."""

import json
import time
import uuid
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.language_models.chat_models import generate_from_stream
from langchain_core.messages import AIMessageChunk
from langchain_core.outputs import ChatGenerationChunk
from langchain_core.utils.function_calling import convert_to_openai_tool


class ScriptedChat(BaseChatModel):
    script: Any
    model_name: str

    @property
    def _provider(self):
        return "anthropic" if self.model_name.startswith("claude") else "openai"

    @property
    def _llm_type(self):
        return f"{self._provider}-chat"

    @property
    def _identifying_params(self):
        return {"model": self.model_name}

    def _get_ls_params(self, **_):
        return {
            "ls_provider": self._provider,
            "ls_model_name": self.model_name,
            "ls_model_type": "chat",
        }

    def bind_tools(self, tools, **_):
        return self.bind(tools=[convert_to_openai_tool(tool) for tool in tools])

    def _generate(self, messages, stop=None, run_manager=None, **options):
        return generate_from_stream(self._stream(messages, **options))

    def _stream(self, messages, stop=None, run_manager=None, tools=(), **_):
        names = [tool["function"]["name"] for tool in tools]
        answer = self.script.answer(self.model_name, as_text(messages), names)
        for text in answer.chunks:
            time.sleep(self.script.pace)
            blocks = [{"type": "text", "text": text, "index": 0}]
            yield _chunk(blocks if self._provider == "anthropic" else text)
        if answer.error:
            raise ConnectionError(answer.error)
        for index, call in enumerate(answer.calls):
            opening = {"id": f"call_{uuid.uuid4().hex[:12]}", "name": call.name, "args": ""}
            rest = {"id": None, "name": None, "args": json.dumps(call.args)}
            yield _chunk(tool_call_chunks=[opening | {"index": index}])
            yield _chunk(tool_call_chunks=[rest | {"index": index}])
        usage = {
            "input_tokens": answer.input_tokens,
            "output_tokens": answer.output_tokens,
            "total_tokens": answer.input_tokens + answer.output_tokens,
        }
        metadata = {"model_name": self.model_name, "model_provider": self._provider}
        metadata |= self._ending(answer)
        yield _chunk(usage_metadata=usage, response_metadata=metadata, chunk_position="last")

    def _ending(self, answer):
        if self._provider == "anthropic":
            return {"stop_reason": "max_tokens" if answer.is_cut else "end_turn"}
        return {"finish_reason": "length" if answer.is_cut else "stop"}


def as_text(messages):
    return "\n".join(f"{each.text} {getattr(each, 'tool_calls', '')}" for each in messages)


def _chunk(content="", **fields):
    return ChatGenerationChunk(message=AIMessageChunk(content=content, **fields))
