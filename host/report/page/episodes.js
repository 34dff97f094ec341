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
  const results = (matches) => {
    const bands = STANDINGS.map((standing) => {
      const found = readableFirst((standings[standing.id] ?? []).filter((episode) => matches(names[episode])));
      return { ...standing, amount: found.length, cells: found.map((episode) => ({ episode })) };
    });
    return grid(bands);
  };
  return [
    h("h1", `${count(names.length, "episode")} under generation ${summary.generation}`),
    h("p", "Each was replayed with the active set and compared with what was recorded. Choose a square to read its transcript."),
    names.length > 0 && searchable("Filter by name", results),
  ];
}
