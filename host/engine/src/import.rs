//! Brings transcripts into the store. One thread reads and packs while another writes, and the
//! queue between them is short, so memory does not grow with the input.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::mpsc::{SyncSender, sync_channel};

use serde::Serialize;
use sprag_import::{Format, Source, Summary};
use sprag_model::{Episode, Label};
use sprag_store::{Actor, Arrival, Change, Filed, Transaction};

use crate::{Engine, Progress, Result};

const BATCH_BYTES: usize = 1 << 20;
const BATCH_EPISODES: usize = 512;

/// What an import did. `pass`, `fail` and `calls` count the episodes that were added or grew.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Imported {
    pub added: u64,
    pub grown: u64,
    /// Stored already.
    pub known: u64,
    /// Stored already, but without the label that they now have.
    pub labelled: u64,
    /// Left out because the operator had them forgotten.
    pub forgotten: u64,
    pub pass: u64,
    pub fail: u64,
    pub calls: u64,
    /// The sources that gave at least one episode.
    pub files: u64,
    /// What was passed over in sources that were read.
    pub skipped: Vec<SourceNote>,
    /// Sources of which nothing was kept.
    pub refused: Vec<SourceNote>,
}

#[derive(Clone, Debug, Serialize)]
pub struct SourceNote {
    pub path: PathBuf,
    pub line: Option<u64>,
    pub cause: String,
    pub count: u64,
}

impl Imported {
    /// Its counts, without its notes.
    fn counts(&self) -> Self {
        Self { skipped: Vec::new(), refused: Vec::new(), ..*self }
    }

    fn file(&mut self, writing: &mut Transaction, arrival: Arrival) -> Result<()> {
        let (label, calls) = (arrival.label(), arrival.calls());
        let filed = writing.file(arrival)?;
        if matches!(filed, Filed::Added(_) | Filed::Grown(_)) {
            self.pass += u64::from(label == Some(Label::Pass));
            self.fail += u64::from(label == Some(Label::Fail));
            self.calls += u64::from(calls);
        }
        *match filed {
            Filed::Added(_) => &mut self.added,
            Filed::Grown(_) => &mut self.grown,
            Filed::Known(_) => &mut self.known,
            Filed::Labelled(_) => &mut self.labelled,
            Filed::Forgotten => &mut self.forgotten,
        } += 1;
        Ok(())
    }
}

/// Episodes of one source.
struct Batch<'a> {
    source: &'a Source,
    arrivals: Vec<Arrival>,
    /// Set on its last batch.
    end: Option<Result<Summary, SourceNote>>,
}

impl Engine {
    /// Each source is kept or refused as a whole.
    pub fn import(&self, sources: &[Source], format: Option<Format>) -> Result<Imported> {
        let mut writing = self.store.write()?;
        let mut imported = Imported::default();
        std::thread::scope(|scope| -> Result<()> {
            let (sender, batches) = sync_channel(4);
            scope.spawn(move || sources.iter().try_for_each(|source| read(source, format, &sender)));
            // The counts as they were before a source that takes several batches.
            let mut before_source = None;
            for Batch { source, arrivals, end } in batches {
                if end.is_none() && before_source.is_none() {
                    writing.begin_part()?;
                    before_source = Some(imported.counts());
                }
                if !matches!(end, Some(Err(_))) {
                    arrivals.into_iter().try_for_each(|arrival| imported.file(&mut writing, arrival))?;
                }
                match end {
                    Some(Ok(summary)) => {
                        before_source.take().map(|_| writing.keep_part()).transpose()?;
                        imported.files += u64::from(summary.episodes > 0);
                        imported.skipped.extend(summary.skipped.into_iter().map(|skipped| SourceNote {
                            path: source.path.clone(),
                            line: skipped.line,
                            cause: skipped.reason.to_string(),
                            count: skipped.count,
                        }));
                    }
                    Some(Err(refusal)) => {
                        if let Some(counts) = before_source.take() {
                            writing.undo_part()?;
                            let Imported { skipped, refused, .. } = std::mem::take(&mut imported);
                            imported = Imported { skipped, refused, ..counts };
                        }
                        imported.refused.push(refusal);
                    }
                    None => {}
                }
                let done = imported.added + imported.grown + imported.known;
                (self.on_progress)(Progress { doing: "importing", done, total: 0 });
            }
            Ok(())
        })?;
        let Imported { added, grown, labelled, .. } = imported;
        if added + grown + labelled > 0 {
            writing.commit(Actor::Operator, Change::Import { added, grown, labelled })?;
        }
        Ok(imported)
    }
}

/// None once the writer has stopped listening.
fn read<'a>(source: &'a Source, format: Option<Format>, sender: &SyncSender<Batch<'a>>) -> Option<()> {
    let refusal = |line, cause| SourceNote { path: source.path.clone(), line, cause, count: 1 };
    let (mut arrivals, mut bytes, mut failure) = (Vec::new(), 0, None);
    let mut take = |episode: Episode| {
        match Arrival::new(&episode, None) {
            Ok(arrival) => bytes += arrivals.push_mut(arrival).bytes(),
            Err(cause) => failure = Some(refusal(None, format!("`{}`: {cause}", episode.name))),
        }
        if bytes >= BATCH_BYTES || arrivals.len() >= BATCH_EPISODES {
            bytes = 0;
            sender
                .send(Batch { source, arrivals: std::mem::take(&mut arrivals), end: None })
                .map_or(ControlFlow::Break(()), ControlFlow::Continue)?;
        }
        if failure.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let summary = source.read(format, &mut take).map_err(|error| refusal(error.line, error.cause));
    sender.send(Batch { source, arrivals, end: Some(failure.map_or(summary, Err)) }).ok()
}
