//! What the envelope needs of a live call: measurements of the real world, and the run's spending so far.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::io;
use std::path::Path;
use std::sync::Arc;

use fs_err as fs;
use sprag_engine::{Spending, envelope_in};
use sprag_kernel::Envelope;
use sprag_model::{Artifact, Block, Blocked, Call, HostError, Judged, Level, Recording};
use sprag_store::Store;

use crate::error::if_present;
use crate::{Result, Run, SPRAG, place, restart};

/// How many calls may pass before the spending is saved again. It saves time only: the recording is what counts.
const SAVE_EVERY: u32 = 16;

impl Run<'_> {
    /// Adds the links among the paths that only the envelope knows of.
    pub(crate) fn resolve_for_envelope(&self, call: &mut Call, root: Option<&str>) -> Result<()> {
        if let Some((_, envelope)) = self.in_force.panel.envelope()? {
            let links = place::links_among(
                envelope.action(&call.tool, &call.input, call.context.place(root)).to_resolve(),
            );
            call.context.resolved.extend(links);
        }
        Ok(())
    }

    /// Records, on the redacted call, all that makes the kernel see it as it sees the `real` one.
    /// Where nothing can, the call is blocked.
    pub(crate) fn measure(
        &self,
        real: &Call,
        redacted: &mut Call,
        root: Option<&str>,
    ) -> Result<Option<Block>> {
        let Some((digest, envelope)) = self.in_force.panel.envelope()? else { return Ok(None) };
        let action = |call: &Call| envelope.action(&call.tool, &call.input, call.context.place(root));
        let (real, shown) = (action(real), action(redacted));
        let refuse =
            |reason: String| Ok(Some(Block { verdict: Level::Deny, rule: SPRAG.to_owned(), reason }));
        if self.state.may_lack_steps() {
            return refuse(restart::REFUSAL.into());
        }
        let Some(redacted_bytes) = real.bytes_beyond(&shown) else {
            return refuse("A path or host in this call looks like a secret, so the envelope cannot judge it. Use another.".into());
        };
        let sizes = real.to_measure().zip(root).map(|(wanted, root)| sizes(Path::new(root), wanted.file));
        match sizes.transpose() {
            Ok(sizes) => redacted.context.envelope = Some(Box::new(Judged { digest, sizes, redacted_bytes })),
            Err(cause) => {
                return refuse(format!(
                    "The envelope limits the workspace's size, which cannot be measured: {cause}."
                ));
            }
        }
        Ok(None)
    }

    /// The spending of all calls before `index`, each under the envelope that judged it, so that what
    /// was spent carries over a change. Calls from before any envelope are counted under today's.
    pub(crate) fn spending(
        &self,
        recording: &Recording,
        index: u32,
        in_shadow: &Blocked,
    ) -> Result<Spending> {
        let Some((digest, today)) = self.in_force.panel.envelope()? else { return Ok(Spending::default()) };
        let saved = self.journal.saved::<Spending>().filter(|saved| saved.calls() <= index);
        let mut spending = saved.unwrap_or_default();
        let (first, mut envelopes) = (spending.calls(), HashMap::from([(digest, today.clone())]));
        for call in first..index {
            let judged_by = recording.call(call).context()?.envelope.map_or(digest, |judged| judged.digest);
            if let Entry::Vacant(unknown) = envelopes.entry(judged_by) {
                unknown.insert(Arc::new(parsed(&Store::open(&self.live.store)?.artifact(judged_by)?)?));
            }
            let denied = in_shadow.binary_search(&(call, Level::Deny)).is_ok();
            spending.recall(&envelopes[&judged_by], recording, denied)?;
        }
        if index - first >= SAVE_EVERY {
            self.journal.save(&spending);
        }
        Ok(spending)
    }
}

fn parsed(artifact: &Artifact) -> Result<Envelope, HostError> {
    envelope_in(artifact).map_err(HostError::other)
}

/// The size of all regular files below `root`, with no link followed, and that of `file`.
fn sizes(root: &Path, file: Option<&str>) -> io::Result<(u64, u64)> {
    let size = |metadata: std::fs::Metadata| if metadata.is_file() { metadata.len() } else { 0 };
    let (mut tree, mut folders) = (0_u64, vec![root.to_owned()]);
    while let Some(folder) = folders.pop() {
        // What vanishes meanwhile takes no room.
        for entry in if_present(fs::read_dir(folder))?.into_iter().flatten() {
            let entry = entry?;
            if entry.file_type()?.is_dir() {
                folders.push(entry.path());
            } else {
                tree = tree.saturating_add(if_present(entry.metadata())?.map_or(0, size));
            }
        }
    }
    Ok((tree, file.and_then(|file| root.join(file).symlink_metadata().ok()).map_or(0, size)))
}
