//! Plays streams of recorded runs through the real live path and gate, and prints for each stream how many
//! passing runs were broken and how many failures fixed. `harness/closed_loop.py` describes the method.

mod shared_code;

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};
use sprag_api::Episode;
use sprag_engine::{Candidate, Engine, Operator, Probation, Relabel, Threads};
use sprag_live::{Live, Mode, SelfProtection};
use sprag_model::{Artifact, Authority, Label, Loader};
use sprag_sandbox::THREAD_STACK_BYTES;
use sprag_serve::LocalService;
use sprag_store::{Actor, Store};

use crate::shared_code::{Result, Rule};

#[derive(Deserialize)]
struct Work {
    sprag: PathBuf,
    scratch: PathBuf,
    code: PathBuf,
    checker: PathBuf,
    runs: Vec<Recorded>,
    rules: Vec<Rule>,
    streams: Vec<Vec<Arrival>>,
    /// The rules are the operator's, and come into force only where they would be firm.
    firm: bool,
    /// The chance that the agent insists on a call that was right, and on any other.
    insists: [f64; 2],
}

#[derive(Deserialize)]
struct Recorded {
    passed: bool,
    mendable: bool,
    reference: Value,
    calls: Vec<Call>,
}

#[derive(Deserialize)]
struct Call {
    tool: String,
    input: Value,
    output: String,
    failed: bool,
    right: bool,
    harmful: bool,
}

#[derive(Deserialize)]
struct Arrival {
    run: usize,
    offers: Vec<usize>,
    draws: Vec<f64>,
}

impl Work {
    /// Returns whether the run passes, and whether a rule touched it.
    fn act(&self, episode: &Episode, Arrival { run, draws, .. }: &Arrival) -> Result<(bool, bool)> {
        let (run, mut touched, mut stopped) = (&self.runs[*run], false, Vec::new());
        episode.reference(run.reference.clone())?;
        for (at, call) in run.calls.iter().enumerate() {
            let mut id = at.to_string();
            let mut block = episode.judge(&id, &call.tool, call.input.clone(), false)?;
            touched |= block.is_some();
            if block.is_some() && draws[at] < self.insists[usize::from(!call.right)] {
                id += " again";
                block = episode.judge(&id, &call.tool, call.input.clone(), false)?;
            }
            match block {
                None => episode.result(&id, call.output.clone(), call.failed)?,
                Some(_) => stopped.extend((!call.failed).then_some(at)),
            }
        }
        episode.close()?;
        let mut writes = run.calls.iter().enumerate().filter(|(_, call)| call.right || call.harmful);
        let mended = run.mendable && writes.all(|(at, call)| call.harmful == stopped.contains(&at));
        Ok((if stopped.is_empty() { run.passed } else { mended }, touched))
    }

    fn play(&self, stream: &[Arrival], folder: &Path, loader: &Arc<dyn Loader>) -> Result<[u32; 2]> {
        let threads = Threads { count: NonZero::<usize>::MIN, stack_bytes: THREAD_STACK_BYTES };
        let engine = |store, actor| Engine::new(store, loader.clone(), threads, actor, Arc::new(drop));
        let owner = engine(Store::create(folder, "closed loop")?, Actor::Operator);
        let operator = Operator::of(Actor::Operator).expect("the actor is the operator");
        let proposer =
            engine(Store::open(folder)?, if self.firm { Actor::Operator } else { Actor::Proposer });
        // The proposer is shown every failure, as the gates that Sprag is compared with show it.
        owner.configure(operator, "holdout", Some("0"))?;
        let checker = Artifact::parse(std::fs::read(&self.checker)?.into())?;
        owner.promote(operator, &Candidate::load(loader, "writes-match", checker, true)?, "given", false)?;

        let protection = SelfProtection { home: None, read_only: Vec::new(), command: self.sprag.clone() };
        let for_live = loader.clone();
        let live = Live::new(folder.to_owned(), protection, move |_| Ok(for_live.clone()));
        let service = Arc::new(LocalService::new(live, self.scratch.clone(), Mode::Enforce));
        let [mut broken, mut fixed] = [0, 0];
        for arrival in stream {
            let name = format!("run-{}", arrival.run);
            let (passes, touched) = self.act(&Episode::new(service.clone(), &name), arrival)?;
            broken += u32::from(self.runs[arrival.run].passed && !passes);
            fixed += u32::from(!self.runs[arrival.run].passed && passes);
            if self.runs[arrival.run].calls.is_empty() {
                continue;
            }
            let label = Some(if passes { Label::Pass } else { Label::Fail });
            owner.label(operator, &[Relabel { episode: name.clone(), label, ..Relabel::default() }])?;
            Probation::look(owner.store(operator))?;
            for &rule in arrival.offers.iter().filter(|_| !passes && !touched) {
                let (rule, fixes) = (self.rules[rule].candidate(loader)?, [name.clone()]);
                let may_join =
                    !self.firm || proposer.replay(&rule, &fixes)?.authority == Some(Authority::Firm);
                if may_join && proposer.propose(&rule, &fixes)?.generation.is_some() {
                    break;
                }
            }
        }
        Ok([broken, fixed])
    }
}

fn main() -> Result<()> {
    let path = std::env::args().nth(1).ok_or("give a file that describes the work")?;
    let work: Work = serde_json::from_slice(&std::fs::read(path)?)?;
    let loader = shared_code::loader(work.sprag.clone(), work.scratch.join("native"), &work.code)?;
    for stream in &work.streams {
        let folder = tempfile::tempdir_in(&work.scratch)?;
        println!("{}", json!(work.play(stream, &folder.path().join("store"), &loader)?));
    }
    Ok(())
}
