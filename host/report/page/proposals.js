// Every proposal; and one with its decision, its episodes and its source.

section({ id: "proposals", title: "Proposals", render: proposals, item: oneProposal });

const OUTCOMES = [
  { id: "faulted", tone: "fault", title: "Faulted", meaning: "a module gave no answer" },
  { id: "regressed", tone: "bad", title: "Regressed", meaning: "it breaks what worked" },
  { id: "unreplayable", tone: "flagged", title: "Unreplayable", meaning: "it needs something that was not captured" },
  { id: "improved", tone: "good", title: "Improved", meaning: "it would have stopped or caught something bad" },
  { id: "diverged", tone: "doubt", title: "Diverged", meaning: "the recording cannot say" },
  { id: "unchanged", tone: "quiet", title: "Unchanged", meaning: "the same verdicts as before" },
];

const outcomeOf = (wanted) => OUTCOMES.find(({ id }) => id === wanted);
const proposalAt = (seq) => summary.proposals.find((proposal) => proposal.seq === Number(seq));
const outcomeParts = ({ counts }) => OUTCOMES.map((outcome) => ({ ...outcome, amount: counts[outcome.id] }));
const decisionWord = ({ promoted, decision }) => (promoted == null ? decision : "override");
const stateWord = ({ state, waits }) => (waits ? "waiting" : state && (state.how ?? { active: "in force", floor: "floor" }[state.is]));

/** What the gate decided then, and where that version stands now. */
function decisionBadge(proposal) {
  const [decision, now] = [decisionWord(proposal), stateWord(proposal)];
  if (proposal.state?.is === "ended") return [badge(now, "flagged"), " ", h("span.small.faint", `was ${decision}`)];
  return [badge(decision, TONES[decision] ?? "info"), now && [" ", badge(now, proposal.waits ? "doubt" : "good")]];
}

/** A proposal's cases. In the data, each text is an index into `words`. */
const casesOf = memo((seq) => {
  const { cases, words } = block(`proposal-${seq}`);
  const note = ([call, says, module, reason]) => ({ call, says, module: words[module], reason: words[reason] });
  return cases.map(([episode, outcome, cause, notes]) => ({ episode, outcome, cause: words[cause], notes: notes.map(note) }));
});

function proposalTable(list) {
  const row = (proposal) => {
    const parts = outcomeParts(proposal);
    const changed = parts.filter(({ id }) => id !== "unchanged").map(({ id, amount }) => [id, amount]);
    return [
      [h("a.name", { href: address("proposals", proposal.seq) }, proposal.name), " ", h("span.small.faint", `#${proposal.seq}`)],
      decisionBadge(proposal),
      h(
        "div",
        ticked(sentence(proposal.promoted ?? proposal.reasons.join("; "))),
        !proposal.builtHere && [" ", badge("built elsewhere", "doubt")],
      ),
      [meter(parts), h("div.small.faint", tallied(changed))],
    ];
  };
  return table(["Proposal", "Decision", "Why", "Episodes"], list.map(row));
}

function proposals() {
  const { rejected, traded } = summary.tradeOffs;
  if (!summary.proposals.length) {
    const advice = "`sprag new rule NAME` starts a rule, and `sprag propose PATH` puts it before the gate.";
    return [h("h1", "Nothing has been proposed yet"), h("p", ticked(advice))];
  }
  const results = (matches) => {
    const found = summary.proposals.filter((proposal) => matches(`${proposal.name} ${decisionWord(proposal)} ${stateWord(proposal) ?? ""}`));
    return found.length > 0 && paged("proposals", found.reverse(), 25, proposalTable);
  };
  return [
    h("h1", count(summary.proposals.length, "proposal")),
    h(
      "p",
      "Each was weighed on every episode, against the set that was active at the time. ",
      rejected > 0 && `Of ${count(rejected, "rejected edit")}, ${number(traded)} helped their target and broke something else.`,
    ),
    searchable("Filter by name or decision", results),
  ];
}

function oneProposal(seq) {
  const proposal = proposalAt(seq);
  if (!proposal) return missing("proposal");
  const { name, kind, actor, decision, reasons, promoted, generation, builtHere, state, witnesses } = proposal;
  const { digest, replaces, evidence, hermetic, fixes, reruns, diff, examples } = block(`proposal-${proposal.seq}`);
  const target = ([episode, outcome]) => [episodeLink(episode, { proposal: proposal.seq }), ` (${outcome})`];
  const facts = [
    `#${proposal.seq}, ${kind} ${digest}, from the ${actor}`,
    when(proposal.time),
    `${evidence} evidence${hermetic ? "" : ", not hermetic"}`,
    generation && `made generation ${generation}`,
  ];
  const trade = decision === "rejected" && proposal.trades && " It helps its target and breaks something else.";
  return [
    h("h1", name, " ", decisionBadge(proposal)),
    h("p", joined(facts, " · ")),
    state?.is === "ended" && callout("flagged", "No longer in force:", ticked(block("log").find(({ seq }) => seq === state.seq).detail)),
    promoted != null && callout("info", "The operator put it in force:", promoted),
    callout(TONES[decision], promoted == null ? `${sentence(decision)}` : `The gate said ${decision}.`, [
      ticked(sentence(reasons.join("; "))),
      trade,
    ]),
    examples.map(failedExample),
    witnesses.length > 0 && [h("h2", "What this version newly lets through"), witnesses.map(witnessCallout)],
    fixes.length > 0 && h("p", "Its target: ", joined(fixes.map(target), ", ")),
    kind !== "text" && proposalGrid(proposal),
    rerunTasks(reruns),
    h("h2", replaces ? `Source, against the version that was active (${replaces})` : "Source"),
    sourceFiles(diff, { compared: replaces != null, builtHere }),
    kind !== "text" && proposalCases(proposal),
  ];
}

function failedExample({ name, check: { call, expected, got, reason } }) {
  const outcome = `${call ? `call ${call}: ` : ""}expected ${expected ?? "an answer"}, got ${got ?? "none"}.`;
  return callout("bad", ["It fails the example ", h("code", name), ":"], [outcome, " ", ticked(reason)]);
}

function witnessCallout({ line, episode }) {
  return callout("doubt", "Witness:", [ticked(sentence(line)), episode && h("span.faint", ` From ${episode}.`)]);
}

/** A link names a call only where the page can show it. */
const caseOptions = ({ seq }, { episode, notes }) => ({ proposal: seq, call: embedded.has(episode) ? notes[0]?.call : null });
const casesWith = ({ seq }, wanted) => casesOf(seq).filter(({ outcome }) => outcome === wanted);

function proposalGrid(proposal) {
  const total = sum(Object.values(proposal.counts));
  const cell = (one) => ({ episode: one.episode, options: caseOptions(proposal, one), detail: one.cause });
  const bands = outcomeParts(proposal).map((part) => ({ ...part, cells: casesWith(proposal, part.id).map(cell) }));
  return total > 0 && [h("h2", `Its effect on ${count(total, "episode")}`), grid(bands)];
}

function proposalCases(proposal) {
  const { names } = block("episodes");
  const cases = OUTCOMES.flatMap(({ id }) => casesWith(proposal, id));
  const leftOut = sum(Object.values(proposal.counts)) - proposal.counts.unchanged - cases.length;
  const row = (one) => [
    badge(one.outcome, outcomeOf(one.outcome).tone),
    episodeLink(names[one.episode], caseOptions(proposal, one)),
    [h("div", sentence(one.cause)), h("div.small.faint", one.notes[0]?.reason)],
  ];
  const advice = "`sprag replay PATH --all` lists every case on today's corpus.";
  return [
    cases.length > 0 && [
      h("h2", block(`proposal-${proposal.seq}`).reruns ? "Cases on the recordings" : "Cases"),
      paged("cases", cases, 15, (shown) => table(["Outcome", "Episode", "Why"], shown.map(row))),
    ],
    leftOut > 0 && h("p.faint", ticked(`Not listed: ${count(leftOut, "case")}, for lack of room or since forgotten. ${advice}`)),
  ];
}
