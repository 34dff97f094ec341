//! One guest runs on our filesystem and on wasmtime-wasi's, over a real folder. They must agree.
//!
//! Not compared: times, inode numbers, listing order and the making of links, which differ on
//! purpose. Nor are two things in which we follow Linux: a trailing slash where a link is not
//! followed, and the error for using a file in a way that it was not opened for.

use std::os::unix::fs::symlink;
use std::path::Path;

use serde_json::json;
use sprag_model::{Blocked, View};
use wasmtime::component::{Component, Linker, ResourceTable, Val};
use wasmtime::{Config, Engine, OptLevel, Store};
use wasmtime_wasi::p2::pipe::MemoryOutputPipe;
use wasmtime_wasi::{FsPerms, WasiCtx, WasiCtxView, WasiView};

use super::rig::*;
use crate::support::recording;

struct Stock(WasiCtx, ResourceTable);

impl WasiView for Stock {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.0, table: &mut self.1 }
    }
}

fn stock_logs(linker: &Linker<Stock>, component: &Component, folder: &Path) -> wasmtime::Result<String> {
    let (logs, mut wasi) = (MemoryOutputPipe::new(1 << 20), WasiCtx::builder());
    wasi.allow_blocking_current_thread(true).stdout(logs.clone()).preopened_dir(
        folder,
        "/workspace",
        FsPerms::ReadWrite,
    )?;
    let mut store = Store::new(linker.engine(), Stock(wasi.build(), ResourceTable::new()));
    let check = linker.instantiate(&mut store, component)?.get_func(&mut store, "check").unwrap();
    check.call(&mut store, &[Val::U32(0)], &mut [Val::Bool(false)])?;
    Ok(String::from_utf8(logs.contents().into())?)
}

#[test]
fn random_file_operations_end_as_they_do_on_a_real_folder() -> wasmtime::Result<()> {
    let wasm = build("shuffle");
    let ours = load(&SANDBOX, &wasm)?;
    let engine = Engine::new(Config::new().cranelift_opt_level(OptLevel::None))?;
    let (component, mut linker) = (Component::new(&engine, &wasm)?, Linker::new(&engine));
    wasmtime_wasi::p2::add_to_linker_sync(&mut linker)?;

    let mut succeeded = 0;
    for seed in 0..100 {
        let folder =
            folder_of(&[("seed", &seed.to_string()), ("a", "first"), ("d/b", "second"), ("d/d/c", "")]);
        for (link, target) in
            [("to-a", "a"), ("to-d", "d/"), ("d/to-a", "../a"), ("dangling", "e"), ("circle", "circle")]
        {
            symlink(target, folder.path().join(link))?;
        }
        let view = View::of_episode(recording(json!({"events": []})), &Blocked::new());
        let ran = ours.check(view, Some(snapshot(folder.path())))?;
        let expected = stock_logs(&linker, &component, folder.path())?;
        for (step, (ours, expected)) in ran.logs.lines().zip(expected.lines()).enumerate() {
            assert_eq!(ours, expected, "seed {seed}, step {step}");
        }
        assert_eq!(ran.logs, expected, "{:?}", ran.answer);
        succeeded += expected.matches(": Ok(").count();
    }
    assert!(succeeded > 5_000, "only {succeeded} operations succeeded, which compares little");
    Ok(())
}
