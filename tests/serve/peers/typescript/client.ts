// The client against servers that restart, refuse and share no store.

import assert from "node:assert/strict";
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync } from "node:fs";
import http from "node:http";
import type { AddressInfo } from "node:net";
import { homedir } from "node:os";
import { test } from "node:test";
import { Client, type ClientOptions, Denied, SpragError } from "sprag-gate";
import { ALREADY, INSTALL, recorded } from "./rig.js";

const [TOKEN, OPERATOR] = ["token-of-the-agent-under-test", "token-of-the-operator-under-test"];
const ADDRESSES = { socket: `${homedir()}/socket`, http: "127.0.0.1:0" };
const refund = (_: { order: unknown; amount?: number }) => "done";
const isAlready = (error: unknown) => error instanceof Denied && error.block.message === ALREADY;

class Server {
  #process!: ChildProcess;
  #line: string[];
  said: { url?: string; socket?: string } = {};

  constructor(kind: keyof typeof ADDRESSES, ...options: string[]) {
    this.#line = [...options, "serve", "--json", `--${kind}`, ADDRESSES[kind]];
  }

  async start(): Promise<this> {
    const env = { ...process.env, SPRAG_TOKEN: TOKEN, SPRAG_OPERATOR_TOKEN: OPERATOR };
    this.#process = spawn("sprag", this.#line, { env, stdio: ["ignore", "pipe", "ignore"] });
    this.said = JSON.parse(`${await once(this.#process.stdout!, "data")}`);
    if (this.said.url) this.#line.splice(-1, 1, new URL(this.said.url).host);
    return this;
  }

  client(options: ClientOptions = {}): Client {
    return new Client({ url: this.said.url, socketPath: this.said.socket, token: TOKEN, ...options });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    if (this.#process.kill("SIGKILL")) await once(this.#process, "exit");
  }
}

for (const kind of ["socket", "http"] as const) {
  test(`a call waits for a restart, and the history outlasts it (${kind})`, async () => {
    await using server = await new Server(kind).start();
    const guarded = server.client().episode().guard("refund", refund);
    await Promise.all(Array.from({ length: 80 }, (_, order) => guarded({ order })));
    await server[Symbol.asyncDispose]();
    await Promise.all([assert.rejects(guarded({ order: 1 }), isAlready), server.start()]);
  });

  test(`nothing runs while the server is away, and no result is lost (${kind})`, async () => {
    await using server = await new Server(kind).start();
    const ran: number[] = [];
    const episode = server.client({ reconnectMs: 50 }).episode();
    const guarded = episode.guard("refund", async ({ order }: { order: number }) => {
      ran.push(order);
      await server[Symbol.asyncDispose]();
    });
    await guarded({ order: 1 });
    await assert.rejects(guarded({ order: 2 }), /cannot reach Sprag/);
    await server.start();
    await assert.rejects(guarded({ order: 1 }), isAlready);
    assert.deepEqual(ran, [1]);
  });
}

test("ask goes to a person or else denies, and the checkers are heard", async () => {
  using sprag = new Client();
  const large = { order: 1, amount: 500 };
  assert.equal(await sprag.episode("yes", { approve: async () => true }).judge("1", "refund", large), null);
  assert.equal(
    (await sprag.episode("no", { approve: () => false }).judge("1", "refund", large))?.verdict,
    "ask",
  );
  assert.equal((await sprag.episode().judge("1", "refund", large))?.verdict, "deny");
  assert.deepEqual(await sprag.episode().stop(), { sendBack: false, complaints: [], forUser: [] });
});

test("a repeated call insists at once, unless it is in the same batch", async () => {
  using sprag = new Client();
  const episode = sprag.episode();
  const blocked = [];
  for (const batch of ["a", "a", "b"])
    blocked.push((await episode.judge("1", "Bash", INSTALL, batch)) !== null);
  assert.deepEqual(blocked, [true, true, false]);
});

test("replicas that are given the history answer as one", async () => {
  await using one = await new Server("http").start();
  const init = { method: "POST", headers: { authorization: `Bearer ${TOKEN}` }, body: '{"version": 1}' };
  const { ok } = (await (await fetch(`${one.said.url}/v1/hello`, init)).json()) as { ok: { store: string } };
  cpSync(ok.store, `${homedir()}/replica`, { recursive: true });
  await using other = await new Server("http", "--store", `${homedir()}/replica`).start();
  const first = one.client().episode("moves", { history: true });
  await Promise.all([1, 2, 3].map((order) => first.guard("refund", refund)({ order })));
  assert.ok(await first.judge("a", "Bash", INSTALL));
  await using second = other
    .client()
    .episode("moves", { history: JSON.parse(JSON.stringify(first.history)) });
  await assert.rejects(second.guard("refund", refund)({ order: 2 }), isAlready);
  assert.equal(await second.judge("b", "Bash", INSTALL), null);
});

test("only the operator labels, and refusals name their cause", async () => {
  await using server = await new Server("http").start();
  const episode = server.client().episode();
  await episode.guard("refund", () => "half a pair: \ud800")({ order: 1 });
  await episode.close();
  await assert.rejects(server.client().label(episode.name, "pass"), /403/);
  await server.client({ token: OPERATOR }).label(episode.name, "fail", { bad: [1] });
  assert.equal(recorded(episode, "call")[0]?.mark, "bad");
  await assert.rejects(server.client({ token: "wrong" }).episode().judge("1", "refund", {}), /401/);
  await assert.rejects(episode.judge("2", "refund", { order: "x".repeat(17 << 20) }), /16 MiB/);
  assert.throws(() => server.client({ token: "" }), /SPRAG_TOKEN/);
  assert.throws(() => new Client({ url: "localhost:8080" }), /http:\/\/HOST:PORT/);
});

test("a call that cannot be judged does not run", async (t) => {
  const attempt = (client: Client, order: unknown = 1) =>
    client.episode().guard("refund", () => assert.fail("it ran"))({ order });
  for (const order of [NaN, new Map(), 1n, () => 1])
    await assert.rejects(attempt(new Client(), order), /JSON/);
  await assert.rejects(attempt(new Client({ command: "no-such-program" })), /cannot reach Sprag/);

  const answers = ["<html>", "null", '{"ok": null}', '{"ok": {}}', '{"ok": {"block": 0}}'];
  const mock = http.createServer((_, response) => answers.length && response.end(answers.pop()));
  t.after(() => mock.close().closeAllConnections());
  await once(mock.listen(0, "127.0.0.1"), "listening");
  const options = {
    url: `http://127.0.0.1:${(mock.address() as AddressInfo).port}`,
    token: TOKEN,
    reconnectMs: 0,
  };
  while (answers.length) await assert.rejects(attempt(new Client(options)), SpragError);
  await assert.rejects(attempt(new Client({ ...options, timeoutMs: 50 })), /timed out/);
});
