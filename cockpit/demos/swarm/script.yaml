version: 1
pace: 0.08
replies:
  gauge:
    - {text: Working out the interval between high waters., call: divide, args: {number: 24.84, by: 2}}
    - High water comes every 12.42 hours here, and the range is growing towards Saturday's spring tide.
  drifter:
    - The flood sets north-east at two knots, turns an hour after high water, and ebbs a little faster than it came.
  buoy:
    - Wind south-west, force four, backing later. The swell is under a metre, the glass is steady, and visibility is good
      but for patches of fog near the shore at dawn.
  spotter:
    - Terns and two grey seals on the outer ledge.
  summarizer:
    - |
      All **996 reports** are in, from four fan-outs of 249 stations each.

      Press `t` for the timeline, `/` to search every child, or `g` to play the run again.
