// Episodes as cells, in a band for each outcome. A band is one tab stop, and arrow keys move within it.

const CELLS_PER_PAGE = 336;
const embedded = new Set(summary.transcripts);

/**
 * Each band is {tone, title, meaning, amount, cells}, and each cell is {episode, options, detail}.
 * `amount` may be more than the cells that are given.
 */
function grid(bands) {
  const present = bands.filter(({ amount }) => amount);
  const hollow = embedded.size < summary.totals.total ? " A hollow one has no transcript in this page." : "";
  const readout = h("p.readout.small.faint", { "aria-hidden": "true" }, `Each square is an episode.${hollow}`);
  const describe = ({ target }) => target.matches(".cells a") && fill(readout, target.title);
  const listeners = { onmouseover: describe, onfocusin: describe, onkeydown: moveInBand };
  return present.length > 0 && h("div.card", listeners, meter(present, ".tall"), present.map(band), readout);
}

function band({ tone, title, meaning, amount, cells }) {
  const { names } = block("episodes");
  const cell = ({ episode, options, detail }, index) =>
    h(embedded.has(episode) ? "a" : "a.absent", {
      href: address("episodes", names[episode], options),
      title: detail ? `${names[episode]}: ${detail}` : names[episode],
      tabindex: index ? -1 : 0,
    });
  const draw = (shown) => h("div.cells", { role: "group", "aria-label": title }, shown.map(cell));
  const partial = cells.length > 0 && cells.length < amount && `${number(cells.length)} are drawn`;
  return h(
    `div.band.${tone}`,
    h("div.row", h("b", h("i.swatch"), title), number(amount), h("span.small.faint", joined([meaning, partial], " · "))),
    cells.length > 0 ? paged(title, cells, CELLS_PER_PAGE, draw) : amount <= CELLS_PER_PAGE && nameless(amount),
  );
}

/** The log counts the episodes that a proposal left unchanged, but does not name them. */
function nameless(amount) {
  return h("div.cells", { "aria-hidden": "true" }, Array.from({ length: amount }, () => h("i")));
}

function moveInBand(event) {
  const from = event.target;
  if (!from.matches(".cells a") || event.altKey || event.metaKey) return;
  const cells = [...from.parentNode.children];
  const across = cells.filter((cell) => cell.offsetTop === cells[0].offsetTop).length;
  const at = cells.indexOf(from);
  const moves = { ArrowLeft: at - 1, ArrowRight: at + 1, ArrowUp: at - across, ArrowDown: at + across };
  const to = cells[{ ...moves, Home: 0, End: cells.length - 1 }[event.key]];
  if (!to) return;
  event.preventDefault();
  [from.tabIndex, to.tabIndex] = [-1, 0];
  to.focus();
}
