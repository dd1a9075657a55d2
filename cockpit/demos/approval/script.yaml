version: 1
pace: 0.08
replies:
  harbour:
    - text: The harbour board needs this first.
      call: post_notice
      args: {where: harbour board, text: "Spring tide on Saturday at 06:12. Move cars off the slipway."}
    - I have your decision on the harbour notice.
  outreach:
    - text: The newsletter has a writer of its own.
      call: task
      args: {subagent_type: newsletter, description: Tell the club about Saturday's spring tide.}
    - The newsletter's writer has reported back.
  newsletter:
    - text: A short note will do.
      call: post_notice
      args: {where: newsletter, text: Saturday's race starts an hour early because of the tide.}
    - I have your decision on the newsletter.
  checker:
    - >-
      Two others are waiting for you, and I carry on meanwhile. The Moon is full on Thursday, and
      spring tides follow a day or two later, so Saturday is right. Press a to answer them.
  summarizer:
    - >-
      Both calls were yours to decide. Open **harbour** or **newsletter** and unfold the call to
      see what each agent was told.
