"""How to mend, in LangGraph's terms, what each rule finds."""

ADVICE = {
    "guessed-attribution": (
        "Add 'tasks' to the stream's modes, or use cockpit attach, which asks for it."
    ),
}
