//! Processes and connections that speak one JSON value a line.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use crate::support::{Project, repository};

pub const CAREFUL: &str = "tests/serve/modules/careful.rs";

/// How many calls a test of endurance makes: `SOAK_CALLS`, or else the `usual` few.
pub fn soak_calls(usual: usize) -> usize {
    std::env::var("SOAK_CALLS").map_or(usual, |calls| calls.parse().unwrap())
}

/// A project in which the rule `careful` is active.
pub fn careful() -> Project {
    let project = Project::new();
    promote(&project, CAREFUL);
    project
}

pub fn promote(project: &Project, module: &str) {
    project.run(&["promote", &repository(module), "--reason", "for the test"]).exits(0);
}

/// The recorded events of one type.
pub fn events(project: &Project, episode: &str, kind: &str) -> Vec<Value> {
    let shown = project.json(&["show", episode], 0);
    shown["events"].as_array().unwrap().iter().filter(|event| event["type"] == kind).cloned().collect()
}

pub struct Lines {
    input: BufReader<Box<dyn Read + Send>>,
    output: Box<dyn Write + Send>,
}

impl Lines {
    pub fn send(&mut self, line: impl std::fmt::Display) -> &mut Self {
        self.output.write_all(format!("{line}\n").as_bytes()).unwrap();
        self
    }

    pub fn raw(&mut self) -> String {
        let mut line = String::new();
        self.input.read_line(&mut line).unwrap();
        line
    }

    #[track_caller]
    pub fn read(&mut self) -> Value {
        serde_json::from_str(&self.raw()).unwrap()
    }

    #[track_caller]
    pub fn ask(&mut self, line: impl std::fmt::Display) -> Value {
        self.send(line).read()
    }
}

/// It is killed when dropped.
pub struct Process(pub Child);

impl Process {
    pub fn start(command: &mut Command) -> (Self, Lines) {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (input, output) = (child.stdout.take().unwrap(), child.stdin.take().unwrap());
        (Self(child), Lines { input: BufReader::new(Box::new(input)), output: Box::new(output) })
    }

    pub fn terminate(&self) {
        assert!(
            Command::new("sh").args(["-c", &format!("kill {}", self.0.id())]).status().unwrap().success()
        );
    }

    pub fn status(&mut self) -> Option<i32> {
        self.0.wait().unwrap().code()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

pub struct Served {
    pub process: Process,
    pub socket: PathBuf,
}

impl Served {
    pub fn start(project: &Project) -> Self {
        Self::of(project, &mut project.command(&[]))
    }

    pub fn of(project: &Project, sprag: &mut Command) -> Self {
        let socket = project.home().join("socket");
        // The log of blocks would bury the output of the tests.
        sprag.env("SPRAG_LOG", "warn");
        let (process, mut lines) = Process::start(sprag.args(["serve", "--json", "--socket"]).arg(&socket));
        assert_eq!(lines.read(), json!({ "socket": socket }));
        Self { process, socket }
    }

    pub fn ungreeted(&self) -> Lines {
        let stream = UnixStream::connect(&self.socket).unwrap();
        Lines { input: BufReader::new(Box::new(stream.try_clone().unwrap())), output: Box::new(stream) }
    }

    pub fn connect(&self) -> Lines {
        let mut lines = self.ungreeted();
        assert_eq!(lines.ask(json!({"op": "hello", "version": 1}))["ok"]["version"], 1);
        lines
    }
}

pub fn tool_call(id: impl Into<Value>, name: &str, arguments: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id.into(), "method": "tools/call", "params": {"name": name, "arguments": arguments}})
}

/// The text of a tool's result, as an error if it failed.
#[track_caller]
pub fn outcome(response: &Value) -> Result<&str, &str> {
    let text = response["result"]["content"][0]["text"].as_str().unwrap_or_else(|| panic!("{response}"));
    if response["result"]["isError"] == true { Err(text) } else { Ok(text) }
}
