// The three ways to a server: its socket, HTTP, and the standard streams of one that is started here.

import { spawn } from "node:child_process";
import http from "node:http";
import https from "node:https";
import net from "node:net";
import { SpragError, Unreachable, describe, isRecord } from "./values.js";

/** The server, or a proxy before it, was busy or away. */
const PASSING_STATUSES = [408, 429, 502, 503, 504];
/** The server stops reading a larger body, which would look like a lost connection. */
const MAX_BODY_BYTES = 16 << 20;
const HELLO = JSON.stringify({ op: "hello", version: 1 });

/** It carries one request at a time, and keeps no process alive while it is idle. */
export interface Connection {
  /** Fails with `Unreachable` if the request is lost. */
  exchange(op: string, request: string): Promise<string>;
  /** Fails the request under way. */
  close(): void;
}

/** What a reply says, or its error. */
export function value(reply: string): unknown {
  const parsed = parse(reply);
  if (parsed && "error" in parsed) throw new SpragError(`${parsed.error}`);
  if (parsed && "ok" in parsed) return parsed.ok;
  throw new SpragError(`the answer is not one of Sprag's: ${JSON.stringify(reply.slice(0, 200))}`);
}

function parse(reply: string): Record<string, unknown> | undefined {
  try {
    const parsed: unknown = JSON.parse(reply);
    return isRecord(parsed) ? parsed : undefined;
  } catch {
    return undefined;
  }
}

/** One line of JSON each way. */
class Lines implements Connection {
  #received = "";
  #isGreeted = false;
  #failure: Error | undefined;
  #waiting: { resolve(line: string): void; reject(error: Error): void } | undefined;

  /** `failure` makes the error for a connection that broke, given whether the server had ever answered. */
  constructor(
    private readonly input: net.Socket,
    private readonly output: net.Socket,
    private readonly failure: (reason: string, wasGreeted: boolean) => Error,
  ) {
    input.setEncoding("utf8").on("data", (text: string) => {
      this.#received += text;
      if (!text.endsWith("\n")) return;
      this.#waiting?.resolve(this.#received);
      this.#received = "";
      input.unref();
    });
    input.on("close", () => this.close());
    for (const stream of [input, output]) stream.unref().on("error", (error) => this.close(describe(error)));
  }

  async exchange(_op: string, request: string): Promise<string> {
    if (!this.#isGreeted) value(await this.#send(HELLO));
    this.#isGreeted = true;
    return this.#send(request);
  }

  #send(request: string): Promise<string> {
    return new Promise((resolve, reject) => {
      if (this.#failure) return reject(this.#failure);
      this.#waiting = { resolve, reject };
      this.input.ref();
      this.output.write(`${request}\n`);
    });
  }

  close(reason = "the connection is closed; see the server's messages on standard error"): void {
    this.#failure ??= this.failure(reason, this.#isGreeted);
    this.#waiting?.reject(this.#failure);
    this.input.destroy();
    this.output.destroy();
  }
}

export function toSocket(path: string): Connection {
  const socket = net.connect({ path });
  return new Lines(socket, socket, (reason) => new Unreachable(reason));
}

/** The server ends when its input does. One that never answered will not start at a second try either. */
export function toOwnServer(command: string, options: string[], cwd: string): Connection {
  // In a session of its own it outlives a Ctrl-C, so that the episode can still be closed.
  const server = spawn(command, [...options, "serve", "--stdio"], {
    cwd,
    detached: true,
    stdio: ["pipe", "pipe", "inherit"],
  });
  const lines = new Lines(server.stdout as net.Socket, server.stdin as net.Socket, (reason, wasGreeted) =>
    wasGreeted ? new Unreachable(reason) : new SpragError(`cannot reach Sprag by \`${command}\`: ${reason}`),
  );
  server.on("error", (error) => lines.close(describe(error))).unref();
  return lines;
}

/** It follows no redirect and uses no proxy, so the token goes to `url` alone. */
export function toUrl(url: string, token: string): () => Connection {
  const base = URL.canParse(url) ? new URL(url) : undefined;
  if (base?.protocol !== "http:" && base?.protocol !== "https:") {
    throw new SpragError(`\`${url}\` is no URL of a server; write it as \`http://HOST:PORT\``);
  }
  if (!/^[!-~]+$/.test(token)) {
    throw new SpragError(
      "HTTP needs the server's token, in visible ASCII; set `SPRAG_TOKEN` or give `token`",
    );
  }
  const [scheme, prefix] = [base.protocol === "https:" ? https : http, base.pathname.replace(/\/+$/, "")];
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
  return () => {
    const agent = new scheme.Agent({ keepAlive: true });
    const exchange = (op: string, body: string) =>
      new Promise<string>((resolve, reject) => {
        if (Buffer.byteLength(body) > MAX_BODY_BYTES) {
          throw new SpragError("the request is over the 16 MiB that HTTP may carry; use the server's socket");
        }
        const lost = (cause: Error) => reject(new Unreachable(describe(cause), { cause }));
        const options = { method: "POST", path: `${prefix}/v1/${op}`, headers, agent };
        const request = scheme.request(base, options, (response) => {
          let reply = "";
          response.setEncoding("utf8").on("error", lost);
          response.on("data", (text: string) => (reply += text));
          response.on("end", () => {
            const status = response.statusCode ?? 0;
            if (status === 200) return resolve(reply);
            const Failure = PASSING_STATUSES.includes(status) ? Unreachable : SpragError;
            reject(new Failure(`${parse(reply)?.error ?? response.statusMessage} (HTTP ${status})`));
          });
        });
        request.on("error", lost).end(body);
      });
    return { exchange, close: () => agent.destroy() };
  };
}
