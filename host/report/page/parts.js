// Parts that several sections use.

/** The tone of each word that can stand in a badge. */
const TONES = {
  admitted: "good",
  pending: "doubt",
  rejected: "bad",
  promote: "info",
  retire: "info",
  rollback: "info",
  pass: "good",
  fail: "bad",
};

/** What a note says: its tone, and the words after the module's name. */
const SAYINGS = {
  deny: ["bad", "would have stopped this"],
  ask: ["doubt", "would have stopped this to ask"],
  free: ["info", "would no longer say"],
  flag: ["flagged", "flags this episode"],
  fault: ["fault", "faults here"],
  unknown: ["flagged", "cannot judge this"],
};

function badge(text, tone = TONES[text] ?? "quiet") {
  return h(`span.badge.${tone}`, text);
}

function markBadge(mark) {
  return mark && badge(`marked ${mark}`, mark);
}

function callout(tone, title, text) {
  return h(`div.callout.${tone}`, h("p", h("b", title), " ", text));
}

function noteCallout({ says, module, reason }, origin) {
  const [tone, words] = SAYINGS[says];
  return callout(tone, `${module}${origin ? ` (${origin})` : ""} ${words}:`, ticked(reason));
}

/** A piece of a call's input, with the part that matters marked. */
function snippet({ before, part, after }) {
  return h("div.snippet", h("pre", before, part && h("mark", part), after));
}

function episodeLink(name, options = {}) {
  return h("a", { href: address("episodes", name, options) }, name, options.call != null && `, call ${options.call}`);
}

function figures(list) {
  const figure = ([value, title, detail]) => h("div.card", h("b", value), title, h("div.small.faint", detail));
  return h("div.figures", list.filter(Boolean).map(figure));
}

/** A bar of shares. Each part is {tone, title, amount}. */
function meter(parts, size = "") {
  const present = parts.filter(({ amount }) => amount);
  const share = ({ tone, amount }) => {
    const part = h(`i.${tone}`);
    part.style.flexGrow = amount;
    return part;
  };
  const words = present.map(({ amount, title }) => `${title}: ${number(amount)}`).join(", ");
  return h(`div.meter${size}`, { role: "img", "aria-label": words, title: words }, present.map(share));
}

function table(heads, rows) {
  const row = (cells) => h("tr", cells.map((cell) => h("td", cell)));
  return h("table", h("thead", h("tr", heads.map((head) => h("th", { scope: "col" }, head)))), h("tbody", rows.map(row)));
}

/** Shows `items` through `draw`, `size` at a time. `key` tells it from other pagers in the same view. */
function paged(key, items, size, draw) {
  if (items.length <= size) return draw(items);
  const last = Math.ceil(items.length / size) - 1;
  const [body, place] = [h("div"), h("span.faint", { "aria-live": "polite" })];
  let page = Math.min(history.state?.[key] ?? 0, last);
  const show = () => {
    const shown = items.slice(page * size, (page + 1) * size);
    fill(body, draw(shown));
    fill(place, `${number(page * size + 1)}–${number(page * size + shown.length)} of ${number(items.length)}`);
    [back.ariaDisabled, on.ariaDisabled] = [page === 0, page === last];
  };
  const turn = (by) => () => {
    page = Math.max(0, Math.min(last, page + by));
    remember(key, page);
    show();
  };
  const [back, on] = [h("button", { onclick: turn(-1) }, "Previous"), h("button", { onclick: turn(1) }, "Next")];
  show();
  return h("div", body, h("div.row.pager", place, back, on));
}

/** A search box above what `draw` makes of a test for text, and of the words that were typed. */
function searchable(label, draw) {
  const results = h("div");
  const show = () => {
    const wanted = input.value.trim().toLowerCase();
    fill(results, draw((text) => !wanted || text.toLowerCase().includes(wanted), wanted) || h("p.faint", "Nothing matches."));
  };
  const input = h("input", { type: "search", placeholder: label, "aria-label": label, oninput: show });
  input.addEventListener("change", () => remember("search", input.value));
  results.addEventListener("click", () => remember("search", input.value));
  input.value = history.state?.search ?? "";
  show();
  return [h("div.row.tools", input), results];
}

/** A module's files. Unless they are `compared` with others, their lines carry no signs. */
function sourceFiles({ files, leftOut, sourceless }, { compared, builtHere }) {
  const line = ([sign, index, text]) => {
    const tone = (compared && { "+": ".good", "-": ".bad" }[sign]) || "";
    return h(`div${tone}`, h("span", index), h("span", tone && sign), h("pre", text));
  };
  const file = ({ path, hunks }, index) =>
    h(
      "details.card.file",
      { open: (compared || index === 0) && "" },
      h("summary", h("code", path)),
      hunks ? hunks.map((hunk) => h("div.hunk", hunk.map(line))) : h("p.faint", "This file is not text."),
    );
  const doubt = sourceless ? "It came without its source." : "Nothing shows that it was compiled from this source.";
  return [
    !builtHere && callout("doubt", "Built elsewhere.", doubt),
    h("div.stack", files.map(file)),
    compared && !files.length && !leftOut && h("p.faint", "The source is the same."),
    leftOut > 0 && h("p.faint", `${count(leftOut, "more line")} did not fit in this page.`),
  ];
}
