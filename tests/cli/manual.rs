//! The docs say what the binary does.

use std::collections::{BTreeSet, HashMap};

use crate::support::{Project, repository};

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

/// Shell blocks are run. Any other block is saved as the file that the text last named.
#[test]
fn the_first_steps_work_as_written() {
    let (project, page) = (Project::bare(), page("docs/first-steps.md"));
    let parts: Vec<_> = page.split("```").collect();
    for pair in parts.chunks_exact(2) {
        match pair[1].split_once('\n').unwrap() {
            ("sh", commands) => {
                commands.lines().for_each(|line| match line.split(' ').collect::<Vec<_>>()[..] {
                    ["sprag", ref arguments @ ..] => _ = project.run(arguments).exits(0),
                    _ => assert!(
                        std::process::Command::new("sh")
                            .args(["-c", line])
                            .current_dir(project.path(""))
                            .status()
                            .unwrap()
                            .success()
                    ),
                })
            }
            (_, content) => _ = project.write(pair[0].rsplit('`').nth(1).unwrap(), content),
        }
    }
    assert_eq!(project.active(), ["refund-once-py"]);
}

#[test]
fn every_command_and_option_in_the_docs_exists() {
    let (project, mut helps, mut wrong) = (Project::bare(), HashMap::new(), BTreeSet::new());
    let mut help = |words: &[&str]| {
        let ask = || {
            Some(project.run(&[&["help"], words].concat()))
                .filter(|help| help.status == Some(0))
                .map(|help| help.stdout)
        };
        helps.entry(words.join(" ")).or_insert_with(ask).clone()
    };
    for (text, path) in pages() {
        for command in
            text.split("`sprag ").chain(text.split("\nsprag ")).filter(|part| !text.starts_with(part))
        {
            let command =
                command.split(['`', '\n', '#', '|', '>']).next().unwrap().split(" -- ").next().unwrap();
            let words: Vec<_> =
                command.split([' ', '[', ']', '=', '…']).filter(|word| !word.is_empty()).collect();
            if !words.first().is_some_and(|word| word.bytes().all(|byte| byte.is_ascii_lowercase())) {
                continue;
            }
            let known = words.get(..2).and_then(&mut help).or_else(|| help(&words[..1]));
            let mut options = words.iter().filter(|word| word.starts_with("--"));
            if !known.is_some_and(|known| options.all(|option| known.contains(option))) {
                wrong.insert(format!("{path}: sprag {command}"));
            }
        }
    }
    assert_eq!(wrong, BTreeSet::new());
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
