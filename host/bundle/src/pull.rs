//! Puts a bundle in force. All is fetched, checked and loaded first; then one transaction switches.

use std::collections::BTreeMap;

use serde::Serialize;
use sprag_engine::{Candidate, Engine, Operator, envelope_in};
use sprag_model::{Artifact, Bytes, Digest, HostError, Module};
use sprag_python::Interpreter;
use sprag_store::shipping::{self, Pulled};
use sprag_store::{ActiveSet, Actor, Change, Store};

use crate::manifest::{Descriptor, PYTHON};
use crate::succession::Followed;
use crate::{Error, Moved, Record, Result, Trusted};

/// What the worker's operator has agreed to.
#[derive(Clone, Copy, Debug, Default)]
pub struct Consent<'a> {
    /// The project to follow, whichever the store followed before.
    pub project: Option<&'a str>,
    /// The token that [`Error::Wider`] gave. It stands for one envelope, so a standing order accepts no other.
    pub envelope: Option<&'a str>,
}

#[derive(Debug, Serialize)]
pub struct Outcome {
    pub project: String,
    pub digest: Digest,
    /// The trusted key that signed it.
    pub key: String,
    /// Its number at the source.
    pub source_generation: u64,
    /// The generation now in force here.
    pub generation: u64,
    /// False if it was in force already.
    pub switched: bool,
    pub added: Vec<String>,
    pub changed: Vec<String>,
    pub removed: Vec<String>,
    pub moved: Moved,
}

/// Takes each part from the store if it is there, and else from the bundle.
struct Gatherer<'a> {
    store: &'a Store,
    bundle: Trusted,
    fetched: Vec<Bytes>,
    moved: Moved,
}

pub fn pull(
    engine: &Engine,
    operator: Operator,
    interpreter: &Interpreter,
    bundle: Trusted,
    consent: Consent,
) -> Result<Outcome> {
    let (store, record) = (engine.store(operator), bundle.record.clone());
    let mut gatherer = Gatherer { store, bundle, fetched: Vec::new(), moved: Moved::default() };
    gatherer.moved.add(&gatherer.bundle.signed);
    store.snapshot(|| is_new(store, &record, consent))?;

    let (mut attestations, mut artifacts, mut mends) = (BTreeMap::new(), Vec::new(), false);
    let mut beneath = Vec::new();
    for module in &record.set.modules {
        let part = gatherer.bundle.attestation_of(module)?;
        let attestation = gatherer.get(&part)?;
        gatherer.bundle.check_attestation(module, &attestation)?;
        attestations.insert(module.name.clone(), part.digest);
        let known = gatherer.fetched.len();
        artifacts.push(gatherer.named(&module.name, module.digest)?);
        for version in module.versions().skip(1) {
            beneath.push((version, gatherer.named(&module.name, version.digest)?));
        }
        mends |= gatherer.fetched.len() > known;
    }
    gatherer.provide(interpreter)?;
    beneath.into_iter().try_for_each(|(version, bytes)| load(engine, version, bytes).map(drop))?;
    // Those that are unchanged cost little, and a cache that was emptied is filled again.
    let modules = record.set.modules.iter().zip(artifacts);
    let loaded: Vec<_> = modules
        .map(|(module, bytes)| Ok((module.clone(), load(engine, module, bytes)?)))
        .collect::<Result<_>>()?;
    let envelope = loaded.iter().find(|(module, _)| module.is_envelope()).map(|(_, artifact)| artifact);

    let Gatherer { bundle, fetched, moved, .. } = gatherer;
    let mut writing = store.write()?;
    // The store may have moved on meanwhile.
    let (switched, before) = (is_new(&writing, &record, consent)?, writing.active()?);
    let widened = widens(&writing, &before.set, envelope, consent)?;
    let (Record { project, generation: source_generation, set, .. }, key) = (record, bundle.key.to_string());
    let mut generation = before.number;
    if switched {
        generation = writing.activate_signed(set.clone(), Some(before.number), source_generation)?.number;
        for (module, artifact) in
            loaded.iter().filter(|(module, _)| before.set.get(&module.name) != Some(module))
        {
            writing.keep_proposal(module, artifact, [])?;
        }
    }
    if switched || mends {
        fetched.iter().try_for_each(|content| writing.put_pinned(content).map(drop))?;
        let (project, key, record) = (project.clone(), key.clone(), writing.put_pinned(&bundle.signed)?);
        let pulled =
            Pulled { project, source_generation, bundle: bundle.digest, record, key, attestations, widened };
        writing.commit(Actor::Operator, Change::Shipping(shipping::Change::Pull(pulled.into())))?;
    }
    Ok(Outcome {
        project,
        digest: bundle.digest,
        key,
        source_generation,
        generation,
        switched,
        added: names(&set, |module| before.set.get(&module.name).is_none()),
        changed: names(&set, |module| before.set.get(&module.name).is_some_and(|old| old != module)),
        removed: names(&before.set, |module| set.get(&module.name).is_none()),
        moved,
    })
}

/// An error if the store may not take the generation, and false if it is in force already.
fn is_new(store: &Store, record: &Record, consent: Consent) -> Result<bool> {
    Ok(Followed::of(store, record)?.is_advanced_by(record, consent.project)?
        || store.active()?.set != record.set)
}

/// Whether going to the envelope `new` needs the operator. It is an error unless they have agreed.
fn widens(store: &Store, active: &ActiveSet, new: Option<&Artifact>, consent: Consent) -> Result<bool> {
    let is_replaced = |old: &&Module| Some(old.digest) != new.map(Artifact::digest);
    let Some(old) = active.get(Module::ENVELOPE).filter(is_replaced) else { return Ok(false) };
    let parse = |artifact: &Artifact| envelope_in(artifact).map_err(HostError::other);
    let (token, change) = match new {
        None => ("none".to_owned(), "It has no envelope.".to_owned()),
        Some(new) => match sprag_kernel::diff(&parse(&store.artifact(old.digest)?)?, &parse(new)?) {
            diff if diff.needs_operator() => (new.digest().short(), diff.to_string().trim_end().to_owned()),
            _ => return Ok(false),
        },
    };
    if consent.envelope == Some(&token) { Ok(true) } else { Err(Error::Wider { token, change }) }
}

/// Compiles the module for this machine, and has it say what it is.
fn load(engine: &Engine, module: &Module, bytes: Bytes) -> Result<Artifact> {
    let name = &module.name;
    let refused = |cause: sprag_model::ArtifactError| sprag_engine::Error::Refused {
        name: name.clone(),
        cause: cause.to_string(),
    };
    let loaded =
        Candidate::load(engine.loader(), name, Artifact::parse(bytes).map_err(refused)?, false)?.working()?;
    if (loaded.module.runtime, &loaded.module.manifest) == (module.runtime, &module.manifest) {
        Ok(loaded.artifact)
    } else {
        Err(Error::Misdescribed(name.clone()))
    }
}

fn names(set: &ActiveSet, is_wanted: impl Fn(&Module) -> bool) -> Vec<String> {
    set.modules.iter().filter(|module| is_wanted(module)).map(|module| module.name.clone()).collect()
}

impl Gatherer<'_> {
    fn get(&mut self, part: &Descriptor) -> Result<Bytes> {
        if let Some(content) = self.store.pinned(part.digest)? {
            return Ok(content);
        }
        let content = self.bundle.fetch(part)?;
        self.moved.add(&content);
        Ok(self.fetched.push_mut(content).clone())
    }

    fn named(&mut self, what: &str, digest: Digest) -> Result<Bytes> {
        self.get(&self.bundle.part(what, |part| part.digest == digest)?)
    }

    /// The interpreter goes to the cache, as a local build of it would.
    fn provide(&mut self, interpreter: &Interpreter) -> Result<()> {
        match self.bundle.record.python.filter(|_| !interpreter.is_built()) {
            Some(shipped) if shipped == Interpreter::digest() => {
                let part = self.bundle.part("python.zip", |part| part.media_type == PYTHON)?;
                let archive = self.bundle.fetch(&part)?;
                self.moved.add(&archive);
                interpreter.install(&archive)?;
            }
            Some(_) => tracing::warn!(
                "the bundle's Python interpreter fits only the build of Sprag {} that made it; install that one here to do without Python",
                self.bundle.record.sprag
            ),
            None => {}
        }
        Ok(())
    }
}
