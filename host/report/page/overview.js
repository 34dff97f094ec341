// The first view. It reads nothing but the summary.

section({ id: "overview", title: "Overview", render: overview });

function overview() {
  const { totals, proposals } = summary;
  if (!totals.total) {
    const advice = "Run `sprag import --from claude-code`, or give it any folder of transcripts, and write this page again.";
    return [h("h1", "There are no episodes yet"), h("p", ticked(advice)), waitingEdits(), provisionalRules(), activeSet()];
  }
  const caveat = "Rules were replayed on recordings, which show what would have been stopped and not what the agent would have done next.";
  return [
    h("h1", headline()),
    h("p", `From ${count(totals.total, "recorded episode")} with ${count(totals.calls, "tool call")}. ${caveat}`),
    keyFigures(),
    waitingEdits(),
    provisionalRules(),
    activeSet(),
    proposals.length > 0 && [
      h("h2", "Latest proposals"),
      proposalTable(proposals.slice(-5).reverse()),
      proposals.length > 5 && h("p", h("a", { href: address("proposals") }, `All ${number(proposals.length)} proposals`)),
    ],
    starterCards(),
    hintCards(),
    h("h2", "Episodes"),
    standingMeter(),
    !proposals.length && !starterModules.some(({ hits }) => hits) && starterTable("What was checked"),
  ];
}

function headline() {
  const { active, starters } = summary.stopped;
  const stops = ({ calls, episodes }) => `would have stopped ${count(calls, "call")} in ${count(episodes, "episode")}`;
  if (active.calls) return `The active rules ${stops(active)}`;
  if (starters.calls) return `The starter rules ${stops(starters)}`;
  if (activeModules.some(({ kind }) => kind === "rule")) return "The active rules would have stopped no call";
  return starterModules.length ? "The starter rules would have stopped no call" : "No rule is active yet";
}

function keyFigures() {
  const { totals, proposals, tradeOffs } = summary;
  const decided = (word) => [word, proposals.filter((proposal) => decisionWord(proposal) === word).length];
  const decisions = tallied(["admitted", "pending", "rejected", "override"].map(decided));
  const firing = starterModules.filter(({ hits }) => hits).length;
  return figures([
    [number(totals.total), totals.total === 1 ? "episode" : "episodes", byLabel(totals)],
    [number(summary.protected), "protected", "runs that worked, which no edit may break"],
    proposals.length > 0 && [number(proposals.length), proposals.length === 1 ? "proposal" : "proposals", decisions],
    tradeOffs.rejected > 0 && [
      `${Math.round((100 * tradeOffs.traded) / tradeOffs.rejected)}%`,
      "of rejected edits",
      `helped their target and broke something else (${number(tradeOffs.traded)} of ${number(tradeOffs.rejected)})`,
    ],
    !tradeOffs.rejected &&
      starterModules.length > 0 && [`${firing} of ${starterModules.length}`, "starters", "found something in these episodes"],
  ]);
}

function starterCards() {
  if (summary.startersMissing) return h("p.lede", ticked(sentence(summary.startersMissing)));
  const firing = starterModules.filter(({ hits }) => hits).sort((a, b) => b.hits - a.hits);
  const quiet = starterModules.filter(({ hits, unknown }) => !hits && !unknown);
  const card = (module) =>
    h(
      "div.card",
      h("div.row", h("h3", moduleLink(module)), h("span.end.small", effect(module))),
      h("p.faint", ticked(module.description)),
      hitExample(module.example),
    );
  return (
    firing.length > 0 && [
      h("h2", "What the starters would have stopped"),
      h("p", ticked("They come with Sprag and are not active. `sprag promote --starter NAME` adopts one.")),
      h("div.cards", firing.map(card)),
      quiet.length > 0 && h("p.faint", "Nothing was found by ", joined(quiet.map(plainLink), ", "), "."),
    ]
  );
}

function hintCards() {
  const card = ({ episode, call, hint, input }) =>
    h("div.card", hintBadge(hint), snippet(input), h("div.small", episodeLink(episode, { call })));
  return (
    summary.hints.length > 0 && [
      h("h2", "Where the user stepped in"),
      h("p", "Calls from the episodes that were imported last. What a person keeps refusing may be worth a rule."),
      h("div.cards", summary.hints.map(card)),
    ]
  );
}

function standingMeter() {
  const parts = STANDINGS.map((part) => ({ ...part, amount: summary.standings[part.id] })).filter(({ amount }) => amount);
  const entry = ({ tone, title, amount }) => h(`span.${tone}`, h("i.swatch"), `${title} `, h("b", number(amount)));
  const more = h("a.end", { href: address("episodes") }, "See each one");
  return h("div.card", meter(parts, ".tall"), h("div.row.legend", parts.map(entry), more));
}

function waitingEdits() {
  const waiting = [...summary.proposals.filter(({ waits }) => waits).reverse(), ...summary.suiteEdits];
  const suiteCard = ({ name, episode, tests, more }) =>
    h(
      "div.card",
      h("div.row", h("h3", name), h("span.small.faint", `test suite · made in ${episode}`)),
      h("p", `These tests fail or no longer run: ${tests.join(", ")}${more ? ` and ${number(more)} more` : ""}.`),
    );
  const card = ({ name, kind, actor, seq, reasons, witnesses }) =>
    h(
      "div.card",
      h("div.row", h("h3", h("a", { href: address("proposals", seq) }, name)), h("span.small.faint", `${kind} · #${seq} · from the ${actor}`)),
      h("p", ticked(sentence(reasons[0] ?? ""))),
      witnesses.slice(0, 1).map(witnessCallout),
    );
  return (
    waiting.length > 0 && [
      h("h2", `${count(waiting.length, "edit")} ${waiting.length === 1 ? "waits" : "wait"} for you`),
      h("p", ticked("`sprag review` shows each, and one key accepts or rejects it.")),
      paged("waiting", waiting, 10, (shown) => h("div.stack.waiting", shown.map((edit) => (edit.tests ? suiteCard : card)(edit)))),
    ]
  );
}

function provisionalRules() {
  const row = (rule) => [
    moduleLink(rule),
    h("div", rule.objected ? `objected in ${count(rule.objected, "episode")}` : "has not objected yet"),
    h("div", tallied([["heeded", rule.heeded], ["insisted", rule.insisted], ["against it", rule.against.length]])),
  ];
  const meaning = "The agent may insist on a call that one of these stops. Each becomes firm once it has been heeded, or is withdrawn if it proves wrong.";
  const rules = summary.probations;
  return rules.length > 0 && [h("h2", "Provisional rules"), h("p", meaning), table(["Rule", "Live", "Episodes"], rules.map(row))];
}
