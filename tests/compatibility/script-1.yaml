version: 1
pace: 0
replies:
  history:
    - {call: task, args: {subagent_type: archivist, description: "Who explained tides?"}}
    - Newton did.
  numbers:
    - {thinking: The gauge knows., call: ask, args: {agent: gauge, name: fundy, message: "The range?"}}
    - About 16 m.
  editor: [yes]
  publisher:
    - {call: write_file, args: {path: notice.txt, content: Spring tide 🌊}}
    - Published.
  "*": [Noted.]
