"""A child or a tool failed, nobody tried again, and the run succeeded."""

from collections import defaultdict
from collections.abc import Hashable

from agent_cockpit.core.analysis.findings.calls import written_out
from agent_cockpit.core.analysis.findings.finding import Evidence, Finding
from agent_cockpit.core.analysis.findings.rule import News, Rule
from agent_cockpit.core.messages import DECLINED, DENIED
from agent_cockpit.core.view.streams import Child, Stream
from agent_cockpit.core.view.transcript import Call


class IgnoredFailure(Rule):
    ID = "ignored-failure"
    GENERAL_ADVICE = (
        "Check that the answer owns up to the failure. If it must not go on without that work, "
        "tell the agent to try again or to stop."
    )

    def prepare(self) -> None:
        self._failures: defaultdict[int, set[Call | Child]] = defaultdict(set)
        """By run, whatever has failed at some time."""

    def read(self, news: News) -> None:
        ends = [boundary.at for boundary in news.boundaries]
        concerned: set[Call | Child] = set()
        for _, entry in news.messages:
            for call in entry.calls:
                if _error_of(call) is not None or call in self.found:
                    self._failures[self.runs.opening(entry.began.number)].add(call)
                    concerned.add(call)
        for child in news.children:
            if child.detail == "failed" or child in self.found:
                self._failures[self.runs.opening(child.began.number)].add(child)
                concerned.add(child)
        if not self.view.running:
            ends.append(self.view.clock.count)  # A source may fill in a run after its end.
        for opening in {self.runs.opening(at) for at in ends}:
            concerned.update(self._failures[opening])
        for failed in concerned:
            if isinstance(failed, Call):
                self.conclude(failed, self._judge_call(failed))
            else:
                self.conclude(failed, self._judge_child(failed))

    def _judge_call(self, call: Call) -> Finding | None:
        entry = call.entry
        error = _error_of(call)
        stream = self.dialogue.stream_of(entry)
        if error is None or stream is None or not self.runs.has_succeeded(entry.began.number):
            return None
        if _may_be_a_refusal(call, error):
            return None
        if not self.dialogue.is_live_reply(entry) or _is_part_of_a_failure(stream):
            return None
        if self._is_called_again(stream, call):
            return None
        agent = self.dialogue.speaker(entry)
        return Finding(
            rule=self.ID,
            severity="warning",
            agents=(agent, *(child.name for child in call.children)),
            message=(
                f"{agent}'s call of {call.request.name} failed. "
                "Nobody tried again, and the run succeeded."
            ),
            fix=self.fix,
            stream=stream,
            message_id=entry.id,
            at=entry.began.number,
            evidence=(Evidence.of("Call", written_out(call.request)), Evidence.of("Error", error)),
            cause=(agent, call.request.name),
            follows_from=(call,),
        )

    def _is_called_again(self, stream: Stream, failed: Call) -> bool:
        """The same tool, another with the same arguments, or the right one for a wrong name."""
        opening = self.runs.opening(failed.entry.began.number)
        request = self.view.requests.by_reply.get(failed.entry.id)
        is_unknown = bool(request and request.tools and failed.request.name not in request.tools)
        for later in self.dialogue.of(stream).after(failed.entry):
            if later.is_from_user or self.runs.opening(later.began.number) != opening:
                break
            for call in later.calls:
                has_same_args = bool(call.request.args) and call.request.args == failed.request.args
                if is_unknown or has_same_args or call.request.name == failed.request.name:
                    return True
        return False

    def _judge_child(self, child: Child) -> Finding | None:
        at = child.began.number
        if child.detail != "failed" or not self.runs.has_succeeded(at):
            return None
        if _is_part_of_a_failure(child.owner) or self._is_run_again(child):
            return None
        follows_from: tuple[Hashable, ...] = ()
        if child.call:
            if _error_of(child.call) is not None or self._is_called_again(child.owner, child.call):
                return None  # Its call is judged.
            follows_from = (child.call,)
        return Finding(
            rule=self.ID,
            severity="warning",
            agents=(child.name,),
            message=f"{child.name} failed. Nobody tried again, and the run succeeded.",
            fix=self.fix,
            stream=child,
            at=at,
            evidence=(Evidence.of("Error", child.result),),
            cause=child.name,
            follows_from=follows_from,
        )

    def _is_run_again(self, failed: Child) -> bool:
        """A twin in the same fan-out is no second try: it has a task of its own."""
        opening = self.runs.opening(failed.began.number)
        for other in reversed(failed.owner.children):
            if other is failed:
                break
            began = other.phases[0].began.number if other.phases else other.began.number
            if other.name != failed.name or self.runs.opening(began) != opening:
                continue
            is_same_task = bool(failed.invocation) and other.invocation == failed.invocation
            is_twin = other.kind == "branch" and other.fan_out is failed.fan_out
            if is_same_task or (not is_twin and began >= failed.phases[-1].began.number):
                return True
        return False


def _error_of(call: Call) -> str | None:
    if any(child.detail == "cancelled" for child in call.children):
        return None  # The user stopped it.
    if call.result and call.result.failed:
        return str(call.result.text)
    return call.error


def _may_be_a_refusal(call: Call, error: str) -> bool:
    if call.was_approved or (call.result and call.result.traceback):
        return False
    # A fork takes a refusal from the record without asking, so only the result tells of it.
    return call.was_asked or error.removeprefix("Error: ").startswith((DENIED, DECLINED))


def _is_part_of_a_failure(stream: Stream) -> bool:
    return any(isinstance(each, Child) and each.status == "error" for each in stream.lineage())
