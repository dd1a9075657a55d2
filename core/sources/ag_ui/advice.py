"""How to mend what each rule finds, behind an AG-UI server of any framework."""

from agent_cockpit.core.sources.langgraph.advice import ADVICE as LANGGRAPH_ADVICE

_FOR_ANY_SERVER = {
    "run-failed": "Look in the server's log for what led to its RUN_ERROR.",
    "lost-update": "Give each writer a key or a path of its own in the shared state.",
    "repeated-call": "Have TOOL_CALL_RESULT tell the model what to do next, and cap the calls.",
    "handoff-loop": "Tell each agent which requests are its own.",
    "unanswered-call": "Send a TOOL_CALL_RESULT for each call that is not of a client's tool.",
    "cut-off-reply": "Raise the model's limit on output tokens.",
    "rerun-after-resume": "Let nothing with an effect come before the interrupt in its step.",
    "unseen-result": "Put each sub-agent's answer into the prompt that follows.",
    "ignored-failure": "Try again, or end the run with RUN_ERROR.",
    "history-lost": "Send the model all of RunAgentInput.messages, or a summary.",
    "unfilled-placeholder": "Fill in the prompt before it is sent.",
    "call-as-text": "Use a model that can call tools, and give it the tools.",
}

# Much of what the rules read comes only from a server that carries LangGraph's events.
ADVICE = dict(LANGGRAPH_ADVICE)
for _rule, _advice in _FOR_ANY_SERVER.items():
    ADVICE[_rule] = f"{_advice} In LangGraph: {LANGGRAPH_ADVICE[_rule]}"
