//! Sprag's report: one HTML page that needs no server and makes no request.
//!
//! The page is a fixed shell, style sheet and script from `page/`, and blocks of JSON. Nothing from the
//! store is ever written as markup: the script puts it into text nodes.
//!
//! To add a section, add its data in [`Report::gather`] with `Blocks::add`, write a script in `page/`
//! that calls `section(…)` and reads the data with `block(…)`, and list the script in `html.rs`.

mod corpus;
mod diff;
mod excerpt;
mod history;
mod html;
mod modules;
mod note;
mod proposal;
mod search;
mod transcript;

use std::io::{self, Write};

use serde_json::{Value, json};
use sprag_engine::{Candidate, Comparison, Engine, Error, Margins, Operator, Probation, Result, Swept};
use sprag_model::{Module, Package};
use sprag_store::Change;
use sprag_store::suites::Held;

use crate::corpus::Corpus;
use crate::excerpt::Excerpts;
use crate::history::History;
use crate::html::Blocks;
use crate::transcript::{Transcripts, Wanted};

const TESTS_NAMED: usize = 5;

/// Words that the page shares with the terminal.
#[derive(Clone, Copy)]
pub struct Wording {
    /// A change to the store, in one word and in a line.
    pub change: fn(&Change) -> (&'static str, String),
    /// What a module is given to judge.
    pub scope: fn(&Module) -> String,
    pub description: fn(&Package) -> &str,
    /// What a person wants to see of a call's input, which is JSON.
    pub gist: fn(&str) -> String,
}

pub struct Sources<'a> {
    pub engine: &'a Engine,
    /// The page shows held-out tasks too.
    pub operator: Operator,
    /// Modules that are not active. The page shows what each would have stopped.
    pub starters: &'a [Candidate],
    /// Why there are none, if they could not be built.
    pub starters_missing: Option<&'a str>,
    /// What `sprag stats --json` gives.
    pub stats: Value,
    /// The most that transcripts, and the text for searching them, may add to the page.
    pub transcript_bytes: usize,
    pub wording: Wording,
}

#[derive(Clone, Copy, Debug)]
pub struct Contents {
    pub episodes: u64,
    pub proposals: u64,
    pub transcripts: u64,
}

pub struct Report {
    /// What the first view needs. It comes before the script, so that the view does not wait for the rest.
    first: Blocks,
    rest: Blocks,
    contents: Contents,
}

impl Report {
    pub fn gather(sources: &Sources) -> Result<Self> {
        sources.engine.store(sources.operator).snapshot(|| Self::gather_in_snapshot(sources))
    }

    fn gather_in_snapshot(sources: &Sources) -> Result<Self> {
        let store = sources.engine.store(sources.operator);
        let (active, log, policy) = (store.active()?, store.log(None)?, sources.engine.settings()?.policy);
        let (mut first, mut rest, mut wanted) = (Blocks::default(), Blocks::default(), Wanted::default());

        let corpus = Corpus::survey(sources, &active.set, &policy)?;
        let history = History::of(&log, &sources.wording);
        let excerpts = Excerpts::new(sources, &active.set, &log);
        let modules =
            modules::gather(sources, &excerpts, &active.set, &log, &corpus, &mut wanted, &mut rest)?;
        rest.add("episodes", &corpus.listing());
        rest.add("log", &history.entries);
        rest.add("sweep", &sweep(sources)?);
        rest.add("comparison", &comparison(sources, active.number)?);
        let proposals = proposal::gather(sources, &log, &corpus, &mut wanted, &mut rest)?;
        let hints = excerpts.hints(&corpus, &mut wanted)?;
        rest.add("stats", &sources.stats);
        let before = rest.bytes();
        rest.add("search", &search::index(sources, &corpus, sources.transcript_bytes / 3)?);
        let room = sources.transcript_bytes.saturating_sub(rest.bytes() - before);
        let transcripts = Transcripts { sources, excerpts: &excerpts, corpus: &corpus, wanted: &wanted }
            .embed(room, &mut rest)?;

        let (newest, totals) = (log.last(), store.totals()?);
        let contents = Contents {
            episodes: corpus.episodes.len() as u64,
            proposals: proposals.len() as u64,
            transcripts: transcripts.len() as u64,
        };
        first.add(
            "summary",
            &json!({
                "version": env!("CARGO_PKG_VERSION"),
                "generation": active.number,
                "head": newest.map(|newest| json!({"seq": newest.entry.seq, "hash": newest.hash.short(), "time": newest.entry.time})),
                "totals": totals,
                "protected": corpus.episodes.iter().filter(|episode| episode.protected).count(),
                "standings": corpus.standings(),
                "stopped": corpus.stopped(),
                "modules": modules,
                "hints": hints,
                "probations": Probation::all(store)?,
                "startersMissing": sources.starters_missing,
                "proposals": proposals,
                "suiteEdits": store.held_suite_edits()?.iter().map(suite_edit).collect::<Vec<_>>(),
                "tradeOffs": history.trade_offs,
                "transcripts": transcripts,
                "transcriptBytes": sources.transcript_bytes,
            }),
        );
        Ok(Self { first, rest, contents })
    }

    pub fn contents(&self) -> Contents {
        self.contents
    }

    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        html::write(out, &self.first, &self.rest)
    }
}

/// An edit to a test suite is no proposal, but it waits in the same queue.
fn suite_edit(held: &Held) -> Value {
    let named: Vec<_> = held.tests.iter().take(TESTS_NAMED).collect();
    json!({ "name": held.name, "episode": held.episode, "tests": named, "more": held.tests.len() - named.len() })
}

/// The page plots the counts, and lists no single decision.
fn sweep(sources: &Sources) -> Result<Swept> {
    let mut swept = sources.engine.sweep_margins(sources.operator, &Margins::default())?;
    swept.points.iter_mut().for_each(|point| point.changed.clear());
    Ok(swept)
}

/// The empty set of a new store against the active one.
fn comparison(sources: &Sources, active: u64) -> Result<Option<Comparison>> {
    match (active > 1).then(|| sources.engine.compare(sources.operator, [1, active], None)) {
        None | Some(Err(Error::NothingToCompare)) => Ok(None),
        Some(compared) => Ok(Some(Comparison { tasks: Vec::new(), ..compared? })),
    }
}
