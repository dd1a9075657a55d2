version: 1
model: script:script.yaml
root: survey
limits: {model_calls: 200}
agents:
  survey:     {sequence: [charter, coast, summarizer]}
  charter:    {python: "agent_cockpit.demos.agents:charter"}
  coast:      {parallel: [currents, weather, wildlife, tides]}
  tides:      {map: gauge, over: stations}
  currents:   {map: drifter, over: stations}
  weather:    {map: buoy, over: stations}
  wildlife:   {map: spotter, over: stations}
  gauge:      {instruction: Report the tide at this station., tools: ["agent_cockpit.demos.tools:divide"]}
  drifter:    {instruction: Report the current at this station.}
  buoy:       {instruction: Report the weather at this station.}
  spotter:    {instruction: Report the wildlife at this station.}
  summarizer: {instruction: Merge the reports.}
