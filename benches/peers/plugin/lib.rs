//! Workload W as an Extism plugin: one episode in, its denied calls out.

#[path = "../src/native.rs"]
mod native;

use extism_pdk::{FnResult, Json, plugin_fn};

#[plugin_fn]
pub fn denied(Json(events): Json<Vec<native::Event>>) -> FnResult<Json<Vec<usize>>> {
    Ok(Json(native::denied(&events)?))
}
