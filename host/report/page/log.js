// Every change to the store, the newest first.

section({ id: "log", title: "Log", render: log });

function logCells({ seq, time, actor, action, detail, weighed }) {
  const more = weighed && [" ", h("a", { href: address("proposals", seq) }, `#${seq}`)];
  return [badge(action), h("div", ticked(detail), more), h("div.small.faint", when(time), h("div", `by the ${actor}`))];
}

function log() {
  const row = (entry) => [h("span.faint", entry.seq), ...logCells(entry)];
  const results = (matches) => {
    const found = block("log").filter(({ actor, action, detail }) => matches(`${action} ${actor} ${detail}`));
    return found.length > 0 && paged("log", found.reverse(), 50, (shown) => table(["Entry", "Change", "What", "When"], shown.map(row)));
  };
  return [
    h("h1", `${count(block("log").length, "change")} to the store`),
    h("p", ticked("Each entry names the hash of the one before it. `sprag verify` checks the store against them.")),
    searchable("Filter entries", results),
  ];
}
