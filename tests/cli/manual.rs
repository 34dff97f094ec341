//! The docs say what the binary does. That each of their commands parses is tested beside the parser.

use std::env;
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use serde_json::Value;

use crate::support::{Finished, Project, SPRAG, beside, repository};

fn page(path: &str) -> String {
    std::fs::read_to_string(repository(path)).unwrap()
}

fn pages() -> Vec<(String, String)> {
    let docs = std::fs::read_dir(repository("docs"))
        .unwrap()
        .map(|entry| format!("docs/{}", entry.unwrap().file_name().display()));
    docs.filter(|path| path.ends_with(".md"))
        .chain(["README.md", "CHANGELOG.md"].map(str::to_owned))
        .map(|path| (page(&path), path))
        .collect()
}

/// Lines that need another machine, a real agent, a project's tests or a build of Sprag, or that never end.
const NOT_RUN: [&str; 7] =
    ["cargo ", "registry.example.org", "ssh ", " run -- ", "sprag serve", "--every", "pytest"];

/// The address that the guides give to their server. A test lets the system pick the port instead.
const ADDRESS: &str = "127.0.0.1:8080";

/// A reader's shell in the project, with `sprag`, its Python package and the project's `bin` installed.
struct Terminal<'a> {
    project: &'a Project,
    /// The `export` lines so far, with their values filled in.
    exported: String,
    /// The command that was put in the background, and the address on which it listens.
    server: Option<(Child, String)>,
}

impl<'a> Terminal<'a> {
    fn open(project: &'a Project) -> Self {
        Self { project, exported: String::new(), server: None }
    }

    fn command(&self, line: &str) -> Command {
        let mut shell = beside(self.project, "sh");
        let first = [Path::new(SPRAG).parent().unwrap().to_owned(), self.project.path("bin")];
        let path = env::join_paths(first.into_iter().chain(env::split_paths(&env::var_os("PATH").unwrap())));
        shell.env("PATH", path.unwrap()).env("PYTHONPATH", repository("guest-sdk/python"));
        let address = self.server.as_ref().map_or("127.0.0.1:0", |(_, address)| address);
        shell
            .args(["-c", &format!("{}{line}", self.exported).replace(ADDRESS, address)])
            .stdin(Stdio::null());
        shell
    }

    fn run(&self, line: &str) -> Finished {
        self.command(line).output().unwrap().into()
    }

    /// Runs a line that must succeed, and keeps what it leaves for later lines.
    fn enter(&mut self, line: &str) {
        if let Some(server) = line.strip_suffix(" &") {
            let mut child = self
                .command(&format!("exec {server} --json"))
                .stdout(Stdio::piped())
                .stderr(Stdio::null())
                .spawn()
                .unwrap();
            let mut printed =
                serde_json::Deserializer::from_reader(child.stdout.as_mut().unwrap()).into_iter();
            let listening: Value = printed.next().unwrap().unwrap();
            self.server = Some((child, listening["url"].as_str().unwrap().replace("http://", "")));
        } else if line.starts_with("export ") && line.contains("$(") {
            let assignment = self.run(&line.replacen("export", "echo", 1)).exits(0).stdout;
            self.exported += &format!("export {assignment}");
        } else if line.starts_with("export ") {
            self.exported += &format!("{line}\n");
        } else {
            self.run(line).exits(0);
        }
    }

    /// Runs each `$` line of a block, and looks in its output for the lines that follow it.
    fn compare(&self, block: &str) {
        for step in format!("\n{block}").split("\n$ ").skip(1) {
            let (command, shown) = step.split_once('\n').unwrap_or((step, ""));
            let ran = self.run(command);
            assert!(matches!(ran.status, Some(0 | 3 | 4)), "{command}\n{}{}", ran.stdout, ran.stderr);
            let printed: Vec<_> = ran.stdout.lines().map(without_versions).collect();
            for line in shown.lines().filter(|line| !line.is_empty()) {
                assert!(
                    printed.contains(&without_versions(line)),
                    "{command}\nlacks: {line}\n{}",
                    ran.stdout
                );
            }
        }
    }

    /// Does what a guide says. A block that is not shell is saved as the file that the text last named.
    fn follow(&mut self, guide: &str) {
        let parts: Vec<_> = guide.split("```").collect();
        for pair in parts.chunks_exact(2) {
            match pair[1].split_once('\n').unwrap() {
                ("sh", lines) => lines.lines().for_each(|line| self.enter(line)),
                ("console", block) => self.compare(block),
                (_, content) => {
                    let mut named = pair[0].rsplit('`').skip(1).step_by(2);
                    self.project.write(named.find(|code| code.contains('.')).unwrap(), content);
                }
            }
        }
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        if let Some((server, _)) = &mut self.server {
            _ = server.kill().and_then(|()| server.wait());
        }
    }
}

/// The lines of a page's shell blocks, in order.
fn lines_to_run(page: &str) -> impl Iterator<Item = &str> {
    let blocks = page.split("```").skip(1).step_by(2).filter_map(|block| block.strip_prefix("sh\n"));
    blocks.flat_map(str::lines).filter(|line| !NOT_RUN.iter().any(|sign| line.contains(sign)))
}

/// The line with `VERSION` for each module's version, which changes with the format of modules.
fn without_versions(line: &str) -> String {
    let is_version = |word: &str| word.len() == 12 && word.bytes().all(|it| it.is_ascii_hexdigit());
    line.split(' ').map(|word| if is_version(word) { "VERSION" } else { word }).collect::<Vec<_>>().join(" ")
}

#[test]
fn the_guide_to_coding_agents_works_as_written() {
    let (project, guide) = (Project::bare(), page("docs/coding-agents.md"));
    let test =
        "import unittest\n\nclass Sums(unittest.TestCase):\n    def test_sum(self): assert 2 + 2 == 4\n";
    project.write("CLAUDE.md", "Run the tests.\n").write("test_sums.py", test).write("../.claude/keep", "");
    let commit = "git -c user.name=dev -c user.email=dev@example.org commit -qm start";
    let mut terminal = Terminal::open(&project);
    terminal.enter(&format!("git init -q && git add . && {commit}"));

    let (setting_up, undoing) = guide.split_once("## If Sprag is in your way").unwrap();
    terminal.follow(setting_up);
    project.run(&["status"]).says("CLAUDE.md").says("unittest").says("no-pip-install");
    terminal.follow(undoing);
    assert_eq!(project.active(), [""; 0]);
}

#[test]
fn the_guide_to_evaluations_works_as_written() {
    let project = Project::bare();
    Terminal::open(&project).follow(&page("docs/evaluations.md"));
    project.run(&["show", "verify", "--full"]).says("test_ledger").says("rent");
}

#[test]
fn the_guide_to_services_works_as_written() {
    let project = Project::bare();
    Terminal::open(&project).follow(&page("docs/services.md"));
    let stats = project.json(&["--store", "worker", "stats"], 0);
    assert_eq!(stats["modules"][0]["blocks"], 1);
}

#[test]
fn the_rust_rule_in_the_manual_works() {
    let (project, page) = (Project::new(), page("docs/modules.md"));
    let block =
        |language| page.split_once(&format!("```{language}\n")).unwrap().1.split("```").next().unwrap();
    project.write("once.rs", block("rust")).write("once.examples.jsonl", block("json"));
    project.run(&["test", "once.rs"]).exits(0);
}

/// A project with stand-ins for all that the pages take a reader to have.
fn furnished() -> Project {
    let project = Project::checked();
    let runner =
        page("docs/reruns.md").split("```bash\n").nth(1).unwrap().split("```").next().unwrap().to_owned();
    project
        .write("CLAUDE.md", "Be brief.")
        .write("checks/verify.py", "def test_nothing(): assert True")
        .write(".claude/skills/deploy/SKILL.md", "Test first.")
        .write("skills/refunds/SKILL.md", "Refund once.")
        .write("run-task.sh", runner)
        .write("bin/my-agent", "#!/bin/sh\necho '{\"label\": \"fail\", \"events\": []}'");
    std::fs::set_permissions(project.path("bin/my-agent"), Permissions::from_mode(0o755)).unwrap();
    project
}

#[test]
fn the_other_walk_throughs_end_in_no_error() {
    for name in ["forbid", "tracking", "reruns", "loop", "shipping"] {
        let path = format!("docs/{name}.md");
        let (project, page) = (furnished(), page(&path));
        let lines: Vec<_> = lines_to_run(&page).collect();
        assert!(lines.len() > 1, "{path} has no walk-through");
        for line in lines {
            let ran = Terminal::open(&project).run(line);
            assert!(matches!(ran.status, Some(0 | 3 | 4)), "{path}: {line}\n{}{}", ran.stdout, ran.stderr);
        }
    }
}

#[test]
fn every_link_leads_somewhere() {
    let mut broken = Vec::new();
    for (text, path) in pages() {
        let links = text.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let here = std::path::PathBuf::from(repository(&path));
            let target = if file.is_empty() { here } else { here.with_file_name(file) };
            let slug = |heading: &str| {
                heading
                    .to_lowercase()
                    .replace(' ', "-")
                    .replace(|c: char| !c.is_alphanumeric() && c != '-', "")
            };
            let has_anchor = || {
                std::fs::read_to_string(&target)
                    .unwrap()
                    .lines()
                    .any(|line| line.starts_with('#') && slug(line.trim_start_matches(['#', ' '])) == anchor)
            };
            if !target.exists() || !(anchor.is_empty() || has_anchor()) {
                broken.push(format!("{path}: {link}"));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}
