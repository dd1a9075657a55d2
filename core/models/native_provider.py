"""Anthropic, Google and other providers, through pydantic-ai (the `providers` extra)."""

import inspect
from contextlib import AsyncExitStack
from typing import Any

import httpx2
from pydantic import TypeAdapter
from pydantic_ai import messages as ai
from pydantic_ai.direct import model_request_stream
from pydantic_ai.exceptions import ModelHTTPError, UserError
from pydantic_ai.models import Model, ModelRequestParameters, infer_model
from pydantic_ai.providers import Provider, infer_provider_class
from pydantic_ai.tools import ToolDefinition

from agent_cockpit.core.errors import AgentError, InputError, describe
from agent_cockpit.core.formats.json import Json, as_text
from agent_cockpit.core.messages import Message, ToolCall, Usage
from agent_cockpit.core.models.base import Listener, ModelReply, ModelRequest, ToolSpec
from agent_cockpit.core.models.caps import ReplyMeter
from agent_cockpit.core.models.endings import as_answer
from agent_cockpit.core.models.endpoint import admit_url, quote_server
from agent_cockpit.core.models.native_http import capped_client, current_meter
from agent_cockpit.core.models.prices import priced

_PARTS: TypeAdapter[list[ai.ModelResponsePart]] = TypeAdapter(list[ai.ModelResponsePart])
_TAKE_OUR_CLIENT = ("anthropic", "google")
"""Other providers' SDKs differ in the kind of HTTP client that they accept."""
_SETUP_ERRORS = (UserError, ImportError, ValueError, httpx2.InvalidURL)


def native_url(provider: str) -> str:
    """Where the provider's SDK sends requests when it is left to itself."""
    try:
        url = infer_provider_class(provider)().base_url
    except _SETUP_ERRORS as error:
        said = quote_server(str(error), "")
        raise InputError(f"Cannot use the provider {provider!r}. {said}") from None
    admit_url(url, f"--base-url or the variable that {provider} reads")
    return url


class NativeProviderModel:
    """A NativeProviderModel streams replies through its provider's own SDK."""

    def __init__(self, provider: str, name: str, base_url: str | None) -> None:
        self.name = name
        self._provider = provider
        self._base_url = base_url
        self._url = base_url or ""
        """The server's, once the SDK has said which that is."""
        self._cleanup = AsyncExitStack()
        self._is_entered = False
        try:
            self._model: Model = infer_model(f"{provider}:{name}", self._connect)
        except _SETUP_ERRORS as error:
            said = quote_server(str(error), self._url)
            raise InputError(f"Cannot use {provider}:{name}. {said}") from None

    async def reply(self, request: ModelRequest, listener: Listener) -> ModelReply:
        if not self._is_entered:
            self._is_entered = True
            await self._cleanup.enter_async_context(self._model)
        meter = ReplyMeter()
        current_meter.set(meter)
        try:
            response = await self._stream(request, listener, meter)
        except Exception as error:
            raise AgentError(meter.overrun or self._explain(error)) from None
        reply = await priced(_reply_of(response), self._provider, self.name)
        return as_answer(response.finish_reason, reply, request.agent, listener)

    async def close(self) -> None:
        await self._cleanup.aclose()

    def _connect(self, _name: str) -> Provider[Any]:
        kind: Any = infer_provider_class(self._provider)
        options: dict[str, Any] = {}
        if self._base_url:
            if "base_url" not in inspect.signature(kind).parameters:
                raise InputError(
                    f"The provider {self._provider!r} takes no --base-url, so it cannot be sent "
                    "to another server. For an OpenAI-compatible one, use openai:NAME."
                )
            options["base_url"] = self._base_url
        if self._provider in _TAKE_OUR_CLIENT:
            client = capped_client(self._base_url)
            self._cleanup.push_async_callback(client.aclose)
            options["http_client"] = client
        provider: Provider[Any] = kind(**options)
        self._url = self._base_url or provider.base_url
        return provider

    async def _stream(
        self, request: ModelRequest, listener: Listener, meter: ReplyMeter
    ) -> ai.ModelResponse:
        tools = [_definition_of(tool) for tool in request.tools]
        async with model_request_stream(
            self._model,
            _history_of(request),
            model_request_parameters=ModelRequestParameters(function_tools=tools),
            instrument=False,
        ) as stream:
            async for event in stream:
                if isinstance(event, ai.PartStartEvent):
                    _pass_on(event.part, listener, meter)
                elif isinstance(event, ai.PartDeltaEvent):
                    _pass_on(event.delta, listener, meter)
            return stream.get()

    def _explain(self, error: Exception) -> str:
        fix = "Check the provider"
        if isinstance(error, ModelHTTPError) and error.status_code in (401, 403):
            fix = f"Check {self._provider.upper()}_API_KEY"
        said = quote_server(describe(error), self._url)
        return f"{self._provider}:{self.name} failed: {said}. {fix}, then resume."


def _definition_of(tool: ToolSpec) -> ToolDefinition:
    return ToolDefinition(
        name=tool.name, description=tool.description, parameters_json_schema=tool.parameters
    )


def _history_of(request: ModelRequest) -> list[ai.ModelMessage]:
    history: list[ai.ModelMessage] = []
    parts: list[ai.ModelRequestPart] = []
    if request.instruction:
        parts.append(ai.SystemPromptPart(request.instruction))
    tool_names: dict[str, str] = {}
    for message in request.messages:
        if message.role == "user":
            parts.append(ai.UserPromptPart(message.text))
        elif message.role == "tool":
            call_id = message.tool_call_id or ""
            parts.append(ai.ToolReturnPart(tool_names[call_id], message.text, call_id))
        else:
            history += [ai.ModelRequest(parts), _response_of(message)]
            parts = []
            tool_names = {call.id: call.name for call in message.tool_calls}
    history.append(ai.ModelRequest(parts))
    return history


def _response_of(message: Message) -> ai.ModelResponse:
    if message.native:
        signed = _PARTS.validate_python(message.native["parts"])
        return ai.ModelResponse(signed, provider_name=message.native["provider"])
    parts: list[ai.ModelResponsePart] = []
    if message.text:
        parts.append(ai.TextPart(message.text))
    parts += [ai.ToolCallPart(call.name, call.args, call.id) for call in message.tool_calls]
    return ai.ModelResponse(parts)


def _pass_on(piece: object, listener: Listener, meter: ReplyMeter) -> None:
    """A piece is the start of one part of the reply, or more of it."""
    text = ""
    thinking = ""
    call = ""
    if isinstance(piece, ai.TextPart):
        text = piece.content
    elif isinstance(piece, ai.TextPartDelta):
        text = piece.content_delta
    elif isinstance(piece, ai.ThinkingPart):
        thinking = piece.content
    elif isinstance(piece, ai.ThinkingPartDelta):
        thinking = piece.content_delta or ""
    elif isinstance(piece, ai.ToolCallPart):
        call = piece.tool_name + as_text(piece.args or "")
    elif isinstance(piece, ai.ToolCallPartDelta):
        call = as_text(piece.args_delta or "")
    meter.count_content(len(text) + len(thinking) + len(call))
    if text or thinking:
        listener.delta(text, thinking)


def _reply_of(response: ai.ModelResponse) -> ModelReply:
    # Not `args_as_json_str`, which makes half-written arguments look like whole ones.
    calls = tuple(
        ToolCall.parse(part.tool_call_id, part.tool_name, as_text(part.args or {}))
        for part in response.tool_calls
    )
    usage = _usage_of(response)
    native: Json = None
    # Providers refuse a later request that lacks the signatures of a call's thinking.
    if calls and any(_is_signed(part) for part in response.parts):
        parts = _PARTS.dump_python(list(response.parts), mode="json")
        native = {"provider": response.provider_name, "parts": parts}
    return ModelReply(response.text or "", response.thinking or "", calls, usage, native)


def _usage_of(response: ai.ModelResponse) -> Usage | None:
    counts = response.usage
    if not counts.total_tokens:
        return None
    return Usage(
        counts.input_tokens,
        counts.output_tokens,
        thinking_tokens=counts.output_reasoning_tokens,
        cached_tokens=counts.cache_read_tokens,
        cache_write_tokens=counts.cache_write_tokens,
    )


def _is_signed(part: ai.ModelResponsePart) -> bool:
    return bool(getattr(part, "signature", None) or getattr(part, "provider_details", None))
