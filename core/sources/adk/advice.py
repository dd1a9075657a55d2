"""How to mend, in ADK's terms, what each rule finds."""

ADVICE = {
    "branch-drift": "Upgrade google-adk: 2.13.0 has this bug, and 2.17.1 does not.",
    "unseen-result": "In ADK only the root sees below itself. Give each arm an output_key.",
}
