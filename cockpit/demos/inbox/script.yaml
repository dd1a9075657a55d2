version: 1
pace: 0.07
replies:
  inbox:
    - text: That is a new subject, so I'll open a chat for it.
      call: ask
      args: {agent: chat, name: trip, message: Plan a weekend at the Bay of Fundy.}
    - Fly out on **Friday** evening and back on Sunday, in time for tides of up to 16 m.
    - text: That belongs to the chat about the trip.
      call: ask
      args: {agent: chat, name: trip, message: Leave a day later.}
    - >-
      Done: out on **Saturday**, back on Monday. The same planner made both plans: open it to see
      its two turns, or type `@chat:trip/planner:flights` and a message to talk to it.
  chat:
    - text: I'll ask for the flights and the tides at once.
      calls:
        - {call: ask, args: {agent: planner, name: flights, message: Find flights for the weekend.}}
        - {call: ask, args: {agent: researcher, name: tides, message: "How big are the tides there?"}}
    - Out on Friday evening and back on Sunday. The tides reach 16 m.
    - text: The planner still has the plan.
      call: ask
      args: {agent: planner, name: flights, message: Move it a day later.}
    - Now out on Saturday and back on Monday.
  planner:
    - Fly to Moncton on Friday evening, and come back on Sunday night.
    - I had you leaving on Friday. That becomes Saturday, and the return becomes Monday.
  researcher:
    - {text: Checking the notes., call: search_notes, args: {topic: fundy}}
    - The range reaches about 16 m.
