//! Entries about trials and repairs.

use sprag_gate::heal::Trial;
use sprag_model::Fraction;
use sprag_model::text::count;
use sprag_store::healing::{Change, Healing};

use crate::page::Tone;

pub fn describe(change: &Change) -> (Tone, &'static str, String) {
    match change {
        Change::Trial(trial) => {
            let module = &trial.module;
            (Tone::Doubtful, "trial", format!("{} {} {}", module.name, module.digest.short(), reach(trial)))
        }
        Change::Heal(Healing { notice, attempts, candidate, .. }) => {
            let end = candidate
                .as_ref()
                .map_or("no candidate".into(), |offered| format!("{} {}", offered.name, offered.decision));
            (Tone::Plain, "heal", format!("{notice}: {end} after {}", count((*attempts).into(), "attempt")))
        }
    }
}

/// Where a module on trial acts.
pub fn reach(trial: &Trial) -> String {
    match trial.share {
        Fraction::ZERO => "in shadow".into(),
        share => format!("on {}% of new live episodes", f64::from(share.ten_thousandths()) / 100.0),
    }
}
