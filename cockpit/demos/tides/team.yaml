version: 1
model: script:script.yaml
root: brief
agents:
  brief: {sequence: [planner, explore, summarizer]}
  planner:
    instruction: Say how you will split the question between the team.
  explore: {parallel: [research, numbers, skeptic]}
  research:
    instruction: Find the cause, and who first explained it.
    tools: ["agent_cockpit.demos.tools:search_notes"]
    delegates: [archivist]
    output: cause
  archivist:
    description: Knows the history of science.
    instruction: Search the notes and answer with dates.
    tools: ["agent_cockpit.demos.tools:search_notes"]
  numbers:
    instruction: Find the figures, and check them.
    tools: ["agent_cockpit.demos.tools:search_notes", "agent_cockpit.demos.tools:divide"]
    output: figures
  skeptic:
    instruction: Find what the usual explanation gets wrong.
    output: caveat
  summarizer:
    instruction: Merge the findings into one short answer.
