version: 1
model: script:script.yaml
root: crossing
agents:
  crossing: {sequence: [planner, checks, skipper]}
  planner:
    instruction: Say how you will split the question between the team.
  checks: {parallel: [tides, weather, lock, fuel]}
  tides:
    instruction: Find when there is enough water to leave.
    tools: ["agent_cockpit.demos.tools:search_notes"]
  weather:
    instruction: Find the forecast for the crossing.
    tools: ["agent_cockpit.demos.tools:search_notes"]
  lock:
    instruction: Find when the harbour lock is open.
    tools: ["agent_cockpit.demos.tools:search_notes"]
    output: lock_hours
  fuel:
    instruction: Work out whether the fuel will last.
    tools: ["agent_cockpit.demos.tools:divide"]
  skipper:
    python: agent_cockpit.demos.agents:choose_day
    repeatable: true
