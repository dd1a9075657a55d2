version: 1
pace: 0
replies:
  gauge: [High.]
  pilot: [Go early., Go earlier.]
  clerk:
    - {call: depth, args: {berth: 2}}
    - {call: ask_user, args: {question: "Which day?"}}
    - {call: task, args: {subagent_type: pilot, description: Advise.}}
    - {call: ask, args: {agent: pilot, name: ada, message: Advise.}}
    - Done.
    - {call: ask, args: {agent: pilot, name: ada, message: Again.}}
    - Done again.
