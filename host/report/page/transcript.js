// One episode, with what each module says of it in place.

/** `options` may name a `call` to go to, and a `proposal` whose effect to show as well. */
function transcript(name, options) {
  const index = block("episodes").names.indexOf(name);
  if (index < 0) return missing("episode");
  const proposal = proposalAt(options.get("proposal"));
  const trial = proposal && casesOf(proposal.seq).find(({ episode }) => episode === index);
  const data = embedded.has(index) ? block(`transcript-${index}`) : { notes: [] };
  const originOf = ({ module }) => (starterModules.some((starter) => starter.name === module) ? "starter" : "active");
  const proposed = (trial?.notes ?? []).map((note) => ({ ...note, origin: `proposal #${proposal.seq}` }));
  const identity = ({ call, says, module, reason }) => JSON.stringify([call, says, module, reason]);
  const said = new Set(proposed.map(identity));
  const others = data.notes.filter((note) => !said.has(identity(note)));
  const notes = [...proposed, ...others.map((note) => ({ ...note, origin: originOf(note) }))];
  const command = h("code", `sprag show --full ${name.startsWith("-") ? "-- " : ""}${quoted(name)}`);
  const context = trial && trialCallout(proposal, trial);
  const target = Number(options.get("call"));
  if (!data.steps) {
    return [
      h("h1", name),
      h("p", "This transcript did not fit in the page. ", command, " prints it."),
      context,
      notes.map((note) => noteCallout(note, joined([note.origin, note.call && `call ${note.call}`], ", ").join(""))),
      quotedCalls(name, target, originOf),
    ];
  }
  const noted = data.steps.map((step) => step.number).filter((shown) => shown && notes.some(({ call }) => call === shown));
  const jump = (call) => h("a", { href: address("episodes", name, { proposal: proposal?.seq, call }) }, call);
  const jumps = noted.length > 0 && ["Go to call ", joined(noted.map(jump), ", ")];
  const facts = [count(data.calls, "call"), data.task && `task ${data.task}`, data.protected && "protected"];
  return [
    h("div.pinned", h("h1", name, " ", badge(data.label ?? "unlabelled")), h("p", joined(facts, " · "))),
    jumps && h("p.small", jumps),
    context,
    notes.filter(({ call }) => !call).map((note) => noteCallout(note, note.origin)),
    data.steps.map((step) => transcriptStep(step, notes, target)),
    h("p.small.faint.after", "Long texts are shortened. ", command, " prints all of it."),
  ];
}

/** The calls of an episode that other views quote, for when its transcript is not here. */
function quotedCalls(name, target, originOf) {
  const hits = summary.modules.flatMap((_, index) => block(`module-${index}`).hits);
  const calls = Map.groupBy([...hits, ...summary.hints].filter(({ episode, call }) => episode === name && call), ({ call }) => call);
  const quote = (one) => [one.hint ? hintBadge(one.hint) : noteCallout(one, originOf(one)), snippet(one.input)];
  const step = ([call, quotes]) => stepAt(call, call === target, h("div.card", quotes.map(quote)));
  return [...calls].sort(([a], [b]) => a - b).map(step);
}

function stepAt(call, isTarget, card) {
  return h("div.step", { "data-target": isTarget && "", tabindex: isTarget && -1 }, h("div", `call ${call}`), card);
}

function trialCallout(proposal, { outcome, cause }) {
  const link = h("a", { href: address("proposals", proposal.seq) }, `${proposal.name} #${proposal.seq}`);
  return callout(outcomeOf(outcome).tone, outcomeOf(outcome).title, ["under ", link, `: ${cause}.`]);
}

function transcriptStep(step, notes, target) {
  if (step.type === "gap") return h("div.step", h("div", "…"), h("div.faint", `${count(step.steps, "step")} left out`));
  if (step.type === "call") return callStep(step, notes.filter(({ call }) => call === step.number), step.number === target);
  const body = step.role === "system" ? folded(null, step.text) : h("div.prose", step.text);
  return h(`div.step.${step.role}`, h("div", step.role), h("div", body, hintBadge(step.hint)));
}

function callStep({ number, tool, input, long, parts = [], mark, blocked, output, failed, hint }, notes, isTarget) {
  const tone = notes.length ? `.noted.${SAYINGS[notes[0].says][0]}` : "";
  const status = failed ? h("b.bad", "failed ") : h("b.quiet", "result ");
  const partOf = (note) => parts.find(([module, reason]) => module === note.module && reason === note.reason)?.[2];
  const verdicts = [
    blocked && callout("bad", `${blocked.rule} said ${blocked.verdict} at the time:`, ticked(blocked.reason)),
    notes.map((note) => [noteCallout(note, note.origin), partOf(note) && snippet(partOf(note))]),
  ];
  const heading = h("div.row", h("b", tool), markBadge(mark), hintBadge(hint));
  // Below a long input, the reason would be out of view.
  const body = long ? [verdicts, h("pre", input)] : [h("pre", input), verdicts];
  return stepAt(number, isTarget, h(`div.card${tone}`, heading, body, output != null && folded(status, output)));
}

function folded(title, text) {
  return h("details", h("summary", title, h("span.preview", text.slice(0, 200))), h("pre", text));
}

function hintBadge(hint) {
  return hint && badge(`${hint} by the user`, "doubt");
}
