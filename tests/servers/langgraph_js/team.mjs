// The same team as in langchain_team.py, and the same mailer as in graphs.py.
import { createAgent, humanInTheLoopMiddleware, tool } from "langchain";
import { z } from "zod";
import { Scripted } from "./scripted.mjs";

function nextReply(messages) {
  const asked = messages.filter((each) => each.type === "human").map((each) => each.text);
  const last = messages.at(-1);
  const brief = asked.at(-1);
  if (brief === "Research it.") return { text: "CHILD the moon pulls HOLD the sea twice a day." };
  if (brief === "Publish it.") {
    if (last.type === "tool") return { text: `CHILD the tool said: ${last.text}` };
    return { text: "CHILD about to publish.", calls: [{ name: "publish", args: { title: "Tides" } }] };
  }
  if (last.type === "tool") return { text: `Finished turn ${asked.length}.` };
  const task = (name, description) => ({ name: "task", args: { subagent_type: name, description } });
  const calls = [task("research", "Research it.")];
  if (brief.includes("publish")) calls.push(task("publisher", "Publish it."));
  return { text: "Delegating.", calls };
}

function toolOf(name, fields, action) {
  return tool(action, { name, description: name, schema: z.object(fields) });
}

const model = new Scripted(nextReply);
const children = {
  research: createAgent({ name: "research", model, systemPrompt: "Research." }),
  publisher: createAgent({
    name: "publisher",
    model,
    systemPrompt: "Publish.",
    tools: [toolOf("publish", { title: z.string() }, ({ title }) => `published ${title}`)],
    middleware: [humanInTheLoopMiddleware({ interruptOn: { publish: true } })],
  }),
};

async function delegate({ subagent_type, description }, config) {
  const input = { messages: [{ role: "user", content: description }] };
  const state = await children[subagent_type].invoke(input, config);
  return state.messages.at(-1).text;
}

const task = toolOf("task", { subagent_type: z.string(), description: z.string() }, delegate);
export const lead = createAgent({ name: "lead", model, systemPrompt: "Lead.", tools: [task] }).graph;

function nextMail(messages) {
  if (messages.at(-1).type !== "human") return { text: "Done." };
  const calls = [
    { name: "send_email", args: { to: "ann" } },
    { name: "drop_table", args: { table: "users" } },
  ];
  return { text: "Two things.", calls };
}

const interruptOn = {
  send_email: true,
  drop_table: { allowedDecisions: ["approve", "reject"], description: "Cannot be undone." },
};
export const mailer = createAgent({
  model: new Scripted(nextMail),
  tools: [
    toolOf("send_email", { to: z.string() }, ({ to }) => `sent to ${to}`),
    toolOf("drop_table", { table: z.string() }, ({ table }) => `dropped ${table}`),
  ],
  middleware: [humanInTheLoopMiddleware({ interruptOn })],
}).graph;
