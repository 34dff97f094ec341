// The active set, its history and the starters; and one module with its hits.

section({ id: "modules", title: "Modules", render: modules, item: oneModule });

const activeModules = summary.modules.filter(({ active }) => active);
const starterModules = summary.modules.filter(({ active }) => !active);

const plainLink = ({ name }) => h("a", { href: address("modules", name) }, name);
const moduleLink = (module) => h("span.name", plainLink(module));
const provisionalBadge = ({ authority }) => authority === "provisional" && badge("provisional", "doubt");
const neverFires = ({ kind, hits, unknown }) => kind === "rule" && !hits && !unknown;

/** "3 pass · 1 fail", from [word, amount] pairs. */
function tallied(pairs) {
  return joined(pairs.map(([word, amount]) => amount && `${number(amount)}\u00a0${word}`), " · ");
}

function byLabel({ pass, fail, unlabelled }) {
  return tallied(Object.entries({ pass, fail, unlabelled }));
}

function effect({ kind, hits }) {
  if (kind === "text") return "";
  if (kind === "checker") return `flags ${hits ? count(hits, "episode") : "nothing"}`;
  return `would have stopped ${hits ? count(hits, "call") : "nothing"}`;
}

function moduleTable(list) {
  const row = (module) => [
    [moduleLink(module), h("div.small.faint", `${module.kind} · ${module.digest}`), provisionalBadge(module)],
    [
      h("div", ticked(module.description || sentence(module.scope))),
      module.description && h("div.small.faint", module.scope),
    ],
    h(
      "div",
      module.active && neverFires(module) ? badge("never fires", "doubt") : h("span.whole", effect(module)),
      !module.builtHere && [" ", badge("built elsewhere", "doubt")],
      h("div.small.faint", joined([module.hits && ["episodes: ", byLabel(module)], module.unknown && `${number(module.unknown)} not judged`], " · ")),
    ),
  ];
  return table(["Module", "What it does", "On the recordings"], list.map(row));
}

function activeSet() {
  return activeModules.length > 0 && [h("h2", "The active set"), paged("active", activeModules, 25, moduleTable)];
}

function modules() {
  const changes = block("log").filter(({ generation }) => generation > 1).reverse();
  const change = (entry) => [badge(`generation ${entry.generation}`, "flagged"), ...logCells(entry)];
  return [
    h("h1", `Generation ${summary.generation}: ${activeModules.length ? count(activeModules.length, "module") : "nothing"} in force`),
    h("p", "A rule judges each call, a checker scores each episode, and a text is read by the agent. Every change to the set makes a new generation."),
    activeSet(),
    idleRules(),
    changes.length > 0 && [
      h("h2", "History"),
      paged("history", changes, 15, (shown) => table(["Made", "How", "What", "When"], shown.map(change))),
    ],
    starterTable("Starters"),
  ];
}

function starterTable(title) {
  const advice = "These starters come with Sprag and are not active. `sprag promote --starter NAME` adopts one.";
  return starterModules.length > 0 && [h("h2", title), h("p", ticked(advice)), moduleTable(starterModules)];
}

function idleRules() {
  const idle = activeModules.filter(neverFires);
  const why = ({ judged, scope }) =>
    judged ? `It judged ${count(judged, "call")} and allowed every one.` : `No call reached it: it ${scope}.`;
  return (
    idle.length > 0 && [
      h("h2", "Rules that never fire"),
      h("p", "No recording exercises them. Each may guard against something rare, or may watch the wrong tool."),
      table(["Rule", "Why"], idle.map((module) => [moduleLink(module), h("div", why(module))])),
    ]
  );
}

function hitExample(hit) {
  return [
    hit.input != null && snippet(hit.input),
    h(`div.callout.${SAYINGS[hit.says][0]}`, h("p", h("b", hit.says), " ", ticked(hit.reason))),
    h("div.row.small", episodeLink(hit.episode, { call: hit.call }), hit.label && badge(hit.label), markBadge(hit.mark)),
  ];
}

function oneModule(name) {
  const index = summary.modules.findIndex((module) => module.name === name);
  if (index < 0) return missing("module");
  const [module, { hits, source }] = [summary.modules[index], block(`module-${index}`)];
  const versions = summary.proposals.filter((proposal) => proposal.name === name).reverse();
  const marks = tallied([["marked bad", module.bad], ["marked good", module.good]]);
  const leftOut = module.hits + module.unknown - hits.length;
  const lister = module.active ? "`sprag why EPISODE` explains any episode" : `\`sprag replay --starter ${name} --all\` lists them`;
  return [
    h("h1", name, " ", module.active ? badge("active", "good") : badge("starter, not active", "info"), " ", provisionalBadge(module)),
    h("p", ticked(module.description), ` This ${module.kind}, ${module.digest}, ${module.scope}.`),
    module.floor && h("p", `It is an agent's edit. Version ${module.floor}, which a person put in force, still judges beneath it.`),
    module.active && module.kind !== "text" && [h("h2", "Live"), statsTable(block("stats").modules.filter((one) => one.name === name))],
    module.kind !== "text" && [
      h("h2", `On the recordings, it ${effect(module)}`),
      module.hits > 0 && h("p", "Episodes: ", byLabel(module), marks.length > 0 && [". Calls: ", marks], "."),
      paged("hits", hits, 10, (shown) => h("div.stack", shown.map((hit) => h("div.card", hitExample(hit))))),
      leftOut > 0 && h("p.faint", ticked(`${number(leftOut)} more are not listed; ${lister}.`)),
    ],
    h("h2", "Source"),
    sourceFiles(source, { compared: false, builtHere: module.builtHere }),
    versions.length > 0 && [h("h2", "Proposals under this name"), paged("versions", versions, 10, proposalTable)],
  ];
}
