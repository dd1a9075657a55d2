"""A model wrote a tool call as text, so it never ran."""

import re
from bisect import bisect_right
from collections import defaultdict
from itertools import islice

from agent_cockpit.core.analysis.findings.finding import Evidence, Finding
from agent_cockpit.core.analysis.findings.rule import News, Rule
from agent_cockpit.core.view.facts import RequestMade, ToolRun
from agent_cockpit.core.view.streams import Stream
from agent_cockpit.core.view.transcript import Entry

_NAME = r"(?P<name>[A-Za-z_][\w.-]{0,80})"
_ARGUMENTS = r'"(?:arguments|parameters|args|input|tool_input|action_input)"\s*:'
# The marks that chat templates put around a call, which a server should have taken out.
_MARKED = (
    re.compile(rf'(?:<tool_call>|\[TOOL_CALLS\]|<\|python_tag\|>)[\s\[{{]*"name"\s*:\s*"{_NAME}"'),
    re.compile(rf"<function={_NAME}>"),
    re.compile(rf'<invoke name="{_NAME}"'),
    re.compile(rf"```tool_code\s+(?:print\()?(?:default_api\.)?{_NAME}\("),
)
_AS_JSON = re.compile(
    rf'"(?:name|tool|tool_name|function|action)"\s*:\s*"{_NAME}"\s*,\s*{_ARGUMENTS}'
)
# Enough by itself, for a source that does not say which tools a model has.
_SURELY_A_CALL = re.compile(rf'\{{\s*"name"\s*:\s*"{_NAME}"\s*,\s*{_ARGUMENTS}\s*\{{')
# These could be ordinary text, unless they name one of the model's tools.
_PLAIN = (
    _AS_JSON,
    re.compile(rf"^[ `]*(?:functions\.)?{_NAME}\(.*\)[ `]*$", re.M),
    re.compile(rf"^Action: *{_NAME}\s+Action Input:", re.M),
)
_TELLS_A_RESULT = re.compile(r"observation|result|response|output", re.I)
_EXPLAINS = re.compile(r"\b(example|e\.g\.|such as|like this|would|you can|you could)", re.I)


class CallAsText(Rule):
    ID = "call-as-text"
    GENERAL_ADVICE = (
        "Use a model that can call tools. For a local one, turn on its server's parser of tool "
        "calls, or use the chat template that goes with the model."
    )

    def prepare(self) -> None:
        self._tool_runs: defaultdict[tuple[Stream, str], list[int]] = defaultdict(list)
        """By stream and tool, the moments at which it has run."""

    def read(self, news: News) -> None:
        concerned: set[Entry] = set()
        for stream, entry in news.messages:
            concerned.add(entry)
            concerned.add(next(self.dialogue.of(stream).before(entry), entry))
        for occurrence in news.occurrences:
            if isinstance(occurrence, RequestMade):
                reply = self.dialogue.find(occurrence.request.reply_id)
                concerned.update([reply] if reply else [])
            elif isinstance(occurrence, ToolRun):
                self._tool_runs[occurrence.stream, occurrence.event.name].append(occurrence.at)
                earlier = self.dialogue.of(occurrence.stream).until(occurrence.at)
                concerned.update(islice(earlier, 1))
        for entry in concerned:
            self.conclude(entry, self._judge(entry))

    def _judge(self, entry: Entry) -> Finding | None:
        stream = self.dialogue.stream_of(entry)
        if stream is None or entry.calls or not self.dialogue.is_live_reply(entry):
            return None
        text = str(entry.text)
        written = self._call_in(entry, text)
        if written is None or _EXPLAINS.search(text, 0, written.start()):
            return None
        if self._is_taken_up(stream, entry, written["name"]):
            return None
        agent = self.dialogue.speaker(entry)
        return Finding(
            rule=self.ID,
            severity="warning",
            agents=(agent,),
            message=f"{agent} wrote a call of {written['name']} as text, so it never ran.",
            fix=self.fix,
            stream=stream,
            message_id=entry.id,
            at=entry.began.number,
            evidence=(Evidence.of("It wrote", text[text.rfind("\n", 0, written.start()) + 1 :]),),
            cause=agent,
            follows_from=(("cut off", entry),),
        )

    def _call_in(self, entry: Entry, text: str) -> re.Match[str] | None:
        for pattern in _MARKED:
            match = pattern.search(text)
            if match:
                return match
        request = self.view.requests.by_reply.get(entry.id)
        if request is None or not request.knows_tools:
            ends_in_json = text.rstrip().removesuffix("```").rstrip().endswith("}")
            return _SURELY_A_CALL.search(text) if ends_in_json else None
        for pattern in _PLAIN:
            for match in pattern.finditer(text):
                if match["name"] in request.tools:
                    return match
        return None

    def _is_taken_up(self, stream: Stream, entry: Entry, tool: str) -> bool:
        """Code has read the call and run it, or the model has made it anew."""
        following = next(self.dialogue.of(stream).after(entry), None)
        moments = self._tool_runs.get((stream, tool), [])
        index = bisect_right(moments, entry.began.number)
        if index < len(moments) and (following is None or moments[index] < following.began.number):
            return True
        if following is None or following.is_from_user:
            return False
        if following.role != "assistant":
            return bool(_TELLS_A_RESULT.search(str(following.text))) or tool in str(following.text)
        is_own = following.author == entry.author
        return is_own and any(call.request.name == tool for call in following.calls)
