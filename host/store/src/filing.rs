//! Putting episodes in, and labelling them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use sprag_model::{Annotations, Digest, Episode, Event, Label, PackError, Packed, Prose, Recording};

use crate::columns::{Json, json};
use crate::episodes::{checksum, select_episodes};
use crate::{Actor, Change, Logged, Outline, Result, StoredEpisode, Transaction};

/// How many episodes one blob of the log lists.
const LISTED_PER_BLOB: usize = 4_096;
/// How many namesakes are searched for an earlier state of a transcript.
pub(crate) const NAMESAKES_COMPARED: u32 = 8;

/// An episode that is packed and hashed, which can be done off the store's thread.
pub struct Arrival {
    pub(crate) name: String,
    pub(crate) task: Option<String>,
    pub(crate) annotations: Annotations,
    pub(crate) packed: Packed,
    hints: u32,
    prose: Digest,
    snapshots: Vec<Digest>,
    pub(crate) workspace: Option<Digest>,
    pub(crate) digest: Digest,
}

impl Arrival {
    /// `workspace` is the episode's final snapshot, whose blobs the caller stores.
    pub fn new(episode: &Episode, workspace: Option<Digest>) -> Result<Self, PackError> {
        Ok(Self::of(episode, Packed::of(episode)?, workspace))
    }

    /// A run that was packed as it went along.
    pub fn recorded(name: String, packed: Packed, workspace: Option<Digest>) -> Result<Self> {
        let prose = Prose::Here(packed.prose.clone().into());
        let recording = Recording::open(&packed.index, packed.text.clone().into(), prose)?;
        let packed = Packed { calls: recording.calls(), ..packed };
        Ok(Self::of(&Episode { name, ..recording.unpack()? }, packed, workspace))
    }

    fn of(episode: &Episode, packed: Packed, workspace: Option<Digest>) -> Self {
        let prose = Digest::of(&packed.prose);
        let hinted = |event: &&Event| match event {
            Event::System(message) | Event::User(message) | Event::Assistant(message) => {
                message.hint.is_some()
            }
            Event::Result(result) => result.hint.is_some(),
            Event::Call(_) => false,
        };
        Self {
            name: episode.name.clone(),
            task: episode.task.clone(),
            annotations: episode.annotations(),
            hints: episode.events.iter().filter(hinted).count() as u32,
            snapshots: episode.calls().filter_map(|call| call.context.files).chain(workspace).collect(),
            digest: Packed::digest(&packed.index, &packed.text, prose, workspace),
            packed,
            prose,
            workspace,
        }
    }

    /// The root of every snapshot that it refers to.
    pub fn snapshots(&self) -> &[Digest] {
        &self.snapshots
    }

    pub fn calls(&self) -> u32 {
        self.packed.calls
    }

    pub fn label(&self) -> Option<Label> {
        self.annotations.label
    }

    pub fn bytes(&self) -> usize {
        self.packed.text.len() + self.packed.prose.len()
    }
}

/// What became of an arrival.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Filed {
    /// Under this name, which has a suffix if another run had its own.
    Added(String),
    /// It replaced the shorter transcript of this name.
    Grown(String),
    /// It is stored already, or a longer transcript of it is.
    Known(String),
    /// It is stored already, and brought the label that the stored one lacked.
    Labelled(String),
    /// The operator had Sprag forget a run of this name.
    Forgotten,
}

/// What the log says of an episode.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Listing {
    pub digest: Digest,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task: Option<String>,
    /// It narrows the search for this state in a transcript that has grown. Not every log has it.
    pub calls: Option<u32>,
    #[serde(flatten)]
    pub annotations: Annotations,
}

impl From<&StoredEpisode> for Listing {
    fn from(episode: &StoredEpisode) -> Self {
        let StoredEpisode { digest, task, calls, annotations, .. } = episode.clone();
        Self { digest, task, calls: Some(calls), annotations }
    }
}

/// The episodes that a transaction has filed, for its log entry.
#[derive(Default)]
pub(crate) struct Filing {
    listed: Vec<(String, Listing)>,
    before_part: usize,
    /// Looked up once, so that a store with none pays nothing for each episode.
    has_recorded_runs: Option<bool>,
}

impl Filing {
    pub fn begin_part(&mut self) {
        self.before_part = self.listed.len();
    }

    pub fn undo_part(&mut self) {
        self.listed.truncate(self.before_part);
    }
}

impl Transaction<'_> {
    pub fn file(&mut self, mut arrival: Arrival) -> Result<Filed> {
        let sql = select_episodes!(" FROM episodes WHERE origin = ? AND digest = ?");
        let mut same =
            self.first(sql, (&arrival.name, arrival.digest.0), StoredEpisode::read)?.map(|same| (same, true));
        let any_recorded = self.filing.has_recorded_runs.map_or_else(|| self.has_recorded_runs(), Ok)?;
        if *self.filing.has_recorded_runs.insert(any_recorded) && same.is_none() {
            same = self.recorded_as(&arrival.name)?;
        }
        if let Some((same, is_whole)) = same {
            return if is_whole { self.keep(same, &arrival) } else { Ok(Filed::Known(same.name)) };
        }
        if self.is_forgotten(&arrival.name)? {
            return Ok(Filed::Forgotten);
        }
        let sql = select_episodes!(" FROM episodes WHERE origin = ? ORDER BY id DESC LIMIT ?");
        for stored in self.all::<_, Vec<_>>(sql, (&arrival.name, NAMESAKES_COMPARED), StoredEpisode::read)? {
            let packed = self.packed(&stored)?;
            // Equal events with another workspace are another run.
            match (packed.is_prefix_of(&arrival.packed), arrival.packed.is_prefix_of(&packed)) {
                (true, false) => {
                    self.make_way(&stored, &mut arrival)?;
                    return self.insert(stored.name, arrival).map(Filed::Grown);
                }
                (false, true) => return Ok(Filed::Known(stored.name)),
                (true, true) if arrival.workspace.is_none() => return Ok(Filed::Known(stored.name)),
                _ => {}
            }
        }
        let name = self.free_name(arrival.name.clone(), arrival.digest)?;
        self.insert(name, arrival).map(Filed::Added)
    }

    /// Leaves a stored episode as it is, but gives it the label of `again` if it has none.
    pub(crate) fn keep(&mut self, mut same: StoredEpisode, again: &Arrival) -> Result<Filed> {
        if same.annotations.label.is_some() || again.label().is_none() {
            return Ok(Filed::Known(same.name));
        }
        same.annotations.label = again.label();
        self.store_annotations(same.id, &same.annotations)?;
        self.filing.listed.push((same.name.clone(), Listing::from(&same)));
        Ok(Filed::Labelled(same.name))
    }

    /// A grown transcript takes the name and marks of the shorter one. A label speaks only for what
    /// was there when it was given, so a labelled part stays, as an episode of its own.
    pub(crate) fn make_way(&mut self, shorter: &StoredEpisode, grown: &mut Arrival) -> Result<()> {
        grown.annotations.marks.extend(&shorter.annotations.marks);
        self.retire(shorter, shorter.annotations.label.is_some_and(|label| Some(label) != grown.label()))
    }

    /// Frees the name of an episode. One that `stays` gets another.
    pub(crate) fn retire(&mut self, episode: &StoredEpisode, stays: bool) -> Result<()> {
        if !stays {
            return self.run("DELETE FROM episodes WHERE id = ?", [episode.id]).map(drop);
        }
        let name = self.free_name(format!("{}@{}", episode.name, episode.calls), episode.digest)?;
        self.run("UPDATE episodes SET name = ? WHERE id = ?", (&name, episode.id))?;
        self.filing.listed.push((name, Listing::from(episode)));
        Ok(())
    }

    pub(crate) fn free_name(&self, mut name: String, digest: Digest) -> Result<String> {
        while self.first("SELECT 1 FROM episodes WHERE name = ?", [&name], |_| Ok(()))?.is_some() {
            name = format!("{name}~{}", &digest.short()[..8]);
        }
        Ok(name)
    }

    pub(crate) fn insert(&mut self, name: String, arrival: Arrival) -> Result<String> {
        let Arrival { name: origin, task, annotations, packed, hints, prose, snapshots, workspace, digest } =
            arrival;
        let (label, marks) = annotation_columns(&annotations);
        let row = (
            &name,
            &task,
            digest.0,
            label,
            marks,
            packed.calls,
            hints,
            prose.0,
            workspace.map(|tree| tree.0),
            origin,
            Outline::of(&packed.index, &packed.text).sealed(),
        );
        self.run("INSERT INTO episodes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)?;
        let id = self.db.last_insert_rowid();
        let content = (id, checksum(&packed.index, &packed.text), &packed.index, &packed.text);
        self.run("INSERT INTO contents VALUES (?, ?, ?, ?)", content)?;
        self.put_hashed(prose, &packed.prose)?;
        for tree in snapshots {
            self.run("INSERT OR IGNORE INTO snapshots VALUES (?, ?)", (id, tree.0))?;
        }
        self.filing
            .listed
            .push((name.clone(), Listing { digest, task, calls: Some(packed.calls), annotations }));
        Ok(name)
    }

    fn store_annotations(&self, id: i64, annotations: &Annotations) -> Result<()> {
        let (label, marks) = annotation_columns(annotations);
        self.run("UPDATE episodes SET label = ?, marks = ? WHERE id = ?", (label, marks, id)).map(drop)
    }

    /// Replaces the labels and marks of the named episodes.
    pub fn annotate(self, episodes: BTreeMap<String, Annotations>) -> Result<Logged> {
        for (name, annotations) in &episodes {
            self.store_annotations(self.episode(name)?.id, annotations)?;
        }
        self.commit(Actor::Operator, Change::Label { episodes })
    }

    pub(crate) fn finish_filing(&mut self) -> Result<Vec<Digest>> {
        self.filing
            .listed
            .chunks(LISTED_PER_BLOB)
            .map(|chunk| self.put_pinned(json(&chunk).as_bytes()))
            .collect()
    }
}

pub(crate) fn annotation_columns(
    annotations: &Annotations,
) -> (Option<&str>, Option<Json<&sprag_model::Marks>>) {
    (
        annotations.label.map(Label::as_str),
        (!annotations.marks.is_empty()).then_some(Json(&annotations.marks)),
    )
}
