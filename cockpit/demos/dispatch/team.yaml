version: 1
model: script:script.yaml
root: desk
agents:
  desk:
    graph:
      - [START, dispatcher, closer]
  dispatcher:
    python: agent_cockpit.demos.agents:dispatcher
    agents: [bookings, weather]
  bookings:
    instruction: Answer questions about sailings and seats.
    tools: ["agent_cockpit.demos.tools:free_seats"]
  weather:
    instruction: Answer questions about the weather.
  closer:
    instruction: Close the conversation.
