//! The active modules and the starters, each with what it would have stopped or flagged.

use std::collections::HashMap;

use serde::Serialize;
use serde_json::json;
use sprag_engine::Result;
use sprag_model::text::clip;
use sprag_model::{Authority, Kind, Label, Mark, Module, Package, Recording};
use sprag_store::{ActiveSet, Logged};

use crate::corpus::Corpus;
use crate::excerpt::{Excerpts, Snippet};
use crate::html::Blocks;
use crate::note::{Note, Says};
use crate::transcript::Wanted;
use crate::{Sources, diff};

/// How many hits of one module are listed. All are counted.
const MOST_HITS: usize = 300;
const DESCRIPTION_CHARS: usize = 300;
const SOURCE_BYTES: usize = 100_000;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Row {
    name: String,
    kind: Kind,
    digest: String,
    scope: String,
    description: String,
    active: bool,
    authority: Authority,
    /// The version that still judges beneath this one.
    floor: Option<String>,
    built_here: bool,
    /// For an active rule, the number of calls that passed its filters.
    judged: Option<u64>,
    #[serde(flatten)]
    tally: Tally,
    example: Option<Hit>,
}

#[derive(Default, Serialize)]
struct Tally {
    /// Calls for a rule, and episodes for a checker.
    hits: usize,
    /// Hits on a call that is marked bad or good.
    bad: usize,
    good: usize,
    /// Calls or episodes that it could not judge.
    unknown: usize,
    /// Episodes with a hit, by label.
    pass: usize,
    fail: usize,
    unlabelled: usize,
}

#[derive(Clone, Serialize)]
struct Hit {
    episode: String,
    label: Option<Label>,
    mark: Option<Mark>,
    input: Option<Snippet>,
    #[serde(flatten)]
    note: Note,
}

/// An episode's index, and a note on it.
type Found<'a> = (usize, &'a Note);

/// Adds a block for each module, named by its place in the list that is returned.
pub fn gather(
    sources: &Sources,
    excerpts: &Excerpts,
    active: &ActiveSet,
    log: &[Logged],
    corpus: &Corpus,
    wanted: &mut Wanted,
    blocks: &mut Blocks,
) -> Result<Vec<Row>> {
    let mut by_module = HashMap::<&str, Vec<Found>>::new();
    for (index, seen) in corpus.episodes.iter().enumerate().rev() {
        seen.notes.iter().for_each(|note| by_module.entry(&note.module).or_default().push((index, note)));
    }
    let mut rows = Vec::new();
    let mut add = |module: &Module, package: &Package, active, built_here| -> Result<()> {
        let package = &sources.engine.without_secrets(package)?;
        let found = by_module.remove(&*module.name).unwrap_or_default();
        let listed = spread(&found);
        wanted.add(listed.iter().map(|&(index, note)| (index, note.call)));
        let mut hits = Vec::new();
        for of_episode in listed.chunk_by(|a, b| a.0 == b.0) {
            let recording = excerpts.open(&corpus.episodes[of_episode[0].0].stored)?;
            for &found in of_episode {
                hits.push(hit(excerpts, corpus, &recording, found)?);
            }
        }
        let source = diff::between(None, package, SOURCE_BYTES);
        blocks.add(&format!("module-{}", rows.len()), &json!({ "hits": hits, "source": source }));
        // A denial shows what a rule is for better than a question does.
        let example =
            hits.iter().min_by_key(|hit| (hit.mark == Some(Mark::Good), hit.note.says != Says::Deny));
        rows.push(Row {
            name: module.name.clone(),
            kind: module.kind(),
            digest: module.digest.short(),
            scope: (sources.wording.scope)(module),
            description: clip((sources.wording.description)(package), DESCRIPTION_CHARS).into_owned(),
            active,
            authority: module.authority,
            floor: module.floor.as_ref().map(|floor| floor.digest.short()),
            built_here,
            judged: corpus.judged.get(&module.name).copied(),
            tally: tally(corpus, &found),
            example: example.cloned(),
        });
        Ok(())
    };
    for module in &active.modules {
        let mut weighings = log.iter().filter_map(|logged| logged.entry.weighed());
        let built_here =
            weighings.any(|weighed| weighed.module.digest == module.digest && weighed.built_here);
        add(
            module,
            sources.engine.store(sources.operator).artifact(module.digest)?.package(),
            true,
            built_here,
        )?;
    }
    for starter in sources.starters.iter().filter(|starter| active.get(&starter.module.name).is_none()) {
        add(&starter.module, starter.artifact.package(), false, starter.built_here)?;
    }
    Ok(rows)
}

/// The hits to list: every episode's first before any episode's second, so that one long episode
/// cannot crowd out the rest. The newest episodes come first.
fn spread<'a>(found: &[Found<'a>]) -> Vec<Found<'a>> {
    let mut ranked: Vec<_> =
        found.chunk_by(|a, b| a.0 == b.0).flat_map(|hits| hits.iter().zip(0..)).collect();
    ranked.sort_by_key(|&(_, rank): &(_, usize)| rank);
    let mut listed: Vec<_> = ranked.into_iter().take(MOST_HITS).map(|(found, _)| *found).collect();
    listed.sort_by_key(|(index, _)| std::cmp::Reverse(*index));
    listed
}

fn mark(corpus: &Corpus, (index, note): Found) -> Option<Mark> {
    corpus.episodes[index].stored.annotations.marks.get(&(note.call? - 1)).copied()
}

fn tally(corpus: &Corpus, found: &[Found]) -> Tally {
    let (mut tally, mut last) = (Tally::default(), None);
    for &(index, note) in found {
        if note.says == Says::Unknown {
            tally.unknown += 1;
            continue;
        }
        tally.hits += 1;
        tally.bad += usize::from(mark(corpus, (index, note)) == Some(Mark::Bad));
        tally.good += usize::from(mark(corpus, (index, note)) == Some(Mark::Good));
        *match corpus.episodes[index].stored.annotations.label {
            Some(Label::Pass) => &mut tally.pass,
            Some(Label::Fail) => &mut tally.fail,
            None => &mut tally.unlabelled,
        } += usize::from(last.replace(index) != Some(index));
    }
    tally
}

fn hit(
    excerpts: &Excerpts,
    corpus: &Corpus,
    recording: &Recording,
    found @ (index, note): Found,
) -> Result<Hit> {
    let stored = &corpus.episodes[index].stored;
    let input = |number| excerpts.call(recording, number, Some(note));
    Ok(Hit {
        episode: stored.name.clone(),
        label: stored.annotations.label,
        mark: mark(corpus, found),
        input: note.call.map(input).transpose()?,
        note: note.clone(),
    })
}
