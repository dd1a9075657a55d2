"""An instruction went out with a `{name}` that nothing had filled in."""

import re

from agent_cockpit.core.analysis.findings.finding import MOST_NAMED, Evidence, Finding, listed
from agent_cockpit.core.analysis.findings.rule import News, Rule
from agent_cockpit.core.view.facts import RequestMade

# What comes before or after it tells it from ${name}, {{name}}, /users/{id} and \frac{a}{b}.
_PLACEHOLDER = re.compile(r"(?<![\w{}$\\/=^@%])\{(?:\w+:)?[A-Za-z_][\w.]+\??\}(?![{}/])")
_QUOTED_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`", re.S)
_JSON_MEMBER = re.compile(r'"[^"\n]*"\s*:\s*"[^"\n]*"')
_LINE_OF_CODE = re.compile(
    r"""\bf["']|\.format\(|=>|\b(import|export|const|let|var) \{|\} ?=|\w\(["']|\);$"""
)
_IS_ABOUT_TEMPLATES = re.compile(r"placeholder|template|curly|braces", re.I)
_CONTEXT = 60


class UnfilledPlaceholder(Rule):
    ID = "unfilled-placeholder"
    GENERAL_ADVICE = (
        "Check its spelling. A name in braces is filled only if some agent has it as its 'output', "
        "or a map as its 'item'."
    )

    def read(self, news: News) -> None:
        for occurrence in news.occurrences:
            if isinstance(occurrence, RequestMade):
                self.conclude(occurrence, self._judge(occurrence))

    def _judge(self, made: RequestMade) -> Finding | None:
        request = made.request
        if not request.instruction:
            return None
        if request.earlier and request.earlier.instruction == request.instruction:
            return None
        passages = _unfilled(request.instruction)
        if not passages:
            return None
        agent = request.call.author or "an agent"
        names = list(passages)
        return Finding(
            rule=self.ID,
            severity="warning",
            agents=(agent,),
            message=f"{agent}'s instruction was sent with {listed(names)} unfilled.",
            fix=self.fix,
            stream=made.stream,
            message_id=request.call.message_id,
            at=request.made_at,
            evidence=tuple(Evidence.of("Sent", passages[name]) for name in names[:MOST_NAMED]),
            cause=(agent, tuple(names)),
        )


def _unfilled(instruction: str) -> dict[str, str]:
    """By placeholder, the passage in which it first stands."""
    passages: dict[str, str] = {}
    if not _PLACEHOLDER.search(instruction):
        return passages
    prose = _JSON_MEMBER.sub("", _QUOTED_CODE.sub("", instruction))
    for line in prose.splitlines():
        if _LINE_OF_CODE.search(line) or _IS_ABOUT_TEMPLATES.search(_PLACEHOLDER.sub("", line)):
            continue
        for match in _PLACEHOLDER.finditer(line):
            passage = line[max(0, match.start() - _CONTEXT) : match.end() + _CONTEXT]
            passages.setdefault(match[0], passage)
    return passages
