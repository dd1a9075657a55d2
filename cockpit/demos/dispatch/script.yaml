version: 1
pace: 0.1
replies:
  bookings:
    - text: Checking that sailing, and the next one in case it is full.
      calls:
        - {call: free_seats, args: {sailing: "9:40"}}
        - {call: free_seats, args: {sailing: "12:15"}}
    - >-
      Yes: the **9:40** has three seats left. If you miss it, the 12:15 has plenty of room.
  weather:
    - A light westerly, and a calm crossing.
  closer:
    - >-
      That answer streamed on a child's branch. The dispatcher then *re-stamped* it, which moved
      it here. Press `enter` on the child: its tool calls stayed behind.
