//! Whether a new envelope allows any sequence of calls that the old one does not.

use std::collections::BTreeSet;
use std::fmt;

use serde::Serialize;
use sprag_model::text::count;

use super::alphabet::Alphabet;
use super::comparison::compare;
use super::trace::Trace;
use crate::envelope::Envelope;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Diff {
    #[serde(flatten)]
    pub width: Width,
    /// A law was added, removed or changed.
    pub laws_changed: bool,
    /// It is no wider for an episode that starts under it, but could free one that began under the old
    /// envelope: it drops a guard along with the action that trips it, say.
    pub frees_running: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "width", rename_all = "snake_case")]
pub enum Width {
    NoWider,
    /// A shortest trace that the new kernel was seen to allow, and the old one to stop at its last call.
    Wider {
        limit: String,
        reason: String,
        trace: Trace,
    },
    /// Counts as wider.
    Undecided {
        reason: String,
    },
}

impl Diff {
    /// Whether `envelope diff` exits 0.
    pub fn is_no_wider(&self) -> bool {
        self.width == Width::NoWider
    }

    /// Whether only the operator may make this change.
    pub fn needs_operator(&self) -> bool {
        !self.is_no_wider() || self.laws_changed || self.frees_running
    }
}

/// Whether `new` allows any sequence of calls that `old` does not.
pub fn diff(old: &Envelope, new: &Envelope) -> Diff {
    let laws = |envelope: &Envelope| envelope.laws.iter().cloned().collect::<BTreeSet<_>>();
    let (width, frees_running) = match Alphabet::new(new, old) {
        Ok(alphabet) => compare(old, &alphabet),
        Err(reason) => (Width::Undecided { reason }, false),
    };
    Diff { width, laws_changed: laws(old) != laws(new), frees_running }
}

impl fmt::Display for Diff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.width {
            Width::NoWider => {
                writeln!(f, "no wider: the old envelope allows every sequence that the new one does")?
            }
            Width::Wider { limit, reason, trace } => {
                let length = trace.length();
                writeln!(
                    f,
                    "wider: the new envelope allows {} that the old one does not",
                    match length {
                        1 => "a call".into(),
                        _ => format!("a sequence of {}", count(length, "call")),
                    }
                )?;
                writeln!(f, "{trace}The old one stops call {length} (`{limit}`): {reason}")?;
            }
            Width::Undecided { reason } => writeln!(f, "undecided, which counts as wider: {reason}")?,
        }
        let notes = [
            (self.laws_changed, "The laws changed."),
            (self.frees_running, "An episode that is already running could do more than before."),
            (self.needs_operator(), "Only the operator can apply this."),
        ];
        notes.into_iter().filter(|(applies, _)| *applies).try_for_each(|(_, note)| writeln!(f, "{note}"))
    }
}
