# A writer drafts a notice with a researcher's help, and publishes it once a person has approved.
version: 1
model: openai:gpt-5-mini
root: writer
agents:
  writer:
    instruction: Ask the researcher for the facts, write a short harbour notice, and publish it.
    delegates: [researcher]
    tools: ["notices.py:publish"]
    confirm: [publish]
  researcher:
    description: Knows the harbour.
    instruction: Answer in two sentences.
