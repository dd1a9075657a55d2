version: 1
model: script:script.yaml
root: plan
agents:
  plan: {graph: [[START, [drafter, mumbler], tides, log, clerk]]}
  drafter: {instruction: Judge., output: draft, output_type: "harbour.py:Verdict"}
  mumbler: {instruction: Judge., output: mumble, output_type: "harbour.py:Verdict"}
  tides: {python: "harbour.py:tides", output: tides}
  log: {python: "harbour.py:log"}
  clerk:
    instruction: Act on {draft}, {mumble} and {tides}.
    tools: ["harbour.py:depth", read_file, write_file]
    delegates: [pilot]
    retains: [pilot]
  pilot: {instruction: Advise.}
