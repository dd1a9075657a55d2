"""How to mend what each rule finds, in a Worker that uses Cloudflare Agents."""

ADVICE = {
    "run-failed": "Look in the Worker's log for what onChatMessage or its model raised.",
    "repeated-call": "Have the tool's output say what to do next, and cap the steps with stopWhen.",
    "unanswered-call": "Give the tool an execute function, or have the client send its result.",
    "cut-off-reply": "Raise maxOutputTokens in streamText.",
    "empty-result": "Raise the child's stopWhen, so that it has a step left in which to reply.",
    "lost-child": "Attach again to see whether it ended. If not, look for a restart of the Worker.",
    "ignored-failure": "A failed agentTool returns {ok: false}. Tell the parent what to do then.",
    "call-as-text": "Use a model that can call tools, and pass the tools to streamText.",
    "unheard-approval": (
        "An approval inside an agentTool does not pause its parent. Put needsApproval on the "
        "parent's agentTool, or move the tool to the parent."
    ),
    "stale-answer": (
        "agentTool names a child's run after the call's id, and never starts a run twice. Use a "
        "provider whose call ids are unique, or call runAgentTool with a runId of your own."
    ),
}
