version: 1
model: script:script.yaml
root: plan
agents:
  plan: {sequence: [tides, each, log, clerk]}
  tides: {python: "harbour.py:tides", output: tides}
  each: {map: gauge, over: tides}
  gauge: {instruction: "Measure at {item}."}
  log: {python: "harbour.py:log"}
  clerk:
    instruction: Act.
    tools: ["harbour.py:depth", ask_user]
    confirm: [depth]
    delegates: [pilot]
    retains: [pilot]
  pilot: {instruction: Advise.}
