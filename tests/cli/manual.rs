//! The docs say what the binary does. That each of their commands parses is tested beside the parser.

use std::env;
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Stdio;

use serde_json::json;

use crate::support::{Finished, Project, SPRAG, beside, repository};

fn page(path: &str) -> String {
    std::fs::read_to_string(repository(path)).unwrap()
}

fn pages() -> Vec<(String, String)> {
    let docs = std::fs::read_dir(repository("docs"))
        .unwrap()
        .map(|entry| format!("docs/{}", entry.unwrap().file_name().display()));
    docs.filter(|path| path.ends_with(".md"))
        .chain(["README.md".to_owned()])
        .map(|path| (page(&path), path))
        .collect()
}

/// Lines that need another machine, a real agent, a project's tests or a build of Sprag, or that never end.
const NOT_RUN: [&str; 7] =
    ["cargo ", "registry.example.org", "ssh ", " run -- ", "sprag serve", "--every", "pytest"];

/// Runs one line of shell in the project, with `sprag` and the project's `bin` on the path.
fn shell(project: &Project, line: &str) -> Finished {
    let mut shell = beside(project, "sh");
    let first = [Path::new(SPRAG).parent().unwrap().to_owned(), project.path("bin")];
    let path = env::join_paths(first.into_iter().chain(env::split_paths(&env::var_os("PATH").unwrap())));
    shell.env("PATH", path.unwrap()).stdin(Stdio::null());
    shell.args(["-c", line]).output().unwrap().into()
}

/// The lines of a page's shell blocks, in order.
fn lines_to_run(page: &str) -> impl Iterator<Item = &str> {
    let blocks = page.split("```").skip(1).step_by(2).filter_map(|block| block.strip_prefix("sh\n"));
    blocks.flat_map(str::lines).filter(|line| !NOT_RUN.iter().any(|sign| line.contains(sign)))
}

/// Shell blocks are run. Any other block is saved as the file that the text last named.
#[test]
fn the_first_steps_work_as_written() {
    let (project, page) = (Project::bare(), page("docs/first-steps.md"));
    let parts: Vec<_> = page.split("```").collect();
    for pair in parts.chunks_exact(2) {
        match pair[1].split_once('\n').unwrap() {
            ("sh", lines) => lines.lines().for_each(|line| _ = shell(&project, line).exits(0)),
            (_, content) => _ = project.write(pair[0].rsplit('`').nth(1).unwrap(), content),
        }
    }
    assert_eq!(project.active(), ["refund-once-py"]);
}

/// A project with stand-ins for all that the pages take a reader to have.
fn furnished() -> Project {
    let project = Project::checked();
    let transcript = json!({
        "type": "user", "sessionId": "s", "uuid": "u", "parentUuid": null, "message": {"role": "user", "content": "Hello."},
    });
    let runner =
        page("docs/reruns.md").split("```bash\n").nth(1).unwrap().split("```").next().unwrap().to_owned();
    project
        .write("../.claude/projects/p/s.jsonl", format!("{transcript}\n"))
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
    let pages =
        ["starters", "review", "live", "reruns", "loop", "shipping"].map(|name| format!("docs/{name}.md"));
    for path in pages.iter().map(String::as_str).chain(["README.md"]) {
        let (project, page) = (furnished(), page(path));
        let lines: Vec<_> = lines_to_run(&page).collect();
        assert!(lines.len() > 1, "{path} has no walk-through");
        for line in lines {
            let ran = shell(&project, &line.replace(" PATH", " checks/verify.py"));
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
