"""Anthropic, Google and other providers, through pydantic-ai (the `providers` extra)."""

import inspect
from collections.abc import Iterator
from contextlib import AsyncExitStack
from typing import Any

from pydantic import TypeAdapter
from pydantic_ai import messages as ai
from pydantic_ai.direct import model_request_stream
from pydantic_ai.exceptions import ModelHTTPError, UserError
from pydantic_ai.models import ModelRequestParameters, infer_model
from pydantic_ai.providers import Provider, infer_provider_class
from pydantic_ai.tools import ToolDefinition

from agent_cockpit.core.errors import AgentError, InputError, describe
from agent_cockpit.core.formats.json import Json
from agent_cockpit.core.messages import Message, ToolCall, Usage
from agent_cockpit.core.models.base import Listener, ModelReply, ModelRequest
from agent_cockpit.core.models.prices import priced
from agent_cockpit.core.text.display import one_line
from agent_cockpit.core.text.secrets import without_secrets
from agent_cockpit.core.text.urls import without_credentials

_PARTS: TypeAdapter[list[ai.ModelResponsePart]] = TypeAdapter(list[ai.ModelResponsePart])


class NativeProviderModel:
    def __init__(self, provider: str, name: str, base_url: str | None) -> None:
        def connect(_: str) -> Provider[Any]:
            kind: Any = infer_provider_class(provider)
            if base_url and "base_url" not in inspect.signature(kind).parameters:
                raise InputError(f"The provider {provider!r} takes no --base-url. Leave it out.")
            made: Provider[Any] = kind(base_url=base_url) if base_url else kind()
            return made

        self.name, self._provider, self._base_url = name, provider, base_url
        self._open: AsyncExitStack | None = None
        try:
            self._model = infer_model(f"{provider}:{name}", connect)
        except (UserError, ImportError, ValueError) as error:
            raise InputError(f"Cannot use {provider}:{name}. {self._quote(error)}") from error

    async def reply(self, request: ModelRequest, listener: Listener) -> ModelReply:
        if self._open is None:
            self._open = AsyncExitStack()
            await self._open.enter_async_context(self._model)
        tools = [
            ToolDefinition(
                name=t.name, description=t.description, parameters_json_schema=t.parameters
            )
            for t in request.tools
        ]
        try:
            async with model_request_stream(
                self._model,
                list(self._history(request)),
                model_request_parameters=ModelRequestParameters(function_tools=tools),
                instrument=False,
            ) as stream:
                async for event in stream:
                    _pass_on(event, listener)
                response = stream.get()
        except Exception as error:
            refused = isinstance(error, ModelHTTPError) and error.status_code in (401, 403)
            fix = f"Check {self._provider.upper()}_API_KEY" if refused else "Check the provider"
            problem = (
                f"{self._provider}:{self.name} failed: {self._quote(error)}. {fix}, then resume."
            )
            raise AgentError(problem) from error
        if response.finish_reason in (None, "error", "content_filter"):
            ending = response.finish_reason or "no finish reason"
            raise AgentError(f"The reply ended with {ending}, so it is no answer. Resume to retry.")
        if response.finish_reason == "length":
            listener.warn(f"{request.agent}'s reply was cut short by the server's token limit.")
        reply = self._reply(response)
        return await priced(reply, self._provider, self.name, response.usage.cache_read_tokens)

    async def close(self) -> None:
        if self._open is not None:
            opened, self._open = self._open, None
            await opened.aclose()

    def _quote(self, error: Exception) -> str:
        text = str(error) if isinstance(error, UserError | ImportError) else describe(error)
        if self._base_url:
            text = text.replace(self._base_url, without_credentials(self._base_url))
        return one_line(without_secrets(text), 300)

    def _reply(self, response: ai.ModelResponse) -> ModelReply:
        calls = tuple(
            ToolCall.parse(part.tool_call_id, part.tool_name, part.args_as_json_str())
            for part in response.tool_calls
        )
        used = response.usage
        usage = Usage(used.input_tokens, used.output_tokens) if used.total_tokens else None
        # Providers refuse a later request that lacks the signatures of a call's thinking.
        signed = any(
            getattr(part, "signature", None) or getattr(part, "provider_details", None)
            for part in response.parts
        )
        native: Json = None
        if signed and calls:
            parts = _PARTS.dump_python(list(response.parts), mode="json")
            native = {"provider": response.provider_name, "parts": parts}
        return ModelReply(response.text or "", response.thinking or "", calls, usage, native)

    def _history(self, request: ModelRequest) -> Iterator[ai.ModelMessage]:
        parts: list[ai.ModelRequestPart] = []
        if request.instruction:
            parts.append(ai.SystemPromptPart(request.instruction))
        names: dict[str | None, str] = {}
        for message in request.messages:
            if message.role == "user":
                parts.append(ai.UserPromptPart(message.text))
            elif message.role == "tool":
                id = message.tool_call_id or ""
                parts.append(ai.ToolReturnPart(names[id], message.text, id))
            else:
                yield ai.ModelRequest(parts)
                parts, names = [], {call.id: call.name for call in message.tool_calls}
                yield _response(message)
        yield ai.ModelRequest(parts)


def _response(message: Message) -> ai.ModelResponse:
    if message.native:
        signed = _PARTS.validate_python(message.native["parts"])
        return ai.ModelResponse(signed, provider_name=message.native["provider"])
    parts: list[ai.ModelResponsePart] = [ai.TextPart(message.text)] if message.text else []
    parts += [ai.ToolCallPart(call.name, call.args, call.id) for call in message.tool_calls]
    return ai.ModelResponse(parts)


def _pass_on(event: object, listener: Listener) -> None:
    piece = event.part if isinstance(event, ai.PartStartEvent) else getattr(event, "delta", None)
    text = getattr(piece, "content", None) or getattr(piece, "content_delta", None)
    if text and isinstance(piece, ai.TextPart | ai.TextPartDelta):
        listener.delta(text)
    elif text and isinstance(piece, ai.ThinkingPart | ai.ThinkingPartDelta):
        listener.delta(thinking=text)
