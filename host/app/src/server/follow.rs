//! A server that keeps its active set at that of a signed bundle. A pull changes all or nothing, so the last
//! good bundle stays in force while the registry is down or offers a bad one.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result};
use serde_json::json;
use sprag_bundle::registry::Access;
use sprag_bundle::{Consent, Outcome, Trusted};
use sprag_model::Digest;
use sprag_model::text::inert;
use sprag_sandbox::THREAD_STACK_BYTES;
use sprag_serve::Monitor;
use sprag_store::{Roster, Store};

use super::listen::Served;
use crate::ship::{interpreter, origin};
use crate::{explain, keys};

pub struct Follow {
    /// A bundle's file, or its place in a registry.
    pub source: String,
    /// Files of public keys. They are read for each pull, so keys can change without a restart.
    pub trust: Vec<PathBuf>,
    /// The project to follow, whichever the store followed before.
    pub project: Option<String>,
    pub access: Access,
    pub every: Duration,
}

struct Follower {
    follow: Follow,
    served: Served,
    monitor: Arc<Monitor>,
    /// The last bundle that was pulled, and the generation that it is here.
    pulled: Option<(Digest, u64)>,
    /// Why the last pull failed. The same cause is not logged again.
    failure: Option<String>,
}

impl Follow {
    /// Pulls once, and from then on in the background. A store that is not there is made.
    pub(super) fn start(self, served: Served, monitor: Arc<Monitor>) -> Result<()> {
        if !Store::exists(&served.store) {
            Store::create(&served.store, &Store::new_project()?)?;
        }
        let activations = Store::open(&served.store)?.activations()?;
        let has_pulled = activations.iter().any(|(logged, _)| logged.entry.pulled().is_some());
        let mut follower = Follower { follow: self, served, monitor, pulled: None, failure: None };
        let mut first = follower.pull();
        // With no bundle to fall back on, the server would let through what the bundle is there to stop.
        if !has_pulled {
            let source = &follower.follow.source;
            first = Ok(first.with_context(|| {
                format!("cannot pull `{source}`, and this store has no earlier bundle to serve")
            })?);
        }
        follower.report(first);
        std::thread::Builder::new().name("follow".into()).stack_size(THREAD_STACK_BYTES).spawn(
            move || {
                loop {
                    std::thread::sleep(follower.follow.every);
                    let outcome = follower.pull();
                    follower.report(outcome);
                }
            },
        )?;
        Ok(())
    }
}

impl Follower {
    /// None if the bundle is in force already.
    fn pull(&mut self) -> Result<Option<Outcome>> {
        let Follow { source, trust, project, access, .. } = &self.follow;
        let bundle = Trusted::open(origin(source, access)?, &keys::trusted(trust)?)?;
        if self.pulled == Some((bundle.digest, Roster::read(&self.served.store)?.active.number)) {
            return Ok(None);
        }
        let (app, consent) = (self.served.open()?, Consent { project: project.as_deref(), envelope: None });
        let outcome =
            sprag_bundle::pull(&app.engine, self.served.operator, &interpreter()?, bundle, consent)?;
        app.keep_runtime();
        // Otherwise a rule could be admitted or withdrawn here, only for the next pull to undo that.
        if !app.engine.settings()?.shipping.signed_only {
            app.engine.configure(self.served.operator, "signed_only", Some("true"))?;
        }
        self.pulled = Some((outcome.digest, outcome.generation));
        Ok(outcome.switched.then_some(outcome))
    }

    fn report(&mut self, outcome: Result<Option<Outcome>>) {
        let earlier = std::mem::replace(&mut self.failure, outcome.as_ref().err().map(explain));
        if let Some(cause) = self.failure.as_deref().filter(|_| self.failure != earlier) {
            self.monitor.log(json!({ "event": "pull_failed", "error": inert(cause) }));
        }
        self.monitor.pulled(match outcome {
            Ok(Some(Outcome { digest, source_generation, generation, .. })) => {
                self.monitor.log(json!({
                    "event": "pull", "digest": digest, "source_generation": source_generation, "generation": generation,
                }));
                "switched"
            }
            Ok(None) => "unchanged",
            Err(_) => "failed",
        });
    }
}
