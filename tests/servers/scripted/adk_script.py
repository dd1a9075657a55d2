"""An ADK model that plays a list of replies, and logs each request beside the gate."""

import json
import os
from pathlib import Path

from google.adk.agents import LlmAgent
from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_response import LlmResponse
from google.genai import types

USAGE = types.GenerateContentResponseUsageMetadata(
    prompt_token_count=100,
    tool_use_prompt_token_count=20,
    cached_content_token_count=30,
    candidates_token_count=7,
    thoughts_token_count=3,
)


def call(name, **args):
    return types.Part.from_function_call(name=name, args=args)


class Scripted(BaseLlm):
    """Each reply is a text, a list of calls, an error code or an exception. They go round."""

    agent: str
    replies: list
    calls: int = 0

    async def generate_content_async(self, llm_request, stream=False):
        self.log(llm_request)
        reply = self.replies[self.calls % len(self.replies)]
        self.calls += 1
        ending = {"usage_metadata": USAGE, "model_version": self.model}
        if isinstance(reply, Exception):
            raise reply
        if isinstance(reply, types.FinishReason):
            yield LlmResponse(error_code=reply, finish_reason=reply, **ending)
            return
        if stream and isinstance(reply, str):
            yield LlmResponse(content=types.ModelContent(reply), partial=True)
        parts = types.ModelContent(reply).model_copy(deep=True).parts
        content = types.Content(role="model", parts=parts)
        yield LlmResponse(content=content, finish_reason=types.FinishReason.STOP, **ending)

    def log(self, request):
        entry = {
            "agent": self.agent,
            "instruction": request.config.system_instruction or "",
            "tools": list(request.tools_dict),
            "texts": [part.text for each in request.contents for part in each.parts if part.text],
        }
        with Path(os.environ["GATE"]).with_name("requests.jsonl").open("a") as log:
            print(json.dumps(entry), file=log)


def agent(name, *replies, **options):
    model = Scripted(model="gemini-2.5-flash", agent=name, replies=replies)
    options.setdefault("instruction", f"Act as the {name}.")
    return LlmAgent(name=name, model=model, **options)
