"""An ADK model that plays a script. Its chunks go through the aggregator that Gemini's do."""

import asyncio
import json
from typing import Any

from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_response import LlmResponse
from google.adk.utils.streaming_utils import StreamingResponseAggregator
from google.genai import types


class ScriptedLlm(BaseLlm):
    script: Any
    streams: bool
    thinking_tokens: int

    async def generate_content_async(self, llm_request, stream=False):
        answer = self.script.answer(self.model, _as_text(llm_request), llm_request.tools_dict)
        if not (stream and self.streams):
            await asyncio.sleep(self.script.pace)
            if answer.error:
                raise ConnectionError(answer.error)
            text = [types.Part(text="".join(answer.chunks))] if answer.chunks else []
            yield LlmResponse.create(self._last_response(text + _calls(answer), answer))
            return
        aggregator = StreamingResponseAggregator()
        for response in self._responses(answer):
            await asyncio.sleep(self.script.pace)
            async for partial in aggregator.process_response(response):
                yield partial
        if answer.error:
            raise ConnectionError(answer.error)
        yield aggregator.close()

    def _responses(self, answer):
        chunks = [[types.Part(text=text)] for text in answer.chunks]
        if answer.error:
            return [self._response(parts) for parts in chunks]
        last = _calls(answer) or chunks.pop()
        return [*map(self._response, chunks), self._last_response(last, answer)]

    def _response(self, parts):
        candidate = types.Candidate(content=types.Content(role="model", parts=parts))
        return types.GenerateContentResponse(candidates=[candidate], model_version=self.model)

    def _last_response(self, parts, answer):
        response = self._response(parts)
        reason = types.FinishReason.MAX_TOKENS if answer.is_cut else types.FinishReason.STOP
        response.candidates[0].finish_reason = reason
        response.usage_metadata = types.GenerateContentResponseUsageMetadata(
            prompt_token_count=answer.input_tokens,
            candidates_token_count=answer.output_tokens - self.thinking_tokens,
            thoughts_token_count=self.thinking_tokens or None,
            total_token_count=answer.input_tokens + answer.output_tokens,
        )
        return response


def _calls(answer):
    return [types.Part.from_function_call(name=call.name, args=call.args) for call in answer.calls]


def _as_text(request):
    texts = [str(request.config.system_instruction)]
    for content in request.contents:
        for part in content.parts:
            texts.append(part.text or json.dumps(part.model_dump(mode="json", exclude_none=True)))
    return "\n".join(texts)
