// What each module did live, kept apart from what it would have done.

section({ id: "stats", title: "Stats", render: stats });

function stats() {
  const { modules, failures, undated } = block("stats");
  const others = failures.total - failures.accounted_for;
  const list = (names) => h("ul", names.map((name) => h("li", episodeLink(name))));
  return [
    h("h1", "What the modules did"),
    h("p", ticked("Live counts come from what was recorded with each call. `sprag stats --since 7d` shows a shorter time.")),
    modules.length ? paged("stats", modules, 25, statsTable) : h("p.faint", "No module is active, and none has acted."),
    undated > 0 && h("p.small.faint", `No rate includes the ${count(undated, "episode")} with no recorded time.`),
    failures.total > 0 && [
      h("h2", count(failures.total, "failed episode")),
      h("p", `In ${number(failures.accounted_for)}, some rule stopped a call or would have. In ${number(others)}, no rule has anything to say.`),
      others > 0 && paged("failures", failures.unaccounted, 10, list),
    ],
  ];
}

function statsTable(list) {
  const share = ({ count, of }) => (of ? `${number(count)} of ${number(of)}` : "none recorded");
  const rate = (title, before, after) => before.of + after.of > 0 && h("div.small", `${title} before: ${share(before)}; since: ${share(after)}`);
  const amounts = (pairs) => joined(pairs.map(([amount, noun]) => amount && count(amount, noun)), ", ");
  const row = (one) => {
    const live = amounts([[one.blocks, "block"], [one.objections, "objection"], [one.asks, "question"]]);
    const agent = tallied([["changed course", one.changed_course], ["insisted", one.insisted]]);
    const unenforced = one.shadowed + one.would_have_stopped;
    return [
      one.authority ? [moduleLink(one), " ", provisionalBadge(one)] : [one.name, " ", badge("no longer in force")],
      one.kind === "rule" && [h("div", live.length ? live : "stopped no call"), h("div.small.faint", agent)],
      h("div", unenforced > 0 && `would have stopped ${count(unenforced, "call")}`, one.flagged > 0 && `fails ${count(one.flagged, "episode")}`),
      [
        rate(one.kind === "rule" ? "Calls matched" : "Failed by it", one.before.hits, one.after.hits),
        rate("Failed episodes", one.before.failed, one.after.failed),
      ],
    ];
  };
  return table(["Module", "Live", "On replay or in shadow", "Before it came into force, and since"], list.map(row));
}
