//! A running episode on disk, in its packed form.
//!
//! `ID.text` and `ID.prose` are its heaps, `ID.ledger` holds its index and its state, and `ID.pack` and the
//! folder `ID.blobs` its snapshots. A step writes the heaps and then one frame of the ledger, under a lock on
//! the ledger, so a step is there whole or not at all. `ID.summary` and `ID.index` stand in for all
//! but the ledger's newest frames, so a step does not read them all.

mod blobs;
mod heap;
mod ledger;
mod parsed;

use std::fs::TryLockError;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

pub(crate) use blobs::{LooseBlobs, PackedBlobs};
use fs_err::os::unix::fs::{FileExt, OpenOptionsExt};
use fs_err::{self as fs, File};
use heap::HeapFile;
use ledger::{Contents, Frame, Prefix, Summary};
pub(crate) use ledger::{Phase, State};
pub(crate) use parsed::Parsed;
use sprag_model::{Block, Digest, Heap, HostError, Packed, Packer, Recording, Span};

use crate::error::if_present;
use crate::{Result, restart};

const LEDGER: &str = "ledger";
const SAVED: &str = "saved";
const SUMMARY: &str = "summary";
const INDEX: &str = "index";
const PACK: &str = "pack";
const HEAPS: [&str; 2] = ["text", "prose"];
/// The summary is written each time that the ledger has grown by this many bytes: about 30 calls.
const SUMMARY_EVERY: u64 = 2 << 10;

/// Holds the episode's lock until it is dropped.
pub(crate) struct Journal {
    path: PathBuf,
    ledger: File,
    heaps: [Arc<File>; 2],
    /// Whether bytes of an unfinished frame follow the whole ones.
    torn: bool,
    /// The time of the last step before it was opened.
    pub written: SystemTime,
    pub contents: Contents,
}

/// Opens a file in one of the store's folders, and makes either if it is missing.
pub(crate) fn open_private(path: &Path) -> io::Result<File> {
    let open = || File::options().read(true).write(true).create(true).truncate(false).mode(0o600).open(path);
    match (if_present(open())?, path.parent()) {
        (Some(file), _) => Ok(file),
        (None, folder) => folder.map_or(Ok(()), fs::create_dir_all).and_then(|()| open()),
    }
}

impl Journal {
    /// Where the ledger of this episode lies while it runs.
    pub fn path(store: &Path, name: &str) -> PathBuf {
        store.join(sprag_store::JOURNALS).join(&Digest::of(name).hex()[..32]).with_extension(LEDGER)
    }

    /// Waits for the lock. The journal of an episode that is not running is empty.
    pub fn open(store: &Path, name: &str) -> Result<Self> {
        let path = Self::path(store, name);
        loop {
            let ledger = open_private(&path).and_then(|file| file.lock().map(|()| file))?;
            if let Some(journal) = Self::read(&path, ledger)? {
                return Ok(journal);
            }
        }
    }

    /// The ledger of every running episode, in the order in which they were last written.
    pub fn all(store: &Path) -> Result<Vec<PathBuf>> {
        let folder = store.join(sprag_store::JOURNALS);
        let entries = if_present(fs::read_dir(&folder))?.into_iter().flatten().flatten();
        let mut ledgers: Vec<_> = entries.map(|entry| entry.path()).collect();
        ledgers.retain(|path| path.extension().is_some_and(|extension| extension == LEDGER));
        ledgers.sort_by_cached_key(|path| path.metadata().and_then(|metadata| metadata.modified()).ok());
        Ok(ledgers)
    }

    /// None if the journal is in use or has gone.
    pub fn try_open(path: &Path) -> Result<Option<Self>> {
        let Some(ledger) = if_present(File::options().read(true).write(true).open(path))? else {
            return Ok(None);
        };
        match ledger.try_lock() {
            Ok(()) => Self::read(path, ledger),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(cause.into()),
        }
    }

    /// None if the journal was removed while this process waited for it.
    fn read(path: &Path, ledger: File) -> Result<Option<Self>> {
        let metadata = ledger.metadata()?;
        if metadata.nlink() == 0 {
            return Ok(None);
        }
        let [text, prose] = HEAPS.map(|heap| open_private(&path.with_extension(heap)));
        let heaps = [text?, prose?].map(Arc::new);
        let on_disk = [heaps[0].metadata()?.len(), heaps[1].metadata()?.len()];
        let frames_from = |at: u64| {
            let mut bytes = vec![0; metadata.len().saturating_sub(at) as usize];
            ledger.read_exact_at(&mut bytes, at).map(|()| bytes)
        };
        let from_summary = || {
            let bytes = fs::read(path.with_extension(SUMMARY)).ok()?;
            let (summary, _) = ledger::first::<Summary>(&bytes)?;
            let newest = frames_from(summary.last.at).ok()?;
            Contents::resume(summary, &newest, on_disk)
        };
        let damaged = |cause| HostError::caused(format!("`{}` is damaged", path.display()), cause);
        let contents = match (metadata.len() >= SUMMARY_EVERY).then(from_summary).flatten() {
            Some(contents) => contents,
            None => Contents::default().read(&frames_from(0)?, on_disk).map_err(damaged)?,
        };
        let (torn, written) = (contents.length < metadata.len(), metadata.modified()?);
        Ok(Some(Self { path: path.to_owned(), ledger, heaps, torn, written, contents }))
    }

    pub fn idle(&self) -> Duration {
        self.written.elapsed().unwrap_or_default()
    }

    pub fn is_empty(&self) -> bool {
        self.contents.length == 0
    }

    pub fn blobs(&self) -> LooseBlobs {
        LooseBlobs(self.path.with_extension("blobs"))
    }

    pub fn pack(&self) -> Result<PackedBlobs> {
        Ok(PackedBlobs::open(&self.path.with_extension(PACK))?)
    }

    /// The committed text and prose, followed by what `added` has of each.
    fn heaps_with(&self, added: &Packed) -> [Arc<HeapFile>; 2] {
        let heap =
            |at: usize, added: &[u8]| HeapFile::new(self.heaps[at].clone(), self.contents.heaps[at], added);
        [heap(0, &added.text), heap(1, &added.prose)].map(Arc::new)
    }

    /// The committed text and prose.
    pub fn heaps(&self) -> [Arc<HeapFile>; 2] {
        self.heaps_with(&Packed::default())
    }

    /// The rest of the index. None unless it begins with `known`, and what lies beside the ledger is sound.
    fn index_after(&self, known: Prefix) -> Option<Vec<u8>> {
        let Contents { earlier, index: newest, .. } = &self.contents;
        let mut rest = vec![0; earlier.length.saturating_sub(known.length) as usize];
        if !rest.is_empty() {
            File::open(self.path.with_extension(INDEX)).ok()?.read_exact_at(&mut rest, known.length).ok()?;
        }
        rest.extend(newest.get(known.length.saturating_sub(earlier.length) as usize..)?);
        (known.followed_by(&rest) == self.contents.whole_index()).then_some(rest)
    }

    fn index(&self) -> Result<Vec<u8>> {
        if let Some(index) = self.index_after(Prefix::default()) {
            return Ok(index);
        }
        let length = &self.contents.length;
        let mut frames = vec![0; *length as usize];
        self.ledger.read_exact_at(&mut frames, 0)?;
        let whole = Contents::default().read(&frames, [u64::MAX; 2]).ok().filter(|it| it.length == *length);
        let index =
            whole.ok_or_else(|| HostError::new(format!("`{}` is damaged", self.path.display())))?.index;
        _ = self.overwrite(INDEX, &index, 0);
        Ok(index)
    }

    fn overwrite(&self, part: &str, bytes: &[u8], at: u64) -> io::Result<()> {
        open_private(&self.path.with_extension(part))?.write_all_at(bytes, at)
    }

    /// All of the episode, in memory.
    pub fn packed(&self) -> Result<Packed> {
        let [text, prose] = self.heaps().map(|heap| heap.read(Span { start: 0, len: heap.len() }));
        Ok(Packed { index: self.index()?, text: text?, prose: prose?, calls: self.contents.outline.calls })
    }

    /// What lies at each of `spans` in the text.
    pub fn strings(&self, spans: impl IntoIterator<Item = Span>) -> Result<Vec<String>> {
        let [text, _] = self.heaps();
        spans.into_iter().map(|span| Ok(String::from_utf8_lossy(&text.read(span)?).into())).collect()
    }

    /// A packer whose additions can be given to [`preview`](Self::preview) and [`commit`](Self::commit).
    pub fn packer(&self) -> Result<Packer> {
        let Contents { outline, heaps, .. } = &self.contents;
        Ok(Packer::resume(self.strings(outline.tools.iter().copied())?, outline.calls, *heaps))
    }

    /// The episode as it would be with `added`. Nothing of `added` is written, so it may hold a secret.
    pub fn preview(&self, added: &Packed) -> Result<Recording> {
        let [text, prose] = self.heaps_with(added);
        let mut index = self.index()?;
        index.extend(&added.index);
        Ok(Recording::lazy(&index, text.len() as usize, [text, prose])?)
    }

    /// Once this returns, the step outlives the death of any process.
    pub fn commit(&mut self, added: &Packed, state: &State, shadowed: Vec<(u32, Block)>) -> Result<()> {
        let changed = *state != self.contents.state;
        let json = if changed { state.encode() } else { Vec::new() };
        let frame = Frame { heaps: self.write_heaps(added)?, index: &added.index, state: &json, shadowed };
        if std::mem::replace(&mut self.torn, true) {
            self.ledger.set_len(self.contents.length)?;
        }
        let (bytes, before) = (ledger::encode(&frame), self.contents.length);
        self.ledger.write_all_at(&bytes, before)?;
        self.torn = false;
        self.contents.add(frame, &bytes);
        if changed {
            let before = std::mem::replace(&mut self.contents.state, state.clone());
            if state.notes.contains_key(restart::NOTE) && !before.notes.contains_key(restart::NOTE) {
                self.sync()?;
            }
        }
        if before / SUMMARY_EVERY < self.contents.length / SUMMARY_EVERY {
            _ = self
                .overwrite(INDEX, &self.contents.index, self.contents.earlier.length)
                .and_then(|()| self.overwrite(SUMMARY, &self.contents.summary(), 0));
        }
        Ok(())
    }

    /// Makes the committed steps outlive a power cut.
    fn sync(&self) -> io::Result<()> {
        self.heaps.iter().map(Arc::as_ref).chain([&self.ledger]).try_for_each(File::sync_data)?;
        File::open(self.path.with_file_name(""))?.sync_all()
    }

    /// What [`save`](Self::save) last wrote, if that is there and whole.
    pub fn saved<T: serde::de::DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_slice(&fs::read(self.path.with_extension(SAVED)).ok()?).ok()
    }

    /// Keeps something that was worked out from the committed steps, and can be again if this fails.
    pub fn save(&self, derived: &impl serde::Serialize) {
        let json = serde_json::to_vec(derived).expect("it is plain data");
        _ = open_private(&self.path.with_extension(SAVED))
            .and_then(|file| file.set_len(0).and_then(|()| file.write_all_at(&json, 0)));
    }

    /// Empties the ledger first and unlinks it last, so that no part is ever taken for a whole.
    pub fn remove(self) -> Result<()> {
        let remove = |part: &str| if_present(fs::remove_file(self.path.with_extension(part))).map(drop);
        [SAVED, SUMMARY, INDEX].into_iter().try_for_each(remove)?;
        self.ledger.set_len(0)?;
        if_present(fs::remove_dir_all(self.blobs().0))?;
        Ok([PACK, HEAPS[0], HEAPS[1], LEDGER].into_iter().try_for_each(remove)?)
    }

    /// Returns the lengths that the heaps have with `added`.
    fn write_heaps(&self, added: &Packed) -> Result<[u32; 2]> {
        let mut lengths = self.contents.heaps;
        for ((heap, bytes), length) in self.heaps.iter().zip([&added.text, &added.prose]).zip(&mut lengths) {
            heap.write_all_at(bytes, u64::from(*length))?;
            *length += bytes.len() as u32;
        }
        Ok(lengths)
    }
}
