// Everything but the model is the stock SDK. The model follows the script that it is sent as its prompt:
// a JSON list of steps, each of which may `say`, `fail` or make `calls`. Any other prompt gets plain text.
import { AIChatAgent } from "@cloudflare/ai-chat";
import { routeAgentRequest } from "agents";
import { agentTool } from "agents/agent-tools";
import { convertToModelMessages, stepCountIs, streamText, tool } from "ai";
import { z } from "zod";

const usage = { inputTokens: { total: 20 }, outputTokens: { total: 10 } };
const inputSchema = z.object({ steps: z.array(z.any()) });

async function* perform(steps, prompt, signal) {
  const turn = prompt.slice(prompt.findLastIndex((message) => message.role === "user"));
  const step = steps[turn.filter((message) => message.role === "assistant").length];
  yield { type: "stream-start", warnings: [] };
  yield { type: "text-start", id: "0" };
  for (const delta of step.say.match(/\S+\s*/g)) {
    await new Promise((resolve) => setTimeout(resolve, step.pace ?? 5));
    signal?.throwIfAborted();
    yield { type: "text-delta", id: "0", delta };
  }
  if (step.fail) return yield { type: "error", error: new Error(step.fail) };
  yield { type: "text-end", id: "0" };
  for (const call of step.calls ?? []) {
    const input = JSON.stringify({ steps: call.steps ?? [] });
    yield { type: "tool-call", toolCallId: call.id, toolName: call.tool, input };
  }
  yield { type: "finish", usage, finishReason: { unified: step.calls ? "tool-calls" : "stop" } };
}

class Scripted extends AIChatAgent {
  async onChatMessage(_onFinish, options) {
    const asked = this.messages.findLast((message) => message.role === "user").parts[0].text;
    if (!asked.startsWith("{")) return new Response(`You said: ${asked}`);
    const { steps } = JSON.parse(asked);
    return streamText({
      model: {
        specificationVersion: "v4",
        provider: "scripted",
        modelId: "scripted",
        supportedUrls: {},
        doStream: async ({ prompt, abortSignal }) => ({
          stream: ReadableStream.from(perform(steps, prompt, abortSignal)),
        }),
      },
      messages: await convertToModelMessages(this.messages, { ignoreIncompleteToolCalls: true }),
      tools: {
        ask: agentTool(TeamMember, { description: "Ask a colleague.", inputSchema }),
        publish: tool({ inputSchema, needsApproval: true, execute: () => "Published." }),
      },
      stopWhen: stepCountIs(8),
      abortSignal: options?.abortSignal,
    }).toUIMessageStreamResponse({ onError: (error) => error.message });
  }
}

export class Assistant extends Scripted {}
export class TeamMember extends Scripted {}

export default {
  async fetch(request, env) {
    if (request.url.includes("/locked-") && request.headers.get("x-key") !== "open-sesame") {
      return new Response("No key", { status: 401 });
    }
    return (await routeAgentRequest(request, env)) ?? new Response("Not found", { status: 404 });
  },
};
