version: 1
model: script:script.yaml
root: inbox
agents:
  inbox:
    instruction: Pass each message to the chat that it belongs to.
    retains: [chat]
  chat:
    description: One conversation, about one subject.
    instruction: Help with this subject, using your planner and your researcher.
    retains: [planner, researcher]
  planner:
    description: Keeps a plan up to date.
    instruction: Keep the plan, and change it when asked.
  researcher:
    description: Finds things out.
    instruction: Find the facts.
    tools: ["agent_cockpit.demos.tools:search_notes"]
