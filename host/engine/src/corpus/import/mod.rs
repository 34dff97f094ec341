//! Brings transcripts into the store. One thread reads and packs while another writes, and the
//! queue between them is short, so memory does not grow with the input.

use std::path::{Path, PathBuf};
use std::sync::mpsc::sync_channel;

use serde::Serialize;
use sprag_files::{BlobSink, Folder, Policy, capture};
use sprag_import::{Format, Options, Reason, Source};
use sprag_model::{Digest, Episode, HostError, Label};
use sprag_store::{Actor, Arrival, Change, Filed, Import, Provenance, Transaction};

use self::reading::{Batch, Item, Reading, pack};
use crate::{Engine, Operator, Progress, Result, capture_policy};

mod reading;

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
    /// Of the known episodes, those in which an earlier release read other calls.
    pub outdated: u64,
    /// Calls that a forked or resumed session had copied, and that are stored with its parent.
    pub copied: u64,
    /// Calls and labels that are in the sources and were not understood. `skipped` says where.
    pub lost_calls: u64,
    pub lost_labels: u64,
    /// How many secrets were replaced.
    pub redacted: u64,
    /// The sources that gave at least one episode.
    pub files: u64,
    /// What was passed over in sources that were read.
    pub skipped: Vec<SourceNote>,
    /// What snapshots of workspaces do not hold.
    pub left_out: Vec<SourceNote>,
    /// Sources of which nothing was kept.
    pub refused: Vec<SourceNote>,
}

#[derive(Clone, Debug, Serialize)]
pub struct SourceNote {
    pub path: PathBuf,
    pub line: Option<u64>,
    pub cause: String,
    pub count: u64,
    /// Whether what was skipped may have held episodes, calls or labels.
    #[serde(skip)]
    pub is_loss: bool,
}

impl SourceNote {
    pub fn new(path: impl Into<PathBuf>, line: Option<u64>, cause: impl ToString) -> Self {
        Self { path: path.into(), line, cause: cause.to_string(), count: 1, is_loss: false }
    }
}

impl Engine {
    /// Each source is kept or refused as a whole.
    pub fn import(&self, operator: Operator, sources: &[Source], format: Option<Format>) -> Result<Imported> {
        self.import_with(operator, sources, &Options { format, ..Options::default() })
    }

    pub fn import_with(&self, _: Operator, sources: &[Source], options: &Options) -> Result<Imported> {
        let redactor = self.redactor()?;
        let mut writer =
            Writer { writing: self.store.write()?, imported: Imported::default(), before_source: None };
        std::thread::scope(|scope| -> Result<()> {
            let ((sender, batches), redactor) = (sync_channel(4), redactor.as_ref());
            scope.spawn(move || Reading::new(options, redactor, sender).all(sources));
            let mut refused = None;
            for batch in batches {
                let source = batch.source;
                if refused != Some(std::ptr::from_ref(source)) && !writer.take(batch)? {
                    refused = Some(source);
                }
                let Imported { added, grown, known, .. } = writer.imported;
                (self.on_progress)(Progress { doing: "importing", done: added + grown + known, total: 0 });
            }
            Ok(())
        })?;
        let Writer { writing, imported, .. } = writer;
        let Imported { added, grown, labelled, .. } = imported;
        if added + grown + labelled > 0 {
            writing.commit(Actor::Operator, Change::Import { added, grown, labelled })?;
        }
        Ok(Imported { redacted: redactor.map_or(0, |redactor| redactor.replaced()), ..imported })
    }
}

struct Writer<'a> {
    writing: Transaction<'a>,
    imported: Imported,
    /// The counts as they were before the current source, once part of it is written.
    before_source: Option<Imported>,
}

impl Writer<'_> {
    /// False if the batch's source is refused.
    fn take(&mut self, Batch { source, items, end }: Batch) -> Result<bool> {
        let summary = match end.transpose() {
            Ok(summary) => summary,
            Err(refusal) => return self.refuse(refusal),
        };
        // Most sources are one batch that has been read well, and need no means of undoing.
        let may_fail = summary.is_none() || items.iter().any(|(item, _)| matches!(item, Item::WithFiles(..)));
        if may_fail && self.before_source.is_none() {
            self.writing.begin_part()?;
            let no_notes =
                Imported { skipped: Vec::new(), left_out: Vec::new(), refused: Vec::new(), ..self.imported };
            self.before_source = Some(no_notes);
        }
        for (item, provenance) in items {
            match item {
                Item::Packed(arrival) => self.file(arrival, &provenance)?,
                Item::WithFiles(episode, redactor) => {
                    match self.with_files(source, episode, &capture_policy(redactor))? {
                        Ok(arrival) => self.file(arrival, &provenance)?,
                        Err(refusal) => return self.refuse(refusal),
                    }
                }
            }
        }
        if let Some(summary) = summary {
            self.before_source.take().map(|_| self.writing.keep_part()).transpose()?;
            self.imported.files += u64::from(summary.episodes > 0);
            for skipped in &summary.skipped {
                match skipped.reason {
                    Reason::UnreadCall => self.imported.lost_calls += skipped.count,
                    Reason::UnreadLabel(_) | Reason::UnclearScores(_) => {
                        self.imported.lost_labels += skipped.count
                    }
                    _ => {}
                }
            }
            self.imported.skipped.extend(summary.skipped.into_iter().map(|skipped| SourceNote {
                count: skipped.count,
                is_loss: skipped.reason.is_loss(),
                ..SourceNote::new(&source.path, skipped.line, skipped.reason)
            }));
        }
        Ok(true)
    }

    fn refuse(&mut self, refusal: SourceNote) -> Result<bool> {
        if let Some(counts) = self.before_source.take() {
            self.writing.undo_part()?;
            let Imported { skipped, left_out, refused, .. } = std::mem::take(&mut self.imported);
            self.imported = Imported { skipped, left_out, refused, ..counts };
        }
        self.imported.refused.push(refusal);
        Ok(false)
    }

    fn with_files(
        &mut self,
        source: &Source,
        mut episode: Episode,
        policy: &Policy,
    ) -> Result<Result<Arrival, SourceNote>> {
        // An export from another store names snapshots that are not here. They become uncaptured.
        for files in episode.calls_mut().map(|call| &mut call.context.files) {
            if !files.map_or(Ok(true), |tree| self.writing.has_blob(tree))? {
                *files = None;
            }
        }
        let Some(path) = episode.workspace.as_deref().map(Path::new) else {
            return Ok(pack(source, &episode, None));
        };
        let folder = match Folder::open_ambient(path) {
            Ok(folder) => folder.lacking(episode.uncaptured.clone()),
            Err(cause) => {
                let cause =
                    format!("cannot open `{}`, the workspace of `{}`: {cause}", path.display(), episode.name);
                return Ok(Err(SourceNote::new(&source.path, None, cause)));
            }
        };
        let captured = capture(&folder, policy, &mut Contents(&self.writing))?;
        self.imported.left_out.extend(
            captured.left_out.iter().map(|left| SourceNote::new(path.join(&left.path), None, left.why)),
        );
        Ok(pack(source, &episode, Some(captured.root)))
    }

    fn file(&mut self, arrival: Arrival, provenance: &Provenance) -> Result<()> {
        let imported = &mut self.imported;
        let Import { filed, label, calls, copied, is_outdated } = self.writing.import(arrival, provenance)?;
        imported.outdated += u64::from(is_outdated);
        if matches!(filed, Filed::Added(_) | Filed::Grown(_)) {
            imported.pass += u64::from(label == Some(Label::Pass));
            imported.fail += u64::from(label == Some(Label::Fail));
            imported.calls += u64::from(calls);
            imported.copied += u64::from(copied);
        }
        *match filed {
            Filed::Added(_) => &mut imported.added,
            Filed::Grown(_) => &mut imported.grown,
            Filed::Known(_) => &mut imported.known,
            Filed::Labelled(_) => &mut imported.labelled,
            Filed::Forgotten => &mut imported.forgotten,
        } += 1;
        Ok(())
    }
}

/// Puts the files of a snapshot in the store.
pub struct Contents<'a>(pub &'a Transaction<'a>);

impl BlobSink for Contents<'_> {
    fn has(&mut self, digest: Digest) -> Result<bool, HostError> {
        Ok(self.0.has_blob(digest)?)
    }

    fn put(&mut self, bytes: &[u8]) -> Result<(), HostError> {
        Ok(self.0.put_content(bytes).map(drop)?)
    }
}
