"""How to mend, in ADK's terms, what each rule finds."""

ADVICE = {
    "run-failed": (
        "Have a tool return its error rather than raise it, or set on_tool_error_callback or "
        "on_model_error_callback. At max_llm_calls, look for a loop before you raise it."
    ),
    "lost-update": (
        "Parallel agents share one session state. "
        "Give each an output_key, a state key or an artifact name of its own."
    ),
    "repeated-call": (
        "Have the tool return a status that says what to do next. "
        "A before_tool_callback can refuse a repeat, and RunConfig.max_llm_calls caps the loop."
    ),
    "handoff-loop": (
        "Say in each agent's description which requests are its own, "
        "or set disallow_transfer_to_peers or disallow_transfer_to_parent on one of them."
    ),
    "unanswered-call": (
        "Give every function call a function response. "
        "Look for a callback or a custom agent that drops the call or ends the invocation."
    ),
    "cut-off-reply": (
        "Raise max_output_tokens in generate_content_config, "
        "or check finish_reason in an after_model_callback."
    ),
    "rerun-after-resume": (
        "A resumed tool may run more than once. "
        "Ask for confirmation before it has any effect, or make it safe to repeat."
    ),
    "unseen-result": (
        "In ADK only the root sees below itself. "
        "Give each arm an output_key, and name each as {key} in the instruction."
    ),
    "branch-drift": "Upgrade google-adk: 2.13.0 has this bug, and 2.17.1 does not.",
    "ignored-failure": (
        "Try again with ReflectAndRetryToolPlugin, or tell the agent what to do about an error."
    ),
    "history-lost": (
        "Look for include_contents='none', a ContextFilterPlugin, or a before_model_callback that "
        "trims. An events_compaction_config keeps a summary."
    ),
    "unfilled-placeholder": (
        "ADK fills {key} only in an instruction that is a string, and only for a plain state key. "
        "In an instruction provider, call inject_session_state."
    ),
    "call-as-text": (
        "List the tool in the agent's tools, and use a model that can call tools. "
        "For Ollama through LiteLlm, use ollama_chat/ rather than ollama/."
    ),
}
