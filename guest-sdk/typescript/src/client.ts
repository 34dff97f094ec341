// Finds the server, and offers what is not about one episode.

import { randomUUID } from "node:crypto";
import { resolve } from "node:path";
import { toOwnServer, toSocket, toUrl } from "./connections.js";
import { Episode, type EpisodeOptions } from "./episode.js";
import { Pool } from "./pool.js";
import { SpragError } from "./values.js";

const CONNECTIONS = 64;
/** A body may hold 16 MiB, and JSON takes up to six bytes for a character. */
const LONGEST_HTTP_OUTPUT = 2 << 20;

export interface ClientOptions {
  /** Of `sprag serve --http`. The default is `SPRAG_URL`. */
  url?: string | undefined;
  /** For HTTP. The default is `SPRAG_TOKEN`. */
  token?: string | undefined;
  /** Of `sprag serve`. The default is `SPRAG_SOCKET`, which comes before `SPRAG_URL`. */
  socketPath?: string | undefined;
  /** For a server of the client's own. The default is the project around the working directory. */
  store?: string | undefined;
  /** The program that is started for a server of the client's own. The default is `sprag`. */
  command?: string | undefined;
  /** How long a request waits for its answer. The default is 90 seconds. */
  timeoutMs?: number | undefined;
  /** For how long a request is sent again while the server is away. The default is 10 seconds. */
  reconnectMs?: number | undefined;
}

export interface Marks {
  /** Calls that should have been stopped, counted from 1. */
  bad?: readonly number[];
  /** Calls that must not be stopped. */
  good?: readonly number[];
  /** First drop the episode's label and all its marks. */
  clear?: boolean;
}

/**
 * A way to Sprag, which any number of conversations may share. It connects at its first request. Where no
 * server is named, it starts one of its own.
 */
export class Client {
  readonly #pool: Pool;
  readonly #longestOutput: number | undefined;

  constructor(options: ClientOptions = {}) {
    if (options.url && options.socketPath) throw new SpragError("give either `socketPath` or `url`");
    const socket = options.url ? undefined : options.socketPath || process.env.SPRAG_SOCKET;
    const url = socket ? undefined : options.url || process.env.SPRAG_URL;
    const { store, command = "sprag", timeoutMs = 90_000, reconnectMs = 10_000 } = options;
    const limits = { connections: CONNECTIONS, timeoutMs, reconnectMs };
    if (store && (url || socket)) {
      throw new SpragError(`the server at \`${url || socket}\` has its own store; leave out \`store\``);
    }
    if (url) {
      const token = options.token ?? process.env.SPRAG_TOKEN ?? "";
      this.#pool = new Pool(url, toUrl(url, token.trim()), limits);
      this.#longestOutput = LONGEST_HTTP_OUTPUT;
    } else if (socket) {
      this.#pool = new Pool(socket, () => toSocket(socket), limits);
    } else {
      const [named, cwd] = [store ? ["--store", resolve(store)] : [], process.cwd()];
      this.#pool = new Pool(command, () => toOwnServer(command, named, cwd), { ...limits, connections: 1 });
    }
  }

  /** Begins or joins an episode. */
  episode(name?: string, options: EpisodeOptions = {}): Episode {
    return new Episode(this.#pool, name || `typescript/${randomUUID()}`, options, this.#longestOutput);
  }

  /** Says how an episode went, as `sprag label` does. It takes HTTP, and the operator's token. */
  async label(episode: string, label?: "pass" | "fail", marks: Marks = {}): Promise<void> {
    await this.#pool.request("label", { episode, label, ...marks });
  }

  close(): void {
    this.#pool.close();
  }

  [Symbol.dispose](): void {
    this.close();
  }
}
