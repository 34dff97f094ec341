//! A project that signs, and workers that pull.

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::support::{Finished, Project, demo};

/// At generation 3, with a checker, a rule and the key `k`.
pub fn source() -> Project {
    let source = Project::with_refunds();
    source.json(&["propose", &demo("refund-matches.rs")], 0);
    source.json(&["propose", &demo("refund-once.rs")], 0);
    source.json(&["key", "new", "k"], 0);
    source
}

pub fn path(project: &Project, file: &str) -> String {
    project.path(file).to_str().unwrap().to_owned()
}

pub fn export(source: &Project, file: &str) -> String {
    source.json(&["export", "-o", file, "--key", "k"], 0);
    path(source, file)
}

pub fn active(project: &Project) -> Value {
    project.json(&["status"], 0)["active"].take()
}

/// It has a cache of its own, and no program on its path.
pub struct Worker(pub Project);

impl Worker {
    pub fn trusting(source: &Project) -> Self {
        let project = Project::new();
        project.write("k.pub", std::fs::read(source.path("k.pub")).unwrap());
        Self(project)
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.0.command(arguments);
        command.env("SPRAG_CACHE", self.0.home().join("cache")).env("PATH", self.0.home().join("bin"));
        command.env_remove("DOCKER_CONFIG");
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Finished {
        self.command(arguments).output().unwrap().into()
    }

    pub fn pull(&self, from: &str, more: &[&str]) -> Finished {
        self.run(&[&["--json", "pull", from, "--trust", "k.pub"], more].concat())
    }

    /// Checks that the pull fails for this cause, and that the log has not moved.
    #[track_caller]
    pub fn refuses(&self, from: &str, cause: &str) {
        let before = self.0.json(&["verify"], 0)["head"].take();
        self.pull(from, &[]).exits(1).says(cause).says("stays in force");
        assert_eq!(self.0.json(&["verify"], 0)["head"], before);
    }

    /// The files in its cache of native code that end so.
    pub fn cached(&self, ending: &str) -> Vec<String> {
        let entries = std::fs::read_dir(self.0.home().join("cache/native")).unwrap();
        entries
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .filter(|name| name.ends_with(ending))
            .collect()
    }
}

/// Without one of these programs, a test fails in CI and elsewhere says that it is skipped.
pub fn installed(programs: &[&str]) -> bool {
    let runs = |program: &&&str| Command::new(program).arg("--help").stdin(Stdio::null()).output().is_ok();
    let Some(missing) = programs.iter().find(|program| !runs(program)) else { return true };
    assert!(std::env::var_os("CI").is_none(), "`{missing}` is not installed");
    let thread = std::thread::current();
    _ = writeln!(
        std::io::stderr(),
        "{}: skipped: {missing} is not installed",
        thread.name().unwrap_or("test")
    );
    false
}

/// Runs another program in the project's folder and home, and checks that it succeeds.
#[track_caller]
pub fn tool(project: &Project, words: &[&str]) -> Vec<u8> {
    let mut command = Command::new(words[0]);
    command
        .args(&words[1..])
        .current_dir(project.path(""))
        .env("HOME", project.home())
        .env("GIT_CONFIG_NOSYSTEM", "1");
    let output = command.output().unwrap();
    assert!(output.status.success(), "{words:?}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

/// A part of a bundle by its title, read with `tar`.
pub fn part(project: &Project, bundle: &str, title: &str) -> Vec<u8> {
    let member = |name: &str| tool(project, &["tar", "-xOf", bundle, name]);
    let blob = |of: &Value| member(&format!("blobs/{}", of["digest"].as_str().unwrap().replace(':', "/")));
    let json = |bytes: Vec<u8>| serde_json::from_slice::<Value>(&bytes).unwrap();
    let manifest = json(blob(&json(member("index.json"))["manifests"][0]));
    let mut layers = manifest["layers"].as_array().unwrap().iter();
    blob(layers.find(|layer| layer["annotations"]["org.opencontainers.image.title"] == title).unwrap())
}

/// The statement in a DSSE envelope. Its payload and first signature are left in files of those names.
pub fn statement(project: &Project, envelope: &[u8]) -> Value {
    let envelope: Value = serde_json::from_slice(envelope).unwrap();
    for (file, encoded) in
        [("payload", &envelope["payload"]), ("signature", &envelope["signatures"][0]["sig"])]
    {
        project.write(file, encoded.as_str().unwrap()).write(file, tool(project, &["base64", "-d", file]));
    }
    serde_json::from_slice(&std::fs::read(project.path("payload")).unwrap()).unwrap()
}
