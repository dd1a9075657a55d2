# Three reviewers read the current folder at once, then an editor merges what they found.
#
#   cd your-project
#   cockpit run path/to/examples/review/team.yaml "Review this project"
version: 1
model: openai:gpt-5-mini
root: review
agents:
  review: {sequence: [reviewers, editor]}
  reviewers: {parallel: [correctness, security, tests]}

  correctness:
    tools: &reading [list_files, read_file, search_files]
    output: correctness
    instruction: |
      You review the code in the working folder for bugs: wrong results, unhandled errors,
      races and leaks. List the files, then read up to ten that matter most to the request.
      Report at most five findings, worst first. For each, give the file, quote the line, say
      what goes wrong and propose a fix. Report only what you read. If you find nothing, say so.

  security:
    tools: *reading
    output: security
    instruction: |
      You review the code in the working folder for security. Search for where outside input
      enters, and follow it to queries, shell commands, file paths and deserialisers. Read up to
      ten files. Report at most five findings, worst first, each with its file, the harm and a
      fix. Never quote a secret. Report only what you read. If you find nothing, say so.

  tests:
    tools: *reading
    output: tests
    instruction: |
      You review the tests in the working folder. Compare what the code does with what the tests
      check, reading up to ten files. Report at most five gaps, riskiest first: behaviour with no
      test, or a test that cannot fail. Name the file, and sketch the missing test in a sentence.

  editor:
    tools: [read_file]
    instruction: |
      Merge the reviewers' findings into one Markdown review. Open with a two-sentence verdict,
      then list the findings, worst first, with duplicates merged and the reviewer credited.
      Read the file before you repeat a serious claim. If a reviewer failed, say which area went
      unreviewed. For a follow-up question, answer that question.
