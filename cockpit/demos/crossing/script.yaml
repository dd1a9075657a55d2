version: 1
pace: 0.11
replies:
  planner:
    - I'll have the **tides**, the **weather**, the **lock** and the **fuel** checked at once.
  tides:
    - text: We need two metres over the harbour bar, so I'll look for high water.
      call: search_notes
      args: {topic: bar}
    - >-
      High water is at **06:10** on Saturday and at **07:00** on Sunday. There is enough water
      over the bar for two hours on each side of that, so either morning will do.
  weather:
    - thinking: The crossing takes six hours, so the afternoon matters too.
      text: Checking the forecast for both days.
      call: search_notes
      args: {topic: forecast}
    - >-
      The wind is south-west, force 3 to 4, on both days. The sea is slight and visibility is
      good, so the weather favours neither day.
  lock:
    - text: The boat must pass the lock to reach the sea. I'll read the harbour's notices.
      call: search_notes
      args: {topic: lock}
    - text: The lock opens for small craft at 05:00 every day, except
      cutoff: limit
  fuel:
    - text: The tank holds 90 litres, and the engine burns 6 an hour.
      call: divide
      args: {number: 90, by: 6}
    - >-
      That gives **15 hours** under engine. The crossing takes six, which leaves more than
      enough in reserve.
