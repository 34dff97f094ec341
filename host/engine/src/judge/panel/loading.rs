//! Loads a member of the panel when it is first needed, and runs its guest.

use std::sync::Arc;

use sprag_model::{Artifact, HostError, LoadError, Ran, View, Workspace};

use super::answer::Answer;
use super::clues::Clues;
use super::{Judge, Member, Panel};
use crate::envelope_in;

impl Panel {
    /// A host error is no answer, so the guest gets one more try before the whole work fails.
    pub(super) fn start<T: Answer>(
        &self,
        member: &Member,
        view: View,
        files: Option<Arc<dyn Workspace>>,
    ) -> Result<Ran<T>, HostError> {
        let Judge::Guest(guest) = self.loaded(member)? else {
            return Err(HostError::new("the envelope is no guest"));
        };
        T::of(&**guest, view.clone(), files.clone())
            .or_else(|_| T::of(&**guest, view, files))
            .map_err(|cause| HostError::caused(format!("cannot run `{}`", member.module.name), cause))
    }

    pub(super) fn clues<'m>(&self, member: &'m Member) -> Result<&'m Clues, HostError> {
        if let Some(clues) = member.clues.get() {
            return Ok(clues);
        }
        let stored = || Artifact::parse(self.blobs.get(member.module.digest)?).map_err(HostError::other);
        let found = match member.source.get() {
            Some(source) => Clues::of(source),
            None => Clues::of(stored()?.package()),
        };
        Ok(member.clues.get_or_init(|| found))
    }

    pub(super) fn loaded<'m>(
        &self,
        Member { module, judge, .. }: &'m Member,
    ) -> Result<&'m Judge, HostError> {
        let load = || -> Result<_, LoadError> {
            if !module.is_envelope() {
                return Ok(Judge::Guest(self.loader.load(
                    module.digest,
                    module.runtime,
                    self.blobs.clone(),
                )?));
            }
            let artifact = Artifact::parse(self.blobs.get(module.digest)?).map_err(HostError::other)?;
            Ok(Judge::Envelope(Arc::new(envelope_in(&artifact).map_err(LoadError::Refused)?)))
        };
        let explained = || {
            load().map_err(|cause| match cause {
                LoadError::Host(cause) => HostError::caused(format!("cannot load `{}`", module.name), cause),
                LoadError::Refused(why) => HostError::new(format!("cannot load `{}`: {why}", module.name)),
            })
        };
        judge.get_or_init(explained).as_ref().map_err(HostError::clone)
    }
}
