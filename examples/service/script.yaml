# Replies for trying the service without a model.
replies:
  writer:
    - {call: task, args: {subagent_type: researcher, description: "When is the next spring tide?"}}
    - {call: publish, args: {notice: Spring tide on Friday.}}
    - That is all for today.
  researcher: [The next spring tide is on Friday.]
