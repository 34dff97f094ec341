// Sections and the addresses that lead to them: #/SECTION, or #/SECTION/ITEM?OPTION=VALUE.

const sections = [];

/** Adds {id, title, render(), item(name, options)} to the menu. Both functions return children for `main`. */
function section(definition) {
  sections.push(definition);
}

function address(id, item, options = {}) {
  const query = new URLSearchParams(Object.entries(options).filter(([, value]) => value != null)).toString();
  return `#/${id}${item == null ? "" : `/${encodeURIComponent(item)}`}${query && `?${query}`}`;
}

function missing(what) {
  return [h("h1", "Not in this report"), h("p", `There is no such ${what} here.`)];
}

function route() {
  const [path, query] = location.hash.split("?");
  const [, id, item] = path.split("/");
  const current = sections.find((candidate) => candidate.id === id) ?? sections[0];
  // The first view's data comes before this script. All else may still be on its way.
  if (current !== sections[0] && document.readyState === "loading") {
    document.addEventListener("DOMContentLoaded", route, { once: true });
    return;
  }
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === address(current.id) ? "page" : null;
  }
  const main = document.querySelector("main");
  const name = item && current.item && new URLSearchParams(`item=${item}`).get("item");
  fill(main, name ? current.item(name, new URLSearchParams(query)) : current.render());
  document.title = `${inert(name || current.title)} · Sprag report`;
  const left = main.querySelectorAll("a")[history.state?.link];
  const target = main.querySelector("[data-target]");
  if (left?.matches(".cells a")) [left.parentNode.firstChild.tabIndex, left.tabIndex] = [-1, 0];
  if (target || document.readyState === "complete") (left ?? target ?? main).focus({ preventScroll: true });
  if (target && !left) target.scrollIntoView({ block: "start" });
  else scrollTo(0, history.state?.scrolled ?? 0);
}

function noteDeparture(event) {
  const link = event.target.closest("a");
  if (!link) return;
  remember("scrolled", scrollY);
  remember("link", [...document.querySelectorAll("main a")].indexOf(link));
}

/** Keeps a value with this entry of the browser's history, so that Back finds the view as it was left. */
function remember(key, value) {
  history.replaceState({ ...history.state, [key]: value }, "");
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = dark ? "light" : "dark";
}

function start() {
  const { head, version, transcripts, totals, transcriptBytes } = summary;
  fill(document.querySelector("nav"), sections.map(({ id, title }) => h("a", { href: address(id) }, title)));
  fill(
    document.querySelector("footer"),
    h("p", `Sprag ${version} · generation ${summary.generation} · log entry ${head.seq} (${head.hash}), `, when(head.time)),
    transcripts.length < totals.total &&
      h(
        "p",
        `This page holds the ${number(transcripts.length)} most telling of ${count(totals.total, "transcript")}, `,
        ticked(`within ${transcriptBytes / 1e6} MB. \`sprag show EPISODE\` prints any other.`),
      ),
  );
  document.getElementById("theme").addEventListener("click", switchTheme);
  addEventListener("click", noteDeparture);
  addEventListener("hashchange", route);
  history.scrollRestoration = "manual";
  route();
}
