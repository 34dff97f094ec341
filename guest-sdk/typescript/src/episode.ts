// One agent run, and the guard around its tools.

import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { type Pool, Semaphore } from "./pool.js";
import { ToolGuard } from "./tools.js";
import {
  type Block,
  Denied,
  type HistoryEvent,
  type Role,
  SpragError,
  type Stopped,
  Unreachable,
  asText,
  encoded,
  isRecord,
} from "./values.js";

export interface EpisodeOptions {
  /** Puts an `ask` to a person. Without it, `ask` denies. */
  approve?: ((block: Block) => boolean | PromiseLike<boolean>) | undefined;
  /**
   * Has each request carry all of the episode's events, so that any replica can answer. Give `true` to
   * begin, or the `history` of an earlier turn to go on. That array grows in place.
   */
  history?: HistoryEvent[] | boolean | undefined;
}

/** One agent run, from `Client.episode`. It joins the corpus when it is closed. */
export class Episode {
  readonly history: HistoryEvent[] | undefined;
  readonly #pool: Pool;
  readonly #approve: EpisodeOptions["approve"];
  readonly #longestOutput: number | undefined;
  readonly #inTurn = new Semaphore(1);
  readonly #tools = new ToolGuard(this, async (role, text) => {
    if (!this.#wasGivenPrompts) await this.#message(role, text);
  });
  #wasGivenPrompts = false;

  /** @internal */
  constructor(
    pool: Pool,
    readonly name: string,
    { approve, history }: EpisodeOptions,
    longestOutput: number | undefined,
  ) {
    this.history = history === true ? [] : history || undefined;
    this.#pool = pool;
    this.#approve = approve;
    this.#longestOutput = longestOutput;
  }

  async message(role: Role, text: string): Promise<void> {
    this.#wasGivenPrompts ||= role === "user";
    await this.#message(role, text);
  }

  /** Gives checkers the expected answer. */
  async reference(expected: unknown): Promise<void> {
    await this.#request("reference", { reference: expected }, { type: "reference", reference: expected });
  }

  /**
   * Judges and records a call that is about to run. Null lets it run, and `result` must then follow.
   *
   * A call that repeats one which met an objection insists on it, and goes ahead. `batch` names the model's
   * response: within one, no call insists, since the model had not seen the objection. Calls that run
   * concurrently need no batch.
   */
  async judge(id: string, tool: string, input: unknown, batch?: string): Promise<Block | null> {
    const issued = Date.now() / 1000;
    const call = { id, tool, input: input ?? {}, batch, issued, can_ask: this.#approve !== undefined };
    const reply = await this.#request("judge", call);
    if (isRecord(reply) && reply.block === null) return null;
    if (!isRecord(reply) || !isRecord(reply.block)) {
      throw new SpragError(`the answer holds no verdict: ${asText(reply)}`);
    }
    // `Date.now()` rounds down, so a call that insists at once would seem older than this answer.
    await sleep(2);
    const { verdict, rule, reason } = reply.block;
    const block = { verdict, rule, reason, message: reply.message } as Block;
    return block.verdict === "ask" && (await this.#approve?.(block)) === true ? null : block;
  }

  /**
   * Records what a call gave. Anything but text is recorded as JSON.
   *
   * The call has run by now, and an error would make the agent run it again. So if the server is away, the
   * result is kept, and no further call of the episode is judged before it has been delivered.
   */
  async result(id: string, output: unknown, { failed = false } = {}): Promise<void> {
    const fields = { id, output: asText(output).slice(0, this.#longestOutput), failed };
    try {
      await this.#request("result", fields, { type: "result", ...fields });
    } catch (error) {
      if (!(error instanceof Unreachable)) throw error;
      process.emitWarning(`a result of \`${this.name}\` is sent later: ${error.message}`, "SpragWarning");
      if (!this.history) this.#pool.defer(this.name, { episode: this.name, ...fields });
    }
  }

  /**
   * Has each call of a function judged first, and its result recorded. Rules see `tool` as its name, and its
   * one argument as the input. A blocked call fails with `Denied`.
   */
  guard<Input, Output>(
    tool: string,
    run: (input: Input) => Output,
  ): (input: Input) => Promise<Awaited<Output>> {
    return async (input): Promise<Awaited<Output>> => {
      const id = await this.allowed(tool, input);
      let output: Awaited<Output>;
      try {
        output = await run(input);
      } catch (error) {
        await this.result(id, String(error), { failed: true });
        throw error;
      }
      await this.result(id, output);
      return output;
    };
  }

  /**
   * Guards a set of the Vercel AI SDK's tools. A denial becomes the tool's error, so the model reads its
   * reason. A tool without `execute` runs elsewhere and cannot be judged: it is an error, unless `skip`
   * names it.
   */
  guardTools<Tools extends Record<string, object>>(
    tools: Tools,
    { skip = [] }: { skip?: readonly (keyof Tools)[] } = {},
  ): Tools {
    const guarded = Object.entries(tools).map(([name, tool]) => [
      name,
      skip.includes(name) ? tool : this.#tools.around(name, tool),
    ]);
    return Object.fromEntries(guarded);
  }

  /** The agent wants to stop: runs the checkers. */
  async stop(): Promise<Stopped> {
    type Reply = { send_back: boolean; complaints: string[]; for_user?: string[] };
    const reply = (await this.#request("stop", {})) as Reply;
    return { sendBack: reply.send_back, complaints: reply.complaints, forUser: reply.for_user ?? [] };
  }

  async close(): Promise<void> {
    await this.#request("close", {});
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  /** @internal The id of a call that may run. */
  async allowed(tool: string, input: unknown, batch?: string): Promise<string> {
    const id = randomUUID();
    const block = await this.judge(id, tool, input, batch);
    if (block) throw new Denied(block);
    return id;
  }

  #message(role: Role, text: string): Promise<unknown> {
    return this.#request("message", { role, text }, { type: role, text });
  }

  /** `event` is what the request adds to the history, where the server does not say. */
  async #request(op: string, fields: object, event?: HistoryEvent): Promise<unknown> {
    const { history, name: episode } = this;
    if (!history) {
      await this.#pool.deliver(episode);
      return this.#pool.request(op, { episode, ...fields });
    }
    return this.#inTurn.run(async () => {
      const reply = await this.#pool.request(op, { episode, ...fields, history }).catch((error: unknown) => {
        if (op === "result" && event && error instanceof Unreachable) history.push(event);
        throw error;
      });
      if (event) history.push(JSON.parse(encoded(event)));
      if (op !== "judge" && op !== "stop") return reply;
      if (!isRecord(reply) || !isRecord(reply.event)) {
        throw new SpragError("this server does not take `history`; upgrade it");
      }
      history.push(reply.event);
      return reply;
    });
  }
}
