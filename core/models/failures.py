"""Sorts a provider's refusals by what can be done about them, alike for every provider."""

import re
from dataclasses import dataclass

from agent_cockpit.core.messages import Usage
from agent_cockpit.core.models.base import ContextOverflowError, ModelRequest, NoAnswerError

LONGEST_RETRY_AFTER = 120

_BUSY = (429, 503, 529)
_OVERFLOW = re.compile(
    r"context[ _](length|window|size)[ _](has been |is )?exceeded|exceed_context_size"
    r"|maximum (context|prompt) length|maximum model length|too large for model with"
    r"|(exceeds?|exceeded|greater than|longer than|overflows) (the |this )?(model'?s? )?"
    r"(available |max |maximum )?(context|token limit|(prompt|input) length)"
    r"|(prompt|input|conversation) (is )?too long|token count.{0,40}exceeds"
    r"|reduce the length of the (messages|prompt|input)|range of input length"
    r"|context window exceeds|`inputs` tokens \+ `max_new_tokens`|prompt exceeds max length"
    r"|too many (input )?tokens: |request_too_large",
    re.IGNORECASE,
)
_WINDOW = re.compile(
    r"(?:n_ctx\W{1,4}|maximum (?:context|prompt) length (?:is|of) |context size \(|tokens > "
    r"|tokens allowed \(?|model with |token limit: |context length of only )(\d{3,9})",
    re.IGNORECASE,
)
_NO_CREDIT = re.compile("insufficient_quota|credit balance|insufficient (balance|credit)", re.I)
_ABOUT_FILES = re.compile(
    r"image|vision|multi-?modal|mmproj|audio|video|\bpdf|\bfiles?\b|file_data|document|media"
    r"|mime|content.{0,40}(string|type)",
    re.IGNORECASE,
)
# What errors inside a stream are called when they have no status, and the status that they mean.
_STATUS_WORDS = {
    429: re.compile("rate.?limit|too.many.requests|resource.exhausted", re.IGNORECASE),
    503: re.compile("overloaded|unavailable|capacity", re.IGNORECASE),
    500: re.compile("server.?error|internal|api_error|time.?out|timed out", re.IGNORECASE),
}


class PassingError(NoAnswerError):
    """A failure that another attempt may not meet. Its message is a clause."""

    def __init__(
        self, reason: str, retry_after: float | None = None, *, is_busy: bool = False
    ) -> None:
        super().__init__(reason, Usage())
        self.retry_after = retry_after
        self.is_busy = is_busy
        """The server is rate-limiting or overloaded, which may take a minute to pass."""


class AttachmentError(NoAnswerError):
    """The model cannot take a file that the request holds."""

    def __init__(self, model: str, request: ModelRequest, why: str) -> None:
        names = [file.name for message in request.messages for file in message.attachments]
        super().__init__(
            f"{model} cannot take the attached {', '.join(dict.fromkeys(names))} ({why}). "
            "Choose a model that takes such images and files, or send a message without them.",
            Usage(),
        )


@dataclass(frozen=True, slots=True)
class Refusal:
    """A Refusal is a server's error, whether it came as a status or inside a stream."""

    status: int
    body: str
    """Whole, to be searched. It may hold a key, so it is never shown."""
    answer: str
    """What may be shown of it, such as `HTTP 429: Slow down`."""
    retry_after: float | None = None


@dataclass(frozen=True, slots=True)
class Advice:
    """How one model's errors name it, and what they tell the user to check."""

    model: str
    server: str
    on_key: str
    on_address: str


def error_for(refusal: Refusal, request: ModelRequest, advice: Advice) -> NoAnswerError:
    status = refusal.status
    wait = refusal.retry_after
    said = f"{advice.server} answered {refusal.answer}."
    if is_overflow(refusal):
        window = _WINDOW.search(refusal.body)
        message = f"{said} The request is too long for the context of {advice.model}."
        return ContextOverflowError(message, int(window[1]) if window else None)
    if _is_about_files(refusal, request):
        return AttachmentError(advice.model, request, refusal.answer)
    if status in (401, 403):
        fix = advice.on_key
    elif status == 404 or 300 <= status < 400:
        fix = f"Check the model's name ({advice.model}) and {advice.on_address}."
    elif status == 402 or _NO_CREDIT.search(refusal.body):
        fix = "Add credit to the account, or choose another model."
    elif status not in (408, 409, 429) and status < 500:
        fix = "Check that the model supports this request's tools and settings."
    elif wait is not None and wait > LONGEST_RETRY_AFTER:
        fix = f"It asks for a wait of {wait:.0f} seconds; resume after that."
    else:
        return PassingError(refusal.answer, wait, is_busy=status in _BUSY)
    return NoAnswerError(f"{said} {fix}", Usage())


def is_overflow(refusal: Refusal) -> bool:
    """A rate limit may speak of too many tokens as well, and passes by itself."""
    if refusal.status == 429:
        return False
    return refusal.status == 413 or bool(_OVERFLOW.search(refusal.body))


def status_meant_by(error: str) -> int:
    """For an error that has no status of its own."""
    for status, words in _STATUS_WORDS.items():
        if words.search(error):
            return status
    return 400


def _is_about_files(refusal: Refusal, request: ModelRequest) -> bool:
    # llama.cpp answers 500 to an image that its model cannot see, and OpenRouter 404.
    if refusal.status not in (400, 404, 415, 422, 500):
        return False
    has_files = any(message.attachments for message in request.messages)
    return has_files and bool(_ABOUT_FILES.search(refusal.answer))
