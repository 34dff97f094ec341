//! Checks the whole store against its log.
//!
//! The chain shows that no entry was altered. Playing the entries forward gives the episodes,
//! settings and generations that the tables must hold, and every blob is hashed again.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;
use serde_json::Value;
use sprag_model::{Digest, Packed};

use crate::columns::{digest, number};
use crate::filing::Listing;
use crate::{Change, Entry, Error, Result, Store};

#[derive(Clone, Debug, Default, Serialize)]
pub struct Verification {
    pub entries: u64,
    pub episodes: u64,
    pub blobs: u64,
    /// The hash of the last entry. Kept elsewhere, it shows later whether the log was cut short.
    pub head: Option<Digest>,
    pub problems: Vec<String>,
}

/// The state that the log describes.
#[derive(Default)]
pub(crate) struct Described {
    pub episodes: HashMap<String, Listing>,
    pub settings: BTreeMap<String, Value>,
    pub generations: BTreeMap<u64, Digest>,
    tracked: crate::Tracked,
    suites: crate::suites::Logbook,
}

impl Store {
    /// `known_head` is the hash of an entry that the log must still hold.
    pub fn verify(&self, known_head: Option<Digest>) -> Result<Verification> {
        let mut found = Verification::default();
        let checked = self.snapshot(|| {
            let faults: Vec<String> = self.all("PRAGMA integrity_check(10)", [], |row| row.get(0))?;
            found.problems.extend(
                faults.into_iter().filter(|fault| fault != "ok").map(|fault| format!("database: {fault}")),
            );
            let described = self.verify_log(known_head, &mut found)?;
            self.verify_blobs(&mut found)?;
            self.verify_state(&described, &mut found)?;
            self.verify_episodes(described.episodes, &mut found)
        });
        found.note(checked)?;
        Ok(found)
    }

    fn verify_log(&self, mut known_head: Option<Digest>, found: &mut Verification) -> Result<Described> {
        let mut described = Described::default();
        let mut query = self.db.prepare("SELECT seq, hash, body FROM log ORDER BY seq")?;
        let mut rows = query.query([])?;
        while let Some(row) = rows.next()? {
            let (seq, hash, body) = (number(row, 0)?, digest(row, 1)?, row.get::<_, String>(2)?);
            match serde_json::from_str::<Entry>(&body) {
                Ok(entry) if Digest::of(&body) == hash && entry.seq == seq => {
                    if entry.parent != found.head {
                        found.problems.push(format!("log entry {seq} does not follow the entry before it"));
                    }
                    found.note(self.play(entry, &mut described))?;
                }
                _ => found.problems.push(format!("log entry {seq} was altered")),
            }
            known_head.take_if(|known| *known == hash);
            (found.entries, found.head) = (found.entries + 1, Some(hash));
        }
        found.problems.extend(
            known_head
                .map(|head| format!("the log does not hold entry {head}: it was cut short or rewritten")),
        );
        Ok(described)
    }

    pub(crate) fn play(&self, entry: Entry, described: &mut Described) -> Result<()> {
        described.generations.extend(entry.generation.map(|made| (made.number, made.digest)));
        for &list in &entry.filed {
            let listed = serde_json::from_slice::<Vec<(String, Listing)>>(&self.blob(list)?);
            described
                .episodes
                .extend(listed.map_err(|cause| Error::Damaged(format!("blob {list}: {cause}")))?);
        }
        if let Some(module) = entry.weighed().map(|weighed| &weighed.module)
            && !self.has_blob(module.digest)?
        {
            return Err(Error::Damaged(format!(
                "module `{}`, blob {}, is missing",
                module.name, module.digest
            )));
        }
        if let Some(pulled) = entry.pulled() {
            // A generation that is missing is found with the others.
            let set =
                entry.generation.and_then(|made| self.generation(made.number).ok()).map(|made| made.set);
            let modules =
                set.iter().flat_map(|set| &set.modules).flat_map(|it| it.versions()).map(|it| it.digest);
            for digest in modules.chain(pulled.attestations.values().copied()).chain([pulled.record]) {
                if !self.has_blob(digest)? {
                    return Err(Error::Damaged(format!("blob {digest}, which was pulled, is missing")));
                }
            }
        }
        match entry.change {
            Change::Label { episodes } => {
                for (name, annotations) in episodes {
                    described.episodes.entry(name).and_modify(|listing| listing.annotations = annotations);
                }
            }
            Change::Forget { episodes }
            | Change::Expire { episodes }
            | Change::Record { dropped: episodes, .. } => {
                episodes.iter().for_each(|name| _ = described.episodes.remove(name))
            }
            Change::Config { key, value: Value::Null } => _ = described.settings.remove(&key),
            Change::Config { key, value } => _ = described.settings.insert(key, value),
            Change::Track { name, path: None } => _ = described.tracked.remove(&name),
            Change::Track { name, path: Some(path) } => _ = described.tracked.insert(name, path),
            Change::Suite(change) => change.play(&mut described.suites),
            Change::PutBack { files, .. } => _ = self.blob(files)?,
            _ => {}
        }
        Ok(())
    }

    fn verify_blobs(&self, found: &mut Verification) -> Result<()> {
        self.all("SELECT digest, content FROM blobs", [], |row| {
            let digest = digest(row, 0)?;
            if Digest::of(row.get_ref(1)?.as_blob()?) != digest {
                found.problems.push(format!("blob {digest} does not match its digest"));
            }
            found.blobs += 1;
            Ok(())
        })
    }

    fn verify_state(&self, described: &Described, found: &mut Verification) -> Result<()> {
        let hashed = |row: &rusqlite::Row| Ok((number(row, 0)?, Digest::of(row.get_ref(1)?.as_bytes()?)));
        let generations = self.all("SELECT number, body FROM generations", [], hashed)?;
        let problems = &mut found.problems;
        problems.extend(
            differing(&generations, &described.generations)
                .map(|n| format!("generation {n} is not as the log has it")),
        );
        let tracked = self.tracked()?;
        problems.extend(
            differing(&tracked, &described.tracked)
                .map(|name| format!("`{name}` is not tracked as the log has it")),
        );
        let suites = self.suites_as_logged()?;
        problems.extend(
            differing(&suites, &described.suites)
                .map(|name| format!("suite `{name}` is not as the log has it")),
        );
        let settings = self.settings()?;
        problems.extend(
            differing(&settings, &described.settings)
                .map(|key| format!("setting `{key}` is not as the log has it")),
        );
        Ok(())
    }

    fn verify_episodes(
        &self,
        mut described: HashMap<String, Listing>,
        found: &mut Verification,
    ) -> Result<()> {
        self.each_episode(|episode| {
            found.episodes += 1;
            let name = &episode.name;
            let logged = described.remove(name);
            let logged = logged.map(|it| Listing { calls: it.calls.or(Some(episode.calls)), ..it });
            if logged != Some(Listing::from(&episode)) {
                found
                    .problems
                    .push(format!("episode `{name}`, its label or its marks are not as the log has them"));
            }
            if !self.has_blob(episode.prose)? {
                found
                    .problems
                    .push(format!("the messages of episode `{name}`, blob {}, are missing", episode.prose));
            }
            let content = self.content(&episode, |index, text| {
                (
                    Packed::digest(index, text, episode.prose, episode.workspace),
                    crate::Outline::of(index, text),
                )
            });
            match found.note(content)? {
                Some((digest, _)) if digest != episode.digest => {
                    found.problems.push(format!("the content of episode `{name}` does not match its digest"));
                }
                Some((_, outline)) if episode.outline.as_ref().is_some_and(|stored| *stored != outline) => {
                    found
                        .problems
                        .push(format!("the list of tools of episode `{name}` does not match its content"));
                }
                _ => {}
            }
            Ok::<_, Error>(())
        })?;
        let mut missing: Vec<_> = described
            .into_keys()
            .map(|name| format!("episode `{name}` is in the log, but missing"))
            .collect();
        missing.sort();
        found.problems.append(&mut missing);
        Ok(())
    }
}

impl Verification {
    /// Damage is a finding, so the check goes on. Any other error ends it.
    pub fn note<T>(&mut self, result: Result<T>) -> Result<Option<T>> {
        match result {
            Err(Error::Damaged(problem)) => {
                self.problems.push(problem);
                Ok(None)
            }
            other => other.map(Some),
        }
    }
}

fn differing<'a, K: Ord, V: PartialEq>(
    a: &'a BTreeMap<K, V>,
    b: &'a BTreeMap<K, V>,
) -> impl Iterator<Item = &'a K> {
    a.keys().filter(|key| a.get(key) != b.get(key)).chain(b.keys().filter(|key| !a.contains_key(key)))
}
