version: 1
pace: 0.08
replies:
  planner:
    - >-
      I'll split this three ways: **research** takes the cause, **numbers** the sizes,
      and **skeptic** what the usual story gets wrong.
  research:
    - thinking: Start with the Moon, then ask who worked it out.
      text: Checking the notes on the Moon first.
      call: search_notes
      args: {topic: moon}
    - text: The timing fits the Moon. The history is a job for the archivist.
      call: task
      args: {subagent_type: archivist, description: "Who first explained the tides, and when?"}
    - >-
      The Moon pulls harder on the near side of the Earth than on the far side, which
      stretches the oceans into **two bulges**. Newton explained this in 1687.
  archivist:
    - text: Looking for the earliest account that still holds.
      call: search_notes
      args: {topic: newton}
    - Isaac Newton, in the *Principia* of 1687. He traced the tides to the gravity of Moon and Sun.
  numbers:
    - thinking: >-
        Two figures matter here: how often the tide comes, and how high it can rise.
        I can work out the first and look up the second.
      text: Two high tides come in each lunar day, so I'll halve it, and look up the record range.
      calls:
        - {call: divide, args: {number: 24.84, by: 2}}
        - {call: search_notes, args: {topic: fundy}}
    - >-
      High tide comes every **12.42 hours**. The open ocean rises by less than a metre,
      while the Bay of Fundy reaches a range of about **16 m**.
  skeptic:
    - thinking: The two bulges assume a planet with no land in the way.
      text: >-
        The two bulges are an ideal. Continents block them, so real tides slosh around each
        basin, and a coast's **shape** decides their size.
  summarizer:
    - |
      ## Tides, in short

      - **Cause:** the Moon pulls unevenly across the Earth (Newton, 1687).
      - **Size:** under 1 m at sea, about 16 m in the Bay of Fundy.
      - **Caveat:** the shape of the coast decides which you get.

      A first estimate for any harbour:

      ```python
      def height(hours, tidal_range=16.0):
          # Metres above the mean, after high tide
          return tidal_range / 2 * cos(tau * hours / 12.42)
      ```

      Select a child and press `enter` to see its own stream, or `s` for what each handed back.
