// A chat model that streams what `nextReply` says. At HOLD it waits while the gate file exists.
import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { AIMessageChunk } from "@langchain/core/messages";
import { ChatGenerationChunk } from "@langchain/core/outputs";

export class Scripted extends BaseChatModel {
  constructor(nextReply) {
    super({});
    this.nextReply = nextReply;
  }

  _llmType() {
    return "scripted";
  }

  bindTools() {
    return this;
  }

  async _generate(messages, options, run) {
    let whole;
    for await (const chunk of this._streamResponseChunks(messages, options, run)) {
      whole = whole ? whole.concat(chunk) : chunk;
    }
    return { generations: [whole] };
  }

  async *_streamResponseChunks(messages, _options, run) {
    for await (const fields of this.pieces(messages)) {
      const message = new AIMessageChunk({ content: "", ...fields });
      const chunk = new ChatGenerationChunk({ message, text: message.text });
      yield chunk;
      await run?.handleLLMNewToken(chunk.text, undefined, undefined, undefined, undefined, { chunk });
    }
  }

  async *pieces(messages) {
    const { text, calls = [] } = this.nextReply(messages);
    for (const word of text.match(/\S+\s*/g)) {
      await sleep(10);
      if (word.trim() !== "HOLD") yield { content: word };
      else while (existsSync(process.env.GATE)) await sleep(20);
    }
    for (const [index, { name, args }] of calls.entries()) {
      // The text is the block with index 0.
      const call = { index: index + 1, id: `call-${randomUUID()}`, name, args: JSON.stringify(args) };
      yield { tool_call_chunks: [call] };
    }
    yield {
      response_metadata: { finish_reason: calls.length ? "tool_calls" : "stop" },
      usage_metadata: { input_tokens: 10, output_tokens: 5, total_tokens: 15 },
    };
  }
}
