//! `sprag serve --http`.

mod endurance;
mod guards;
mod operating;
mod replicas;

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use super::rig::Process;
use crate::support::Project;

const AGENT: &str = "token-of-the-agent";
const OPERATOR: &str = "token-of-the-operator";

pub struct Web {
    pub process: Process,
    address: String,
    log: PathBuf,
}

impl Web {
    pub fn command(project: &Project, options: &[&str]) -> Command {
        let mut command = project.command(&["serve", "--json", "--http", "127.0.0.1:0"]);
        command.args(options).env("SPRAG_TOKEN", AGENT).env("SPRAG_OPERATOR_TOKEN", OPERATOR);
        command
    }

    pub fn start(project: &Project, options: &[&str]) -> Self {
        let log = project.home().join("server.log");
        let (process, mut lines) =
            Process::start(Self::command(project, options).stderr(File::create(&log).unwrap()));
        let said: Value = serde_json::from_str(&lines.raw())
            .unwrap_or_else(|_| panic!("{}", fs::read_to_string(&log).unwrap()));
        Self {
            process,
            address: said["url"].as_str().unwrap().strip_prefix("http://").unwrap().to_owned(),
            log,
        }
    }

    pub fn connect(&self) -> Connection {
        Connection::to(&self.address).unwrap()
    }

    /// The value of a request of the agent's that succeeds.
    #[track_caller]
    pub fn ask(&self, op: &str, body: &Value) -> Value {
        self.connect().post(AGENT, op, body).unwrap().value()
    }

    /// The value of the series that is written so, or 0.
    pub fn metric(&self, series: &str) -> u64 {
        let metrics = self.connect().exchange(&head("GET /metrics", AGENT, "")).unwrap().body;
        metrics.lines().find_map(|line| line.strip_prefix(series)?.trim().parse().ok()).unwrap_or(0)
    }

    /// Ends the server as an orchestrator would, and gives its log.
    pub fn stop(mut self) -> Vec<Value> {
        self.process.terminate();
        assert_eq!(self.process.status(), Some(0));
        let parse = |line| serde_json::from_str(line).unwrap_or_else(|_| panic!("not JSON: {line}"));
        fs::read_to_string(&self.log).unwrap().lines().map(parse).collect()
    }
}

/// `more` is whole header lines.
fn head(method_and_path: &str, token: &str, more: &str) -> String {
    format!("{method_and_path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\n{more}\r\n")
}

fn post(token: &str, op: &str, body: impl ToString) -> String {
    let body = body.to_string();
    head(&format!("POST /v1/{op}"), token, &format!("Content-Length: {}\r\n", body.len())) + &body
}

pub fn call(episode: &str, id: impl ToString, tool: &str, input: Value) -> Value {
    json!({"episode": episode, "id": id.to_string(), "tool": tool, "input": input})
}

pub struct Connection(BufReader<TcpStream>);

#[derive(Debug)]
struct Response {
    status: u16,
    /// In lower case.
    head: String,
    body: String,
}

impl Response {
    #[track_caller]
    fn value(&self) -> Value {
        assert_eq!(self.status, 200, "{}", self.body);
        serde_json::from_str::<Value>(&self.body).unwrap()["ok"].take()
    }
}

impl Connection {
    fn to(address: &str) -> io::Result<Self> {
        let stream = TcpStream::connect(address)?;
        stream.set_read_timeout(Some(std::time::Duration::from_secs(120)))?;
        Ok(Self(BufReader::new(stream)))
    }

    fn send(&mut self, bytes: &str) -> io::Result<()> {
        self.0.get_mut().write_all(bytes.as_bytes())
    }

    fn receive(&mut self) -> io::Result<Response> {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            if self.0.read_line(&mut head)? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
        let head = head.to_lowercase();
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        let mut body = vec![0; length.unwrap_or(0)];
        self.0.read_exact(&mut body)?;
        Ok(Response { status: head[9..12].parse().unwrap(), head, body: String::from_utf8(body).unwrap() })
    }

    fn exchange(&mut self, request: &str) -> io::Result<Response> {
        self.send(request).and_then(|()| self.receive())
    }

    fn post(&mut self, token: &str, op: &str, body: &Value) -> io::Result<Response> {
        self.exchange(&post(token, op, body))
    }
}
