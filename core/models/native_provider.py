"""Anthropic, Google and other providers, through pydantic-ai (the `providers` extra)."""

import inspect
from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack
from dataclasses import replace
from typing import Any, cast

import httpx2
from pydantic_ai import exceptions as failures
from pydantic_ai import messages as ai
from pydantic_ai.direct import model_request, model_request_stream
from pydantic_ai.models import Model, ModelRequestParameters, infer_model
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.providers import Provider, infer_provider_class
from pydantic_ai.settings import ModelSettings

from agent_cockpit.core.errors import AgentError, InputError, describe
from agent_cockpit.core.formats.json import as_text
from agent_cockpit.core.messages import Usage
from agent_cockpit.core.models.base import (
    ContextOverflowError,
    Listener,
    ModelReply,
    ModelRequest,
    NoAnswerError,
)
from agent_cockpit.core.models.caps import ReplyMeter
from agent_cockpit.core.models.endings import as_answer
from agent_cockpit.core.models.endpoint import Access, admit_url, quote_server
from agent_cockpit.core.models.failures import (
    Advice,
    AttachmentError,
    PassingError,
    Refusal,
    error_for,
    is_overflow,
    status_meant_by,
)
from agent_cockpit.core.models.native_http import capped_client, current_meter, extra_body
from agent_cockpit.core.models.native_messages import (
    definition_of,
    history_of,
    reply_of,
    settings_of,
)
from agent_cockpit.core.models.openai_reply import error_text
from agent_cockpit.core.text.secrets import keep_secret

_TAKE_OUR_CLIENT = ("anthropic", "google")
"""Other providers' SDKs differ in the kind of HTTP client that they accept."""
_SETUP_ERRORS = (failures.UserError, ImportError, ValueError, httpx2.InvalidURL)
_NO_KEY = "no-key"
"""An SDK insists on a key, and would otherwise take the provider's from the environment."""
_SAMPLING = frozenset({"temperature", "top_p"})
_VERSION_WITH_SAMPLING = {"anthropic-version": "2023-06-01"}
"""The later version of Anthropic's API, which its SDK asks for, takes no sampling settings."""

Opener = Callable[[AsyncExitStack], Model]
"""Gives a model that is ready for use, and puts what must be closed with it on the stack."""


def native_url(provider: str) -> str:
    """Where the provider's SDK sends requests when it is left to itself."""
    try:
        kind: Any = infer_provider_class(provider)
        options = {"api_key": _NO_KEY} if provider in _TAKE_OUR_CLIENT else {}
        url: str = kind(**options).base_url
    except _SETUP_ERRORS as error:
        said = quote_server(str(error), "")
        raise InputError(f"Cannot use the provider {provider!r}. {said}") from None
    admit_url(url, f"--base-url or the variable that {provider} reads")
    return url


def model_of_spec(provider: str, name: str, access: Access) -> "NativeProviderModel":
    def open_model(cleanup: AsyncExitStack) -> Model:
        try:
            return infer_model(f"{provider}:{name}", lambda _: _connect(provider, access, cleanup))
        except _SETUP_ERRORS as error:
            said = quote_server(str(error), access.base_url or "")
            raise InputError(f"Cannot use {provider}:{name}. {said}") from None

    advice = Advice(
        model=name,
        server=f"{provider}:{name}",
        on_key=access.key_advice(f"{provider.upper()}_API_KEY"),
        on_address="its server's address",
    )
    return NativeProviderModel(open_model, advice, access.headers, has_our_client=True)


def model_of_object(model: Model, headers: Mapping[str, str]) -> "NativeProviderModel":
    """The user has built it, with its server and key."""
    key = getattr(getattr(model, "client", None), "api_key", None)
    if isinstance(key, str):
        keep_secret(key, name="api_key")
    server = f"{model.system}:{model.model_name}"
    advice = Advice(model.model_name, server, "Check its key.", "its server's address")
    return NativeProviderModel(lambda _: model, advice, headers, has_our_client=False)


def _connect(provider: str, access: Access, cleanup: AsyncExitStack) -> Provider[Any]:
    kind: Any = infer_provider_class(provider)
    accepted = inspect.signature(kind).parameters
    options: dict[str, Any] = {}
    if access.base_url:
        if "base_url" not in accepted:
            raise InputError(
                f"The provider {provider!r} takes no --base-url, so it cannot be sent "
                "to another server. For an OpenAI-compatible one, use openai:NAME."
            )
        options["base_url"] = access.base_url
    if access.key is not None:
        if "api_key" not in accepted:
            raise InputError(f"The provider {provider!r} takes no key. Give a model object.")
        options["api_key"] = access.key or _NO_KEY
    if provider in _TAKE_OUR_CLIENT:
        client = capped_client(access.base_url)
        cleanup.push_async_callback(client.aclose)
        options["http_client"] = client
    connected: Provider[Any] = kind(**options)
    return connected


class NativeProviderModel:
    """A NativeProviderModel streams replies through its provider's own SDK."""

    def __init__(
        self, opener: Opener, advice: Advice, headers: Mapping[str, str], *, has_our_client: bool
    ) -> None:
        self._opener = opener
        self._advice = advice
        self._headers = dict(headers)
        self._cleanup = AsyncExitStack()
        model = opener(self._cleanup)
        self._model: Model | None = model
        """None once it has been closed."""
        self._url = model.base_url or ""
        self._adds_extra_body = has_our_client and model.system == "google"
        self._is_entered = False
        self._has_answered = False
        self._ignored: set[str] = set()
        self.name = advice.model
        self.server = advice.server
        self.price_list = model.system

    async def reply(self, request: ModelRequest, listener: Listener) -> ModelReply:
        model = await self._open()
        meter = ReplyMeter()
        current_meter.set(meter)
        try:
            response = await self._stream(model, request, listener, meter)
        except Exception as error:
            if meter.overrun:
                raise AgentError(meter.overrun) from None
            failure = self._failure_for(error, request)
            failure.usage = None if meter.has_begun else Usage()
            raise failure from None
        return as_answer(self._ending_of(response), reply_of(response), request.agent, listener)

    async def close(self) -> None:
        self._model = None
        self._is_entered = False
        await self._cleanup.aclose()

    async def _open(self) -> Model:
        if self._model is None:
            self._model = self._opener(self._cleanup)
        model = self._model
        if not self._is_entered:
            self._is_entered = True
            await self._cleanup.enter_async_context(model)
        return model

    async def _stream(
        self, model: Model, request: ModelRequest, listener: Listener, meter: ReplyMeter
    ) -> ai.ModelResponse:
        tools = [definition_of(tool) for tool in request.tools]
        options: dict[str, Any] = {
            "model_settings": self._settings(model, request, listener),
            "model_request_parameters": ModelRequestParameters(function_tools=tools),
            "instrument": False,
        }
        if not _can_stream(model):
            return await model_request(model, history_of(request), **options)
        async with model_request_stream(model, history_of(request), **options) as stream:
            self._has_answered = True
            meter.has_begun = True
            async for event in stream:
                if isinstance(event, ai.PartStartEvent):
                    _pass_on(event.part, listener, meter)
                elif isinstance(event, ai.PartDeltaEvent):
                    _pass_on(event.delta, listener, meter)
            return stream.get()

    def _settings(self, model: Model, request: ModelRequest, listener: Listener) -> ModelSettings:
        settings = settings_of(request)
        if self._adds_extra_body:
            extra_body.set(settings.pop("extra_body", None))
        for name in sorted(settings.keys() & _lacking_in(model)):
            del settings[name]
            if name not in self._ignored:
                self._ignored.add(name)
                listener.warn(f"{self.server} has no setting {name!r}, so it is left out.")
        own = model.settings or {}
        headers = own.get("extra_headers", {}) | self._headers
        if model.system == "anthropic" and settings.keys() & _SAMPLING:
            headers = _VERSION_WITH_SAMPLING | headers
        if headers:
            settings["extra_headers"] = headers
        if "cache" not in own:
            settings.setdefault("cache", True)
        # The SDK's own retries would multiply ours, and the screen would not show them.
        if "max_retries" not in model.unsupported_settings:
            settings["max_retries"] = 0
        return cast(ModelSettings, settings)

    def _ending_of(self, response: ai.ModelResponse) -> str | None:
        own = as_text((response.provider_details or {}).get("finish_reason", ""))
        if "context_window" in own:
            return own
        if response.finish_reason is None and not self._url:
            return "stop"  # A model that runs in this process, such as a FunctionModel, gives none.
        if response.finish_reason is None and not own:
            cut = PassingError("the reply ended without a finish reason")
            cut.usage = reply_of(response).usage
            raise cut
        return response.finish_reason

    def _failure_for(self, error: Exception, request: ModelRequest) -> NoAnswerError:
        said = quote_server(describe(error), self._url).rstrip(".")
        if isinstance(error, failures.ModelFeatureUnsupportedError | NotImplementedError):
            if any(message.attachments for message in request.messages):
                return AttachmentError(self.name, request, said)
        elif isinstance(error, failures.ModelConnectionError | httpx2.TransportError):
            if self._has_answered or not _is_failure_to_connect(error):
                return PassingError(f"the connection failed ({said})")
            return NoAnswerError(f"Cannot reach {self.server} ({said}). Check its address.", None)
        elif isinstance(error, failures.ModelAPIError):
            self._has_answered = True
            return self._error_for_refusal(error, request)
        return NoAnswerError(
            f"{self.server} failed: {said}. Check the provider, then resume.", None
        )

    def _error_for_refusal(
        self, error: failures.ModelAPIError, request: ModelRequest
    ) -> NoAnswerError:
        body = str(error)
        said = quote_server(error_text(error.body or body), self._url).rstrip(".")
        if isinstance(error, failures.ModelHTTPError):
            status = error.status_code
            refusal = Refusal(status, body, f"HTTP {status}: {said}", error.retry_after)
        elif isinstance(error, failures.ModelEmptyResponseError):
            return PassingError("the reply ended without a finish reason")
        else:
            refusal = Refusal(status_meant_by(body), body, f"with an error: {said}")
        if isinstance(error, failures.ModelQuotaExceededError):
            refusal = replace(refusal, status=402)
        if isinstance(error, failures.ModelContextWindowExceededError) and not is_overflow(refusal):
            return ContextOverflowError(f"{self.server} answered {refusal.answer}.")
        return error_for(refusal, request, self._advice)


def _can_stream(model: Model) -> bool:
    if isinstance(model, FunctionModel):
        return model.stream_function is not None
    return type(model).request_stream is not Model.request_stream


def _lacking_in(model: Model) -> frozenset[str]:
    """The settings that it does not take."""
    lacking: frozenset[str] = model.unsupported_settings
    if model.profile.get("anthropic_disallows_sampling_settings"):
        return lacking | _SAMPLING
    return lacking


def _is_failure_to_connect(error: BaseException) -> bool:
    if isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout):
        return True
    return error.__cause__ is not None and _is_failure_to_connect(error.__cause__)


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
