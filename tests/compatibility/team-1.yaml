version: 1
model: script:script-1.yaml
root: notice
limits: {model_calls: 4, steps: 10}
agents:
  notice:    {sequence: [router, research, polish, publisher]}
  router:    {instruction: Say where this goes., hidden: true, output: route}
  research:  {parallel: [history, numbers]}
  history:   {instruction: Find the history., delegates: [archivist]}
  archivist: {instruction: Search the archive., description: Knows the archive.}
  numbers:   {instruction: Find the numbers., retains: [gauge]}
  gauge:     {instruction: Keep the readings.}
  polish:    {loop: [editor], until: good, max_rounds: 2}
  editor:    {instruction: "Is {route} good?", output: good}
  publisher: {instruction: Publish., tools: [write_file]}
