"""How to mend, in LangGraph's terms, what each rule finds."""

ADVICE = {
    "run-failed": (
        "Mend the error, or give the node a retry_policy. At the recursion limit, look for a loop "
        "with no way to END before you raise recursion_limit."
    ),
    "lost-update": (
        "Give the key a reducer that keeps every value, such as Annotated[list, operator.add], "
        "or give each writer a key or a path of its own."
    ),
    "repeated-call": (
        "Have the tool's result say what to do next, and check that its ToolMessage reaches the "
        "model. ToolCallLimitMiddleware caps the calls."
    ),
    "handoff-loop": (
        "Say in each agent's prompt and handoff tool which requests are its own, "
        "and take the handoff tool that leads back from one of them."
    ),
    "unanswered-call": (
        "Answer each of tool_calls and invalid_tool_calls with a ToolMessage. ToolNode runs all of "
        "the former. For handoff tools, bind the model with parallel_tool_calls=False."
    ),
    "cut-off-reply": (
        "Raise the model's max_tokens, or check finish_reason or stop_reason in the reply's "
        "response_metadata before you pass it on."
    ),
    "rerun-after-resume": (
        "A node runs again from its top when it is resumed. Move the call after interrupt(), "
        "into a node of its own or into a @task. Do not give a sub-agent checkpointer=False."
    ),
    "unseen-result": "Put the key that each branch writes into the prompt of the joining node.",
    "empty-result": "Check that the sub-agent ends with a reply, and that its tool returns that.",
    "guessed-attribution": (
        "Add 'tasks' to the stream's modes, or use cockpit attach, which asks for it."
    ),
    "ignored-failure": (
        "Try again with ToolRetryMiddleware or a retry_policy, "
        "or let the error end the run with handle_tool_errors=False."
    ),
    "history-lost": (
        "Give the messages key the add_messages reducer, and the graph a checkpointer. "
        "In place of trimming, use SummarizationMiddleware."
    ),
    "unfilled-placeholder": (
        "A system prompt that is a string is sent as it is. "
        "Fill it in with an f-string, a ChatPromptTemplate or @dynamic_prompt."
    ),
    "call-as-text": "Give the model its tools with bind_tools, and use one that can call tools.",
}
