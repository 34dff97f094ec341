//! A module that is loaded and has said what it is, but has no authority.

use std::sync::Arc;

use sprag_gate::{Author, Decision};
use sprag_model::{
    Artifact, Blobs, Bytes, Digest, Fault, Guest, HostError, Kind, LoadError, Loader, Manifest, Module, Ran,
    Runtime, Score, Stop, Verdict, View, Workspace, check_name,
};
use sprag_store::Actor;

use crate::judge::panel::Judge;
use crate::{Engine, Error, Origin, Panel, Result, envelope_in};

pub struct Candidate {
    pub module: Module,
    pub artifact: Artifact,
    /// Whether Sprag built it from the source that it carries.
    pub built_here: bool,
    /// Why it could not say what it is. Its kind is then a guess, and every judgement faults.
    pub fault: Option<Fault>,
    pub origin: Origin,
    /// Whose edit it is, where that is not the engine's actor.
    pub author: Option<Author>,
    /// None for text.
    pub(crate) judge: Option<Judge>,
    loader: Arc<dyn Loader>,
}

impl Candidate {
    pub fn load(loader: &Arc<dyn Loader>, name: &str, artifact: Artifact, built_here: bool) -> Result<Self> {
        check_name(name)?;
        let (digest, runtime) = (artifact.digest(), artifact.package().runtime);
        let module = Module::new(name, digest, runtime, Manifest::of(Kind::Text));
        let (fault, origin, author, judge) = Default::default();
        let mut candidate =
            Self { module, artifact, built_here, fault, origin, author, judge, loader: loader.clone() };
        let refused = |cause| Error::Refused { name: name.to_owned(), cause };
        if candidate.module.is_envelope() {
            let envelope = envelope_in(&candidate.artifact).map_err(refused)?;
            if !envelope.check().passed {
                return Err(refused("its laws are not proved; `sprag envelope check` says why".into()));
            }
            (candidate.module.manifest.kind, candidate.judge) =
                (Kind::Rule, Some(Judge::Envelope(Arc::new(envelope))));
        }
        if runtime == Runtime::Text {
            return Ok(candidate);
        }
        let guest = loader.load(digest, runtime, candidate.blobs()).map_err(|error| match error {
            LoadError::Refused(cause) => refused(cause),
            LoadError::Host(error) => error.into(),
        })?;
        match guest.describe()?.answer {
            Ok(manifest) => {
                (candidate.module.manifest, candidate.judge) = (manifest, Some(Judge::Guest(guest)))
            }
            Err(Stop::Fault(fault)) => {
                let source = String::from_utf8_lossy(candidate.artifact.package().entry_source());
                let is_rule =
                    source.is_empty() || ["@rule", "#[rule"].iter().any(|sign| source.contains(sign));
                candidate.module.manifest = Manifest::of(if is_rule { Kind::Rule } else { Kind::Checker });
                candidate.judge = Some(Judge::Guest(Arc::new(Broken(fault.clone()))));
                candidate.fault = Some(fault);
            }
            Err(stop) => return Err(refused(stop.to_string())),
        }
        Ok(candidate)
    }

    /// An error if it faults as it starts.
    pub fn working(self) -> Result<Self> {
        match self.fault {
            Some(fault) => Err(Error::Broken { name: self.module.name, fault }),
            None => Ok(self),
        }
    }

    /// `panel` with this module in it.
    pub fn joining(&self, panel: &Panel) -> Panel {
        let Some(judge) = self.judge.clone() else { return panel.clone() };
        panel.with(&self.module, judge).with_source(&self.module, self.artifact.package())
    }

    pub fn alone(&self) -> Panel {
        self.joining(&Panel::new(&[], self.loader.clone(), self.blobs()))
    }

    fn blobs(&self) -> Arc<dyn Blobs> {
        Arc::new(OneBlob(self.module.digest, self.artifact.bytes().clone()))
    }
}

impl Engine {
    /// The version of `name` whose digest starts with `version`. Whoever proposes can try sources until a
    /// digest starts alike, so it takes all the digits that are shown, and the first version that has them.
    fn find_version(&self, name: &str, version: &str) -> Result<(u64, Module)> {
        let start = version.trim_start_matches("sha256:").to_ascii_lowercase();
        let fits = |digest: Digest| start.len() >= digest.short().len() && digest.hex().starts_with(&start);
        let found = self.store.proposals(name)?.into_iter().find(|(_, module)| fits(module.digest));
        found.ok_or_else(|| Error::NoSuchVersion { name: name.to_owned(), version: version.to_owned() })
    }

    pub fn proposed_digest(&self, name: &str, version: &str) -> Result<Digest> {
        Ok(self.find_version(name, version)?.1.digest)
    }

    pub fn proposed_version(&self, name: &str, version: &str) -> Result<Candidate> {
        let (seq, module) = self.find_version(name, version)?;
        let built_here = self.store.entry(seq)?.entry.weighed().is_some_and(|weighed| weighed.built_here);
        Candidate::load(&self.loader, name, self.store.artifact(module.digest)?, built_here)
    }

    /// An error if the proposer's last version of `name` follows another that still waits for the operator,
    /// who may have read that one.
    pub fn check_unambiguous(&self, name: &str) -> Result<()> {
        let mut last = None;
        for (seq, module) in self.store.proposals(name)?.into_iter().rev() {
            let entry = self.store.entry(seq)?.entry;
            let (digest, actor) = *last.get_or_insert((module.digest, entry.actor));
            if actor == Actor::Operator || entry.generation.is_some() {
                break;
            }
            if module.digest != digest && entry.weighed().is_some_and(|it| it.decision != Decision::Rejected)
            {
                let (name, earlier, last) = (name.to_owned(), module.digest.short(), digest.short());
                return Err(Error::TwoVersions { name, earlier, last });
            }
        }
        Ok(())
    }
}

struct OneBlob(Digest, Bytes);

impl Blobs for OneBlob {
    fn get(&self, digest: Digest) -> Result<Bytes, HostError> {
        if digest == self.0 {
            Ok(self.1.clone())
        } else {
            Err(HostError::new(format!("blob {digest} is not the candidate")))
        }
    }
}

/// Repeats a fault that every instance would meet, without the wait.
struct Broken(Fault);

impl Broken {
    fn again<T>(&self) -> Result<Ran<T>, HostError> {
        Ok(Err(self.0.clone().into()).into())
    }
}

impl Guest for Broken {
    fn describe(&self) -> Result<Ran<Manifest>, HostError> {
        self.again()
    }

    fn judge(&self, _: View, _: Option<Arc<dyn Workspace>>) -> Result<Ran<Verdict>, HostError> {
        self.again()
    }

    fn check(&self, _: View, _: Option<Arc<dyn Workspace>>) -> Result<Ran<Score>, HostError> {
        self.again()
    }
}
