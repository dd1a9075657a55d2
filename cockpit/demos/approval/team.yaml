version: 1
model: script:script.yaml
root: announce
agents:
  announce: {sequence: [channels, summarizer]}
  channels: {parallel: [harbour, outreach, checker]}
  harbour:
    instruction: Post a notice on the harbour board.
    tools: &posting ["agent_cockpit.demos.tools:post_notice"]
    confirm: [post_notice]
  outreach:
    instruction: Have the newsletter sent.
    delegates: [newsletter]
  newsletter:
    description: Writes to the sailing club.
    instruction: Post a notice to the club's newsletter.
    tools: *posting
    confirm: [post_notice]
  checker:
    instruction: Check the figures.
  summarizer:
    instruction: Say what was done.
