// Two plots: the first generation against the active one, and past decisions under other thresholds.

if (summary.proposals.length) {
  const render = () => [h("h1", "What the gate has changed, and what it might have"), compared(), swept()];
  section({ id: "what-if", title: "What if", render });
}

const percent = (share) => `${(100 * share).toFixed(1)}%`;
const points = (share) => `${share < 0 ? "−" : "+"}${Math.abs(100 * share).toFixed(1)}`;

/** A mark on a track that runs from 0 to 1. With `to` it is a span. */
function placed(selector, from, to) {
  const mark = h(selector);
  mark.style.left = percent(from);
  if (to != null) mark.style.width = percent(to - from);
  return mark;
}

const plotRow = (label, track, value) => [h("span.faint", label), track, h("span.small", value)];
const track = (...marks) => h("div.track", { "aria-hidden": "true" }, marks);
const axis = (...labels) => plotRow("", h("div.axis.small.faint", labels.map((label) => h("span", label))), "");
const legend = (parts) => h("p.key.small", parts.map(({ tone, title }) => h("span", h(`i.${tone}`), title)));

function compared() {
  const comparison = block("comparison");
  if (!comparison) return [h("h2", "Generations"), h("p", "A comparison takes two generations, and episodes with a label or a score.")];
  const { generations, pass_hat_k: rates, difference, interval, better, worse, mcnemar_p: p } = comparison;
  const rate = ({ k, rates: [before, after] }) =>
    plotRow(
      k === 1 ? "pass@1" : `pass^${k}`,
      track(placed("i.span.quiet", Math.min(before, after), Math.max(before, after)), placed("i.dot.flagged", before), placed("i.dot.info", after)),
      `${percent(before)} → ${percent(after)}`,
    );
  const reach = Math.ceil(20 * Math.max(0.05, -interval.low, interval.high)) / 20;
  const at = (change) => 0.5 + change / reach / 2;
  const change = track(placed("i.zero", 0.5), placed("i.span.info", at(interval.low), at(interval.high)), placed("i.dot.info", at(difference)));
  return [
    h("h2", `Generation ${generations[0]} against ${generations[1]}, on ${count(rates[0].tasks, "task")}`),
    h(
      "p",
      "On recordings, where a failure counts as a pass if the rules would have stopped it. pass^k is the chance that k runs of a task all pass.",
      comparison.texts_differ && ticked(" Their texts differ too, which only `sprag compare --runs N` can show."),
    ),
    h(
      "div.card",
      legend(["flagged", "info"].map((tone, side) => ({ tone, title: `generation ${generations[side]}` }))),
      h("div.plot", rates.map(rate), axis("0%", "50%", "100%"), plotRow("change", change, `${points(difference)} points`), axis(points(-reach), "0", points(reach))),
      h(
        "p.small.faint",
        `The 95% interval of the change in pass@1 is ${points(interval.low)} to ${points(interval.high)} points. `,
        `${count(better, "task")} did better and ${number(worse)} worse; McNemar's p is ${p.toFixed(3)}.`,
      ),
    ),
  ];
}

function swept() {
  const { decisions, points: tried } = block("sweep");
  const parts = ["admitted", "pending", "rejected"].map((title) => ({ title, tone: TONES[title] }));
  const bar = (point) =>
    plotRow(
      `margin ${point.margin}`,
      meter(parts.map((part) => ({ ...part, amount: point[part.title] }))),
      `${number(point.admitted)} admitted, ${number(point.regressed)} regressed`,
    );
  const panel = ([most, group]) => h("div.card", h("h3", h("code", `max_regressions = ${most}`)), h("div.plot", group.map(bar)));
  return [
    h("h2", `${count(decisions, "past decision")} under other thresholds`),
    h("p", ticked("Weighed again from the stored evidence, with the episodes that the admitted modules would regress. `sprag sweep` names the decisions that change.")),
    legend(parts),
    h("div.panels", [...Map.groupBy(tried, (point) => point.max_regressions)].map(panel)),
  ];
}

/** What the fresh runs behind one proposal showed. */
function rerunTasks(reruns) {
  const tones = { better: "good", worse: "bad", unsettled: "doubt", same: "quiet" };
  const rank = ({ shown }) => Object.keys(tones).indexOf(shown);
  const row = ({ task, shown, flaky, pairs }) => [
    task,
    [badge(shown, tones[shown]), flaky && [" ", badge("flaky", "doubt")]],
    `${pairs.wins} won and ${pairs.losses} lost, of ${sum(Object.values(pairs))}`,
  ];
  const draw = (shown) => table(["Task", "Result", "Pairs"], shown.map(row));
  return reruns?.runs > 0 && [h("h2", count(reruns.runs, "fresh run")), paged("reruns", reruns.tasks.toSorted((a, b) => rank(a) - rank(b)), 15, draw)];
}
