// Sends requests, and sends again those that were lost.

import { setTimeout as sleep } from "node:timers/promises";
import { type Connection, value } from "./connections.js";
import { SpragError, Unreachable, encoded } from "./values.js";

/** Lets at most `room` pieces of work run at once, in the order of their coming. */
export class Semaphore {
  readonly #waiting: (() => void)[] = [];

  constructor(private room: number) {}

  async run<T>(work: () => Promise<T>): Promise<T> {
    if (this.room > 0) this.room--;
    else await new Promise<void>((resolve) => this.#waiting.push(resolve));
    try {
      return await work();
    } finally {
      const next = this.#waiting.shift();
      if (next) next();
      else this.room++;
    }
  }
}

export interface Limits {
  readonly connections: number;
  readonly timeoutMs: number;
  readonly reconnectMs: number;
}

/** Several connections to one server, so that a slow request holds up no other. */
export class Pool {
  readonly #idle: Connection[] = [];
  readonly #room: Semaphore;
  readonly #undelivered = new Map<string, Set<object>>();
  #isClosed = false;

  constructor(
    private readonly name: string,
    private readonly connect: () => Connection,
    private readonly limits: Limits,
  ) {
    this.#room = new Semaphore(limits.connections);
  }

  async request(op: string, fields: object): Promise<unknown> {
    const deadline = performance.now() + this.limits.reconnectMs;
    let request = encoded({ op, ...fields });
    for (let pause = 10; ; pause = Math.min(2 * pause, 500)) {
      try {
        return value(await this.#room.run(() => this.#exchange(op, request)));
      } catch (cause) {
        if (!(cause instanceof Unreachable)) throw cause;
        if (performance.now() + pause > deadline) {
          throw new Unreachable(`cannot reach Sprag at \`${this.name}\`: ${cause.message}`, { cause });
        }
      }
      request = again(request);
      await sleep(pause);
    }
  }

  async #exchange(op: string, request: string): Promise<string> {
    if (this.#isClosed) throw new SpragError("the client is closed");
    const idle = this.#idle.pop();
    const connection = idle ?? this.connect();
    let isLate = false;
    const giveUp = () => {
      isLate = true;
      connection.close();
    };
    // Checkers may run for minutes, and the server limits them itself.
    const timer = op === "stop" ? undefined : setTimeout(giveUp, this.limits.timeoutMs);
    try {
      const reply = await connection.exchange(op, request);
      if (this.#isClosed) connection.close();
      else this.#idle.push(connection);
      return reply;
    } catch (error) {
      connection.close();
      if (isLate) throw new Unreachable("timed out");
      // The server may have closed an idle connection long ago, which says nothing of the server now.
      if (!(idle && error instanceof Unreachable)) throw error;
    } finally {
      clearTimeout(timer);
    }
    return this.#exchange(op, again(request));
  }

  /** Keeps a result that could not be sent. */
  defer(episode: string, result: object): void {
    this.#undelivered.set(episode, (this.#undelivered.get(episode) ?? new Set()).add(result));
  }

  /** Sends the results that were kept. Until that works, the episode's rules would judge without them. */
  async deliver(episode: string): Promise<void> {
    const results = this.#undelivered.get(episode);
    for (const result of results ?? []) {
      try {
        await this.request("result", { ...result, retry: true });
      } catch (error) {
        if (!(error instanceof Unreachable)) results?.delete(result);
        throw error;
      }
      results?.delete(result);
    }
    if (this.#undelivered.get(episode)?.size === 0) this.#undelivered.delete(episode);
  }

  close(): void {
    this.#isClosed = true;
    for (const connection of this.#idle.splice(0)) connection.close();
  }
}

/** The same request, marked so that the server does not record it twice. */
function again(request: string): string {
  const mark = ',"retry":true}';
  return request.endsWith(mark) ? request : request.slice(0, -1) + mark;
}
