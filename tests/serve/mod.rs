//! `serve`, `run`, the MCP commands and the clients.

mod envelope;
mod files;
pub mod http;
mod peers;
mod proxy;
mod remote;
pub mod rig;
#[cfg(target_os = "linux")]
mod run;
mod server;
mod soak;

#[test]
#[cfg(target_os = "macos")]
fn an_agent_that_cannot_be_confined_is_not_started() {
    let project = crate::support::Project::new();
    project.run(&["run", "--", "touch", "ran"]).exits(1).says("cannot confine an agent on macOS");
    assert!(!project.path("ran").exists());
}
