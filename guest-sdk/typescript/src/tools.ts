// Guards the Vercel AI SDK's tools. It knows them by their shape, so the package does not depend on the SDK.

import { randomUUID } from "node:crypto";
import type { Episode } from "./episode.js";
import { type Role, SpragError, isRecord } from "./values.js";

interface Message {
  readonly role: Role | "tool";
  readonly content: string | readonly { readonly type: string; readonly text?: string }[];
}

interface CallOptions {
  /** What the model was shown. The calls of one response share the array. */
  readonly messages?: readonly Message[];
  readonly abortSignal?: AbortSignal;
}

type Execute = (input: unknown, options?: CallOptions) => unknown;

export class ToolGuard {
  /** For each response of the model, the name of its batch, once the messages before it are recorded. */
  readonly #batches = new WeakMap<object, Promise<string>>();
  #running = 0;

  constructor(
    private readonly episode: Episode,
    private readonly record: (role: Role, text: string) => Promise<void>,
  ) {}

  around(name: string, tool: object): object {
    if (!("execute" in tool) || typeof tool.execute !== "function") {
      throw new SpragError(
        `\`${name}\` has no \`execute\` and cannot be judged; to allow it, name it in \`skip\``,
      );
    }
    // The SDK streams whatever gives it an iterable at once, before there could be a verdict.
    const isStream = Object.prototype.toString.call(tool.execute) === "[object AsyncGeneratorFunction]";
    const execute: Execute = tool.execute.bind(tool);
    const guarded: Execute = (input, options) =>
      isStream ? this.#stream(name, execute, input, options) : this.#call(name, execute, input, options);
    return { ...tool, execute: guarded };
  }

  async #call(name: string, execute: Execute, input: unknown, options?: CallOptions): Promise<unknown> {
    let last: unknown;
    for await (const output of this.#stream(name, execute, input, options)) last = output;
    return last;
  }

  async *#stream(
    name: string,
    execute: Execute,
    input: unknown,
    options?: CallOptions,
  ): AsyncIterable<unknown> {
    const id = await this.episode.allowed(name, input, await this.#batch(options?.messages));
    let last: unknown;
    this.#running++;
    try {
      options?.abortSignal?.throwIfAborted();
      const returned = execute(input, options);
      const isIterable = isRecord(returned) && Symbol.asyncIterator in returned;
      for await (last of isIterable ? (returned as unknown as AsyncIterable<unknown>) : [returned])
        yield last;
    } catch (error) {
      await this.episode.result(id, String(error), { failed: true });
      throw error;
    } finally {
      this.#running--;
    }
    // An MCP tool fails without throwing.
    await this.episode.result(id, last, { failed: isRecord(last) && last.isError === true });
  }

  #batch(messages: readonly Message[] | undefined): Promise<string> | undefined {
    if (!messages) return undefined;
    // A tool may run an agent of its own, whose "user" is the outer model. No rule may take that for a person.
    const batch = this.#batches.get(messages) ?? this.#recordTurn(this.#running > 0 ? [] : messages);
    this.#batches.set(messages, batch);
    return batch;
  }

  /** Records the messages that follow the last tool result. */
  async #recordTurn(messages: readonly Message[]): Promise<string> {
    const parts = ({ content }: Message) =>
      typeof content === "string" ? [{ type: "text", text: content }] : content;
    const isResult = (it: Message) =>
      it.role === "tool" && parts(it).some(({ type }) => type === "tool-result");
    for (const message of messages.slice(messages.findLastIndex(isResult) + 1)) {
      const text = parts(message)
        .map((part) => (part.type === "text" ? part.text : ""))
        .join("");
      if (text && message.role !== "tool") await this.record(message.role, text);
    }
    return randomUUID();
  }
}
