version: 1
pace: 0
replies:
  drafter: ["Draft:\n```json\n{\"sail\": true}\n```\nFinal:\n```json\n{\"sail\": false}\n```"]
  mumbler: ['I would say {"sail": true}', '{"sail": false}']
  pilot: [Go early.]
  clerk:
    - {call: depth, args: {berth: 1}}
    - {call: depth, args: {berth: 2}}
    - {call: task, args: {subagent_type: pilot, description: Advise.}}
    - {call: ask, args: {agent: pilot, name: ada, message: Advise.}}
    - {call: read_file, args: {path: radio.txt}}
    - {call: write_file, args: {path: radio.txt, content: "key: [RADIO_API_KEY]"}}
    - Done.
