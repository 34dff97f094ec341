//! Files what an importer read, so that each run and each call is stored once.

use sprag_model::{Episode, Event, Label, Mark, Marks, Prose, Recording};

use crate::episodes::select_episodes;
use crate::filing::NAMESAKES_COMPARED;
use crate::matching::{self, Overlap};
use crate::{Arrival, Filed, Result, StoredEpisode, Transaction};

/// What an importer knows of an episode besides its content.
#[derive(Clone, Debug, Default)]
pub struct Provenance {
    /// The episode is one reading of another program's record. In Sprag's own format it is exact.
    pub is_reading: bool,
    /// It is named after the id of a session or a trace, and not after a file, which may be written anew.
    pub has_own_id: bool,
    /// The names of the runs whose history it may begin with.
    pub parents: Vec<String>,
    /// The names under which format 1 may have stored it.
    pub former_names: Vec<String>,
    /// Put it in the place of an earlier reading of the same record.
    pub replaces: bool,
}

/// What became of an imported episode. The counts are of calls.
pub struct Import {
    pub filed: Filed,
    pub label: Option<Label>,
    pub calls: u32,
    /// Left out, because they are stored with the run from which this one was forked.
    pub copied: u32,
    /// It is stored from an earlier reading, which has other calls or events than this one.
    pub is_outdated: bool,
}

impl Transaction<'_> {
    pub fn import(&mut self, arrival: Arrival, provenance: &Provenance) -> Result<Import> {
        let names = || [&arrival.name].into_iter().chain(&provenance.former_names);
        let plainly = |this: &mut Self, arrival: Arrival, copied| {
            Ok(Import {
                label: arrival.label(),
                calls: arrival.calls(),
                filed: this.file(arrival)?,
                copied,
                is_outdated: false,
            })
        };
        let only = |filed| Import { filed, label: None, calls: 0, copied: 0, is_outdated: false };
        let namesakes = self.namesakes(names())?;
        for name in &provenance.former_names {
            if namesakes.is_empty() && self.is_forgotten(name)? {
                return Ok(only(Filed::Forgotten));
            }
        }
        let parents = self.namesakes(provenance.parents.iter())?;
        if (namesakes.is_empty() && parents.is_empty())
            || namesakes.iter().any(|stored| stored.digest == arrival.digest) && !provenance.replaces
            || self.recorded_as(&arrival.name)?.is_some()
            || self.is_forgotten(&arrival.name)?
        {
            return match namesakes.into_iter().find(|stored| stored.digest == arrival.digest) {
                Some(same) => self.keep(same, &arrival).map(only),
                None => plainly(self, arrival, 0),
            };
        }

        let whole = arrival.unpack()?;
        let mut cut = 0;
        for parent in &parents {
            cut = cut.max(matching::copied(&whole, &self.unpack(parent)?));
        }
        let mut own = whole.clone();
        let copied = matching::drop_first(&mut own, cut);
        // What is left was part of an episode that could be packed.
        let shortened = (cut > 0).then(|| Arrival::new(&own, arrival.workspace).ok()).flatten();
        let mut arrival = shortened.unwrap_or(arrival);

        for stored in namesakes.into_iter().filter(|stored| stored.workspace == arrival.workspace) {
            let old = self.unpack(&stored)?;
            let overlap = match provenance.is_reading {
                true => matching::overlap(&old, &whole, provenance.has_own_id),
                false => matching::begins_with(&whole, &old).then(|| Overlap {
                    calls: (0..stored.calls).map(|call| call..call + 1).collect(),
                    events: 0..old.events.len(),
                }),
            };
            let Some(overlap) = overlap else {
                let is_earlier_state = match provenance.has_own_id {
                    true => matching::overlap(&whole, &old, true).is_some(),
                    false => matching::begins_with(&old, &whole),
                };
                if is_earlier_state {
                    return Ok(only(Filed::Known(stored.name)));
                }
                continue;
            };
            let has_grown = has_grown(&old, &whole, &overlap, provenance);
            let marks = moved_marks(&stored.annotations.marks, &overlap, copied);
            if !has_grown {
                // A mark that has no place in the new reading keeps the old one in the store.
                if !provenance.replaces
                    || stored.digest == arrival.digest
                    || marks.is_none()
                    || own.events.is_empty()
                {
                    let differs = stored.calls != arrival.calls()
                        || old.calls().zip(own.calls()).any(|(old, new)| old.tool != new.tool);
                    let is_outdated = differs && !own.events.is_empty();
                    return Ok(Import { is_outdated, ..only(self.keep(stored, &arrival)?) });
                }
                arrival.annotations.label = stored.annotations.label.or(arrival.label());
            }
            let is_label_kept = stored.annotations.label.is_none_or(|label| Some(label) == arrival.label());
            self.retire(&stored, marks.is_none() || !is_label_kept)?;
            arrival.annotations.marks.extend(marks.unwrap_or_default());
            let (label, calls) = (arrival.label(), arrival.calls());
            let filed = Filed::Grown(self.insert(stored.name, arrival)?);
            return Ok(Import { filed, label, calls, copied, is_outdated: false });
        }
        match parents.into_iter().next().filter(|_| own.events.is_empty()) {
            Some(parent) => Ok(only(Filed::Known(parent.name))),
            None => plainly(self, arrival, copied),
        }
    }

    /// The newest episodes that arrived under these names.
    fn namesakes<'a>(&self, names: impl Iterator<Item = &'a String>) -> Result<Vec<StoredEpisode>> {
        let sql = select_episodes!(" FROM episodes WHERE origin = ? ORDER BY id DESC LIMIT ?");
        let of = |name| self.all::<_, Vec<_>>(sql, (name, NAMESAKES_COMPARED), StoredEpisode::read);
        Ok(names.map(of).collect::<Result<Vec<_>>>()?.concat())
    }
}

impl Arrival {
    fn unpack(&self) -> Result<Episode> {
        let prose = Prose::Here(self.packed.prose.clone().into());
        let content =
            Recording::open(&self.packed.index, self.packed.text.clone().into(), prose)?.unpack()?;
        let mut episode = Episode { name: self.name.clone(), task: self.task.clone(), ..content };
        episode.annotate(&self.annotations);
        Ok(episode)
    }
}

/// Whether the record has more in it than when `old` was read, and is not only read more closely.
fn has_grown(old: &Episode, new: &Episode, overlap: &Overlap, provenance: &Provenance) -> bool {
    let is_timed = |event: &Event| match event {
        Event::System(message) | Event::User(message) | Event::Assistant(message) => message.time.is_some(),
        Event::Call(call) => call.time.is_some(),
        Event::Result(result) => result.time.is_some(),
    };
    let [was_timed, is_timed] = [old, new].map(|episode| episode.events.iter().any(is_timed));
    // Format 1 took some transcripts for plain chats, and missed every call.
    if !was_timed && !provenance.former_names.is_empty() && old.calls().next().is_none() {
        return false;
    }
    if was_timed || !provenance.is_reading || (!is_timed && matching::begins_with(new, old)) {
        let mut since = new.clone();
        matching::drop_first(&mut since, overlap.events.start);
        return since.events.len() > old.events.len();
    }
    // Format 1 kept no times. It also missed some results and messages, which are therefore no sign of growth.
    new.events[overlap.events.end..].iter().any(matching::is_step)
}

/// The marks on the calls of a new reading that lacks its first `copied` calls. None if one has no place
/// there: its call is gone, or was bad and is now several, of which it is not known which was meant.
fn moved_marks(marks: &Marks, overlap: &Overlap, copied: u32) -> Option<Marks> {
    let mut moved = Marks::new();
    for (&call, &mark) in marks {
        let now = overlap.calls.get(call as usize).filter(|now| mark == Mark::Good || now.len() == 1)?;
        for call in now.clone() {
            moved.insert(call.checked_sub(copied)?, mark);
        }
    }
    Some(moved)
}
