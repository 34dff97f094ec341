// The tests run in a project where `careful` is firm, and a provisional rule objects to `pip install`.

import { execFileSync } from "node:child_process";
import type { Episode } from "sprag-gate";

export const ALREADY = "careful: This order was refunded already.";
export const INSTALL = { command: "pip install left-pad" };

export function recorded(episode: Episode, kind: string): Record<string, unknown>[] {
  const shown = execFileSync("sprag", ["show", "--json", episode.name], { encoding: "utf8" });
  return JSON.parse(shown).events.filter((event: { type: string }) => event.type === kind);
}
