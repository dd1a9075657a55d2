// The same graphs with no messages as in graphs.py.
import { END, START, StateGraph, interrupt } from "@langchain/langgraph";
import { z } from "zod";

const Request = z.object({ topic: z.string(), lines: z.number().optional() });
const Poem = Request.extend({ signature: z.string().optional(), poem: z.string().optional() });
const Style = z.object({ tone: z.string().optional() });

function write(state, runtime) {
  const tone = runtime.context?.tone ?? "plain";
  const signed = state.signature ?? "nobody";
  return { poem: `${state.lines ?? 1} ${tone} lines on ${state.topic}, by ${signed}` };
}

export const poet = new StateGraph({ state: Poem, input: Request, context: Style })
  .addNode("write", write)
  .addEdge(START, "write")
  .addEdge("write", END)
  .compile();

const Count = z.object({ count: z.number(), until: z.number() });

export const form = new StateGraph(Count)
  .addNode("ask_twice", () => ({ count: interrupt("From?"), until: interrupt("Until?") }))
  .addEdge(START, "ask_twice")
  .compile();

export const counter = new StateGraph(Count)
  .addNode("step", (state) => ({ count: state.count + 1 }))
  .addEdge(START, "step")
  .addConditionalEdges("step", (state) => (state.count < state.until ? "step" : END))
  .compile();
