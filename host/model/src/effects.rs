//! What a recorded call runs, reads and writes. It is worked out when first asked for, and only once.

use std::sync::OnceLock;

use serde_json::Value;
use sprag_shell::{Effects, Place};

use crate::text::wildcard;
use crate::{Context, HostError, Manifest, RecordedCall};

/// A place for each call's analysis. An episode of which nobody asks allocates nothing.
#[derive(Default)]
pub(crate) struct Analyses(OnceLock<Vec<OnceLock<Box<Analysed>>>>);

impl Analyses {
    pub fn resize(&mut self, calls: usize) {
        self.0.get_mut().into_iter().for_each(|all| all.resize_with(calls, OnceLock::new));
    }
}

type Analysed = Result<Analysis, HostError>;

struct Analysis {
    effects: Effects,
    commands_json: OnceLock<String>,
    paths_json: OnceLock<String>,
}

impl Context {
    /// Where the call was made, in an episode that began in a workspace at `root`.
    pub fn place<'a>(&'a self, root: Option<&'a str>) -> Place<'a> {
        Place {
            root: self.root.as_deref().or(root),
            cwd: self.cwd.as_deref(),
            resolved: Some(&self.resolved),
        }
    }
}

impl<'a> RecordedCall<'a> {
    pub fn effects(self) -> Result<&'a Effects, HostError> {
        Ok(&self.analysis()?.effects)
    }

    /// Whether the call passes a rule's `tools` and `programs` filters.
    pub fn wakes(self, manifest: &Manifest) -> Result<bool, HostError> {
        if !manifest.may_wake(self.tool()) {
            return Ok(false);
        }
        if manifest.programs.is_empty() {
            return Ok(true);
        }
        let effects = self.effects()?;
        let wanted = |program: &str| manifest.programs.iter().any(|pattern| wildcard(pattern, program));
        Ok(effects.opaque() || effects.commands.iter().any(|command| wanted(&command.program)))
    }

    pub(crate) fn commands_json(self) -> Result<&'a str, HostError> {
        let analysis = self.analysis()?;
        Ok(analysis.commands_json.get_or_init(|| analysis.effects.commands_json()))
    }

    pub(crate) fn paths_json(self) -> Result<&'a str, HostError> {
        let analysis = self.analysis()?;
        Ok(analysis.paths_json.get_or_init(|| analysis.effects.paths_json()))
    }

    fn analysis(self) -> Result<&'a Analysis, HostError> {
        let recording = self.recording;
        let all =
            recording.analyses.0.get_or_init(|| (0..recording.calls()).map(|_| OnceLock::new()).collect());
        let analysed: &Analysed = all[self.index as usize].get_or_init(|| Box::new(self.analyse()));
        analysed.as_ref().map_err(Clone::clone)
    }

    fn analyse(self) -> Analysed {
        // An input that is nested too deeply to parse holds no command, which makes a shell call opaque.
        let input = match sprag_shell::is_known(self.tool()) {
            true => serde_json::from_str(self.input()?).unwrap_or_default(),
            false => Value::Null,
        };
        let effects =
            sprag_shell::analyse(self.tool(), &input, self.context()?.place(self.recording.root()?));
        Ok(Analysis { effects, commands_json: OnceLock::new(), paths_json: OnceLock::new() })
    }
}
