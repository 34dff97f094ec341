//! Makes the bundle of the generation in force. The same store and keys give the same bytes.

use std::collections::BTreeMap;

use serde_json::json;
use sprag_model::{Bytes, Digest, Module, Runtime};
use sprag_python::Interpreter;
use sprag_store::{Change, Generation, Logged, Store};

use crate::manifest::{ATTESTATION, Descriptor, MODULE, Manifest, PYTHON};
use crate::record::{ABOUT, ADMISSION, attestation_title};
use crate::statement::{Statement, Subject};
use crate::{Bundle, Error, Head, PrivateKey, Record, Result, json};

#[derive(Default)]
struct Parts {
    listed: Vec<Descriptor>,
    blobs: BTreeMap<Digest, Bytes>,
}

impl Parts {
    fn add(&mut self, media_type: &str, title: &str, content: Bytes) {
        let part = Descriptor::of(media_type, &content).titled(title);
        self.blobs.insert(part.digest, content);
        self.listed.push(part);
    }
}

/// `number` replaces the store's own number for the generation.
pub fn export(
    store: &Store,
    interpreter: &Interpreter,
    keys: &[PrivateKey],
    number: Option<u64>,
) -> Result<(Bundle, Record)> {
    let (project, head, Generation { number: own, set, .. }, history) = store.snapshot(|| {
        Ok::<_, Error>((store.project()?, Head::of(store)?, store.active()?, store.activations()?))
    })?;
    let mut parts = Parts::default();
    for module in &set.modules {
        parts.add(MODULE, &format!("{}.wasm", module.name), store.blob(module.digest)?);
        for beneath in module.versions().skip(1) {
            let title = format!("{}@{}.wasm", module.name, beneath.digest.short());
            parts.add(MODULE, &title, store.blob(beneath.digest)?);
        }
        parts.add(ATTESTATION, &attestation_title(module), attest(store, &history, module)?.sign(keys));
    }
    let versions = || set.modules.iter().flat_map(Module::versions);
    let python = versions().any(|module| module.runtime == Runtime::Python).then(Interpreter::digest);
    if python.is_some() {
        parts.add(PYTHON, "python.zip", interpreter.archive()?);
    }

    let Parts { listed, mut blobs } = parts;
    // A statement needs a subject even where the set is empty.
    let subject = [Subject::new("log", head.hash)].into_iter();
    let subject =
        subject.chain(set.modules.iter().map(|module| Subject::new(&module.name, module.digest))).collect();
    let (generation, sprag) = (number.unwrap_or(own), env!("CARGO_PKG_VERSION").to_owned());
    let record = Record { project, generation, sprag, head, set, python, parts: listed };
    let signed = Statement::in_format(record.format(), ABOUT, subject, json!(record)).sign(keys);
    let (manifest, config) = Manifest::of(&signed, head.time, &record.parts);
    blobs.extend([signed, config].map(|content| (Digest::of(&content), content)));
    let manifest = json(&manifest);
    // What no worker would take is refused here.
    Manifest::parse(&manifest)?;
    Ok((Bundle { manifest, blobs }, record))
}

/// Says why `module` is in force. It draws on the log alone, which quotes no episode.
fn attest(store: &Store, history: &[(Logged, Generation)], module: &Module) -> Result<Statement> {
    let holds =
        |made: &Generation| made.set.get(&module.name).is_some_and(|held| held.digest == module.digest);
    // The entry since which it has been in force without a break.
    let since = history.iter().rev().take_while(|(_, made)| holds(made)).last().map(|(logged, _)| logged);
    for (logged, _) in history.iter().rev().filter(|(_, made)| holds(made)) {
        if let Some(pulled) = logged.entry.pulled()
            && let Some(&attestation) = pulled.attestations.get(&module.name)
        {
            return Ok(Statement::open(&store.blob(attestation)?)?.0);
        }
        if let Some(weighed) = logged.entry.weighed().filter(|weighed| weighed.module.name == module.name) {
            let later = since.filter(|since| since.entry.seq > logged.entry.seq);
            let overrides =
                [logged].into_iter().chain(later).filter_map(|logged| match &logged.entry.change {
                    Change::Promote { reason, .. } => {
                        Some(json!({ "action": "promote", "reason": reason, "entry": Head::from(logged) }))
                    }
                    Change::Rollback { to } => {
                        Some(json!({ "action": "rollback", "to": to, "entry": Head::from(logged) }))
                    }
                    _ => None,
                });
            let mut predicate = json!(weighed);
            predicate["project"] = store.project()?.into();
            predicate["entry"] = json!(Head::from(logged));
            predicate["actor"] = json!(logged.entry.actor);
            predicate["overrides"] = overrides.collect();
            return Ok(Statement::new(ADMISSION, vec![Subject::new(&module.name, module.digest)], predicate));
        }
    }
    Err(Error::Unattested(module.name.clone()))
}
