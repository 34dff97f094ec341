// Every episode, by where it stands under the active set.

section({ id: "episodes", title: "Episodes", render: episodes, item: transcript });

const STANDINGS = [
  { id: "faulted", tone: "fault", title: "Faulted", meaning: "an active module gave no answer" },
  { id: "regressed", tone: "bad", title: "Regressed", meaning: "an active rule would have stopped something that worked" },
  { id: "unreplayable", tone: "flagged", title: "Unreplayable", meaning: "a module needs something that was not captured" },
  { id: "improved", tone: "good", title: "Improved", meaning: "an active rule would have stopped something bad" },
  { id: "diverged", tone: "doubt", title: "Diverged", meaning: "an active rule would have stopped a call, and the recording cannot say if that helps" },
  { id: "starter", tone: "info", title: "Found by a starter", meaning: "it would have stopped a call or flagged the run" },
  { id: "flagged", tone: "flagged", title: "Flagged", meaning: "an active checker objects, and no rule steps in" },
  { id: "hinted", tone: "hinted", title: "The user stepped in", meaning: "they refused a call or interrupted, and no module objects" },
  { id: "fail", tone: "failed", title: "Fail", meaning: "labelled fail, and no module objects" },
  { id: "pass", tone: "passed", title: "Pass", meaning: "labelled pass, and no module objects" },
  { id: "unlabelled", tone: "quiet", title: "Unlabelled", meaning: "no module objects" },
];

function episodes() {
  const { names, standings } = block("episodes");
  // Those whose transcript is here come first, so that a large band opens on something to read.
  const readableFirst = (list) => [...list.filter((one) => embedded.has(one)), ...list.filter((one) => !embedded.has(one))];
  const band = (standing) => {
    const found = readableFirst(standings[standing.id] ?? []);
    return { ...standing, amount: found.length, cells: found.map((episode) => ({ episode })) };
  };
  const results = (_, wanted) => (wanted ? searchResults(wanted.split(/\s+/)) : grid(STANDINGS.map(band)));
  return [
    h("h1", `${count(names.length, "episode")} under generation ${summary.generation}`),
    h("p", "Each was replayed with the active set and compared with what was recorded. Choose a square to read its transcript."),
    names.length > 0 && searchable("Search prompts, commands and names", results),
  ];
}

/** The episodes that have every one of `words`, the newest first. */
function searchResults(words) {
  const [{ names }, index] = [block("episodes"), block("search")];
  const found = names.flatMap((name, episode) => {
    const [time, prompt, texts] = index[episode] ?? [null, "", []];
    const all = [name, ...texts.map(([, text]) => text)].join("\n").toLowerCase();
    return words.every((word) => all.includes(word)) ? [{ name, episode, time, prompt, texts }] : [];
  });
  found.sort((a, b) => b.time - a.time || b.episode - a.episode);
  const row = ({ name, time, prompt, texts }) => [
    h("span.small.faint", time == null ? "no date" : when(time)),
    [h("div", episodeLink(name)), h("div.small", prompt)],
    bestMatch(texts, words),
  ];
  const unsearched = index.filter((entry) => !entry).length;
  return [
    h("p.faint", { role: "status" }, found.length ? `${count(found.length, "episode")} found.` : "Nothing matches."),
    found.length > 0 && paged("found", found, 25, (shown) => table(["Date", "Episode and first prompt", "Match"], shown.map(row))),
    unsearched > 0 && h("p.small.faint", `For lack of room, ${count(unsearched, "older episode")} can be found only by name.`),
  ];
}

function bestMatch(texts, words) {
  const score = ([, text]) => words.filter((word) => text.toLowerCase().includes(word)).length;
  const [call, text] = texts.reduce((best, next) => (score(next) > score(best) ? next : best), [0, ""]);
  const word = words.find((one) => text.toLowerCase().includes(one));
  if (!word) return h("span.small.faint", "in its name");
  const start = text.toLowerCase().indexOf(word);
  const [from, end] = [Math.max(0, start - 50), start + word.length];
  const [before, after] = [(from ? "…" : "") + text.slice(from, start), text.slice(end, end + 70) + (text[end + 70] ? "…" : "")];
  return [h("div.small.faint", call ? `call ${call}` : "prompt"), snippet({ before, part: text.slice(start, end), after })];
}
