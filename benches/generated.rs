//! Puts many generated rules to the real gate in one process, and prints one JSON line for each.

mod shared_code;

use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::json;
use sprag_engine::{Engine, Operator, Threads};
use sprag_sandbox::THREAD_STACK_BYTES;
use sprag_store::{Actor, Store};

use crate::shared_code::{Result, Rule};

#[derive(Deserialize)]
struct Work {
    /// `replay`, `propose`, `promote` or `mend`.
    action: String,
    sprag: PathBuf,
    cache: PathBuf,
    store: PathBuf,
    code: PathBuf,
    rules: Vec<Rule>,
}

fn main() -> Result<()> {
    let path = std::env::args().nth(1).ok_or("give a file that describes the work")?;
    let Work { action, sprag, cache, store, code, rules } = serde_json::from_slice(&std::fs::read(path)?)?;
    let (loader, actor) = (shared_code::loader(sprag, cache, &code)?, Actor::Operator);
    let threads = Threads { count: NonZero::<usize>::MIN, stack_bytes: THREAD_STACK_BYTES };
    let engine = Engine::new(Store::open(&store)?, loader, threads, actor, Arc::new(drop));
    let operator = Operator::of(actor).expect("the actor is the operator");
    for rule in &rules {
        let candidate = rule.candidate(engine.loader())?;
        let report = match action.as_str() {
            "replay" => engine.replay(&candidate, &[])?,
            "propose" => engine.propose(&candidate, &[])?,
            _ => engine.promote(operator, &candidate, "it was admitted alone", false)?,
        };
        println!("{}", json!(report));
    }
    if action == "mend" {
        println!("{}", json!(engine.mend(operator)?));
    }
    Ok(())
}
