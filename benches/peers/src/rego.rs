//! Regorus, on its virtual machine.

use anyhow::Result;
use regorus::languages::rego::compiler::Compiler;
use regorus::rvm::vm::RegoVM;
use regorus::{Engine, Value};

const ENTRY: &str = "data.w.episode";

pub fn judge(policy: String) -> Result<impl FnMut(&Value) -> Result<Vec<usize>>> {
    let mut engine = Engine::new();
    engine.add_policy("w.rego".into(), policy)?;
    let compiled = engine.compile_with_entrypoint(&ENTRY.into())?;
    let mut machine = RegoVM::new();
    machine.load_program(Compiler::compile_from_policy(&compiled, &[ENTRY])?);
    Ok(move |events: &Value| {
        machine.set_input(events.clone());
        machine.execute()?.as_array()?.iter().map(|denial| Ok(denial[0].as_u64()? as usize)).collect()
    })
}
