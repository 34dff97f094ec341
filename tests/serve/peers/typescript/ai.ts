// The real Vercel AI SDK, with its scripted model.

import assert from "node:assert/strict";
import { test } from "node:test";
import { type ToolSet, generateText, simulateReadableStream, stepCountIs, streamText, tool } from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { Client } from "sprag-gate";
import { z } from "zod";
import { ALREADY, INSTALL, recorded } from "./rig.js";

type Call = [tool: string, input: object];

const sprag = new Client();
const ran: number[] = [];
const order = z.object({ order: z.number(), amount: z.coerce.number().default(20) });
const tools = {
  refund: tool({
    inputSchema: order,
    execute: async ({ order, amount }) => {
      if (amount < 0) throw new Error("negative");
      ran.push(order);
      return "done";
    },
  }),
  Bash: tool({ inputSchema: z.object({ command: z.string() }), execute: () => "installed" }),
};
const refunds = (...amounts: unknown[]) =>
  amounts.map((amount): Call[] => [["refund", { order: 17, amount }]]);

function scripted(responses: Call[][]): MockLanguageModelV3 {
  let [step, id] = [0, 0];
  const next = () => {
    const content = (responses[step++] ?? []).map(([toolName, input]) => {
      return { type: "tool-call" as const, toolCallId: `${id++}`, toolName, input: JSON.stringify(input) };
    });
    const finishReason = {
      unified: content.length ? ("tool-calls" as const) : ("stop" as const),
      raw: undefined,
    };
    const inputTokens = { total: 1, noCache: 1, cacheRead: 0, cacheWrite: 0 };
    return {
      content,
      finishReason,
      usage: { inputTokens, outputTokens: { total: 1, text: 1, reasoning: 0 } },
    };
  };
  return new MockLanguageModelV3({
    doGenerate: async () => ({ ...next(), warnings: [] }),
    doStream: async () => {
      const { content, ...end } = next();
      return {
        stream: simulateReadableStream({ chunks: [...content, { type: "finish" as const, ...end }] }),
      };
    },
  });
}

/** The tool outputs that the model was shown. */
async function converse(
  tools: ToolSet,
  responses: Call[][],
  { streams = false, prompt = "Refund it." } = {},
) {
  const model = scripted(responses);
  const options = { model, tools, prompt, stopWhen: stepCountIs(10) };
  await (streams ? streamText(options).consumeStream() : generateText(options));
  const shown = [...model.doGenerateCalls, ...model.doStreamCalls].at(-1)?.prompt ?? [];
  const parts = shown.flatMap((message) => (message.role === "tool" ? message.content : []));
  return parts.map((part) =>
    part.type === "tool-result" && "value" in part.output ? `${part.output.value}` : "",
  );
}

for (const streams of [false, true]) {
  test(`each of many conversations is told its own denial (streaming: ${streams})`, async () => {
    ran.length = 0;
    const episodes = [1, 2, 3, 4, 5].map(() => sprag.episode());
    const talk = episodes.map((it) => converse(it.guardTools(tools), refunds(undefined, 20), { streams }));
    for (const [first, second] of await Promise.all(talk)) {
      assert.equal(first, "done");
      assert.ok(second?.endsWith(ALREADY), second);
    }
    assert.deepEqual(ran, [17, 17, 17, 17, 17]);
    await episodes[0]!.close();
    assert.deepEqual(
      recorded(episodes[0]!, "user").map((it) => it.text),
      ["Refund it."],
    );
    assert.deepEqual(recorded(episodes[0]!, "call")[0]?.input, { order: 17, amount: 20 });
  });

  test(`the model insists only after it has seen the objection (streaming: ${streams})`, async () => {
    await using episode = sprag.episode();
    const install: Call = ["Bash", INSTALL];
    const said = await converse(episode.guardTools(tools), [[install, install], [install]], { streams });
    assert.deepEqual(
      said.map((text) => text.includes("Use uv.")),
      [true, true, false],
    );
  });
}

test("a tool that failed has not succeeded, and rules see arguments as the tool gets them", async () => {
  const said = await converse(sprag.episode().guardTools(tools), refunds(-1, "500", 20));
  assert.match(said.join("|"), /negative\|.*A person should see this\.\|done$/);
});

test("guarded tools keep their types, and one that streams still does", async () => {
  const refund = tool({
    inputSchema: order,
    async *execute() {
      yield "begun";
      yield "done";
    },
  });
  const episode = sprag.episode();
  const run = streamText({
    model: scripted(refunds(20)),
    prompt: "Go.",
    tools: episode.guardTools({ refund }),
  });
  const outputs: string[] = [];
  for await (const part of run.fullStream) {
    if (part.type === "tool-result" && !part.dynamic && part.preliminary) outputs.push(part.output);
  }
  assert.deepEqual(outputs, ["begun", "done"]);
  await episode.close();
  assert.equal(recorded(episode, "result")[0]?.output, "done");
});

test("the prompt of an inner agent is not the user's", async () => {
  const episode = sprag.episode();
  const execute = () => converse(episode.guardTools(tools), refunds(20), { prompt: "Yes, I confirm." });
  const delegate = tool({ inputSchema: z.object({}), execute });
  assert.deepEqual(await converse(episode.guardTools({ delegate }), [[["delegate", {}]]]), ["done"]);
  await episode.close();
  assert.deepEqual(
    recorded(episode, "user").map((it) => it.text),
    ["Refund it."],
  );
});

test("a call that cannot be judged does not run", async () => {
  ran.length = 0;
  const episode = new Client({ socketPath: "no-such-socket", reconnectMs: 0 }).episode();
  assert.match(`${await converse(episode.guardTools(tools), refunds(20))}`, /cannot reach Sprag/);
  assert.deepEqual(ran, []);
  const elsewhere = { confirm: tool({ inputSchema: z.object({}), outputSchema: z.string() }) };
  assert.throws(() => episode.guardTools(elsewhere), /`confirm` has no `execute`/);
  assert.equal(episode.guardTools(elsewhere, { skip: ["confirm"] }).confirm, elsewhere.confirm);
});
