//! Notices that a power cut may have taken the newest steps of a run, and with them what it spent.
//!
//! Waiting for the disk would cost each call more than all the rest. So under an envelope only the first
//! step of a turn is waited for. It names this boot of the machine, and the last step takes the name away.
//! A run that names another boot was cut off in the middle of a turn.

use std::sync::LazyLock;

use serde_json::Value;

use crate::journal::State;

pub(crate) const NOTE: &str = "boot";
pub(crate) const REFUSAL: &str = "The machine restarted while this run was at work, so what it has spent of \
    the envelope may be lost. Start a new session.";

static THIS_BOOT: LazyLock<Value> = LazyLock::new(|| sprag_confine::boot_id().into());

impl State {
    pub fn expect_steps(&mut self) {
        self.notes.entry(NOTE.to_owned()).or_insert_with(|| THIS_BOOT.clone());
    }

    /// Where this state is read back, so is every step before it.
    pub fn expect_no_steps(&mut self) {
        if !self.may_lack_steps() {
            self.notes.remove(NOTE);
        }
    }

    pub fn may_lack_steps(&self) -> bool {
        self.notes.get(NOTE).is_some_and(|boot| *boot != *THIS_BOOT)
    }
}
