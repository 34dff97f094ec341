/// <reference lib="esnext.disposable" preserve="true" />

/**
 * Puts Sprag in front of an agent that runs on Node.
 *
 * ```ts
 * const episode = new Client().episode("support/17");
 * await generateText({ model, prompt, tools: episode.guardTools({ refund }) });
 * await episode.close();
 * ```
 */

export { Client, type ClientOptions, type Marks } from "./client.js";
export type { Episode, EpisodeOptions } from "./episode.js";
export { type Block, Denied, type HistoryEvent, type Role, SpragError, type Stopped } from "./values.js";
