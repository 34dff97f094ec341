//! `doctor`: whether the hooks are in place, and whether the hosts really call them.

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::path::Path;
use std::time::SystemTime;

use anyhow::Result;
use serde::Serialize;
use sprag_live::{Pause, Sighting, real_path};
use sprag_model::Episode;
use sprag_model::text::count;
use sprag_store::Store;

use crate::context::Context;
use crate::page::{Page, Tone};
use crate::ui::Exit;
use crate::view;
use sprag_api::explain;
use sprag_api::hook::{Host, Stage, open_live};
use sprag_api::install::SettingsFile;

/// How many of a host's newest transcripts are compared with the record.
const TRANSCRIPTS_COMPARED: usize = 20;

/// The tools in Codex's transcripts that reach a hook. Some others, such as web search, never do.
const CODEX_HOOKED: [&str; 4] = ["apply_patch", "exec_command", "shell", "shell_command"];

const HOOKS_ONLY: &str = "Same user, hooks only: calls that touch the store, the hook settings or an operator's command are \
    denied, and edits to tracked files are found by hash. A determined agent with a shell can still get round this.";
const CONFINED: &str = "Confined: the store, keys and hook settings are out of the agent's reach.";
const NO_PROMISE: &str = "None: no hook blocks anything in this project.";

#[derive(Serialize)]
struct Checkup {
    hosts: Vec<HostCheckup>,
    paused: bool,
    promise: &'static str,
    problems: Vec<String>,
}

#[derive(Serialize)]
struct HostCheckup {
    host: Host,
    installed: bool,
    shadow: bool,
    last_event: Option<Sighting>,
}

pub fn run(context: &Context) -> Result<Exit> {
    let (folder, project) = (context.known_store_folder()?, sprag_api::project::workspace_here()?);
    let (paused, mut problems, mut hosts) = (Pause::of(&folder).is_on(), Vec::new(), Vec::new());
    let opened = || {
        open_live(folder.clone(), None)?.in_force()?;
        sprag_api::open_store(&folder)
    };
    let store = opened().map_err(|error| problems.push(explain(&error))).ok();
    for &host in Host::ALL {
        let file = SettingsFile::read(host, &project).map_err(|error| problems.push(explain(&error))).ok();
        let command = file.as_ref().and_then(|file| file.installed(Stage::Call));
        if let Some((file, command)) = file.as_ref().zip(command.as_ref()) {
            problems.extend(misinstalled(host, file, command, &folder));
            if let Some(store) = &store {
                problems.extend(unseen_calls(host, store, &project, file.path.metadata()?.modified()?)?);
            }
        }
        let shadow = command.iter().flatten().any(|word| word == "--shadow");
        hosts.push(HostCheckup {
            host,
            installed: command.is_some(),
            shadow,
            last_event: Sighting::last(&folder, host.as_str()),
        });
    }
    let enforced = !paused && hosts.iter().any(|host| host.installed && !host.shadow);
    let promise = match std::env::var_os(sprag_api::fence::FENCE) {
        Some(_) => CONFINED,
        None if enforced => HOOKS_ONLY,
        None => NO_PROMISE,
    };
    let checkup = Checkup { hosts, paused, promise, problems };
    context.ui.print(&checkup, |page| {
        checkup.write(page);
        Ok(())
    })?;
    Ok(if checkup.problems.is_empty() { Exit::Done } else { Exit::Failed })
}

fn misinstalled(host: Host, file: &SettingsFile, command: &[String], store: &Path) -> Option<String> {
    let named = command.iter().skip_while(|word| *word != "--store").nth(1).map(Path::new);
    let program = Path::new(&command[0]);
    let fault = if program.is_absolute() && !program.exists() {
        format!("calls `{}`, which is not there", program.display())
    } else if let Some(other) = named.filter(|named| real_path(named) != real_path(store)) {
        format!("uses another store, `{}`", other.display())
    } else if serde_json::from_str(&file.text)
        .is_ok_and(|all: serde_json::Value| all["disableAllHooks"] == true)
    {
        return Some(format!(
            "`disableAllHooks` in `{}` switches the hooks off; remove it",
            file.path.display()
        ));
    } else {
        format!(
            "does not report `{}`",
            host.events().iter().find(|(_, stage)| file.installed(*stage).is_none())?.0
        )
    };
    Some(format!("{host} {fault}; run `sprag install {host}`"))
}

/// A hook that is in place may still never be called. The host's own transcripts show that.
fn unseen_calls(host: Host, store: &Store, project: &Path, since: SystemTime) -> Result<Vec<String>> {
    let Some((importer, home)) = host.importer().zip(std::env::home_dir()) else { return Ok(Vec::new()) };
    let mut folders = importer.folders(&home, host.moved().as_deref());
    folders.retain(|folder| folder.is_dir());
    let written =
        |source: &sprag_import::Source| source.path.metadata().and_then(|file| file.modified()).ok();
    let mut sources = sprag_import::discover(&folders)?;
    sources.retain(|source| written(source) >= Some(since));
    sources.sort_by_cached_key(written);
    let mut transcripts = Vec::new();
    for source in sources.iter().rev().take(TRANSCRIPTS_COMPARED) {
        // A file that cannot be read says nothing about the hooks.
        _ = source.read(None, &mut |episode| {
            let is_here = episode
                .root
                .as_ref()
                .is_some_and(|root| real_path(Path::new(root)).starts_with(real_path(project)));
            transcripts.extend(is_here.then_some(episode));
            ControlFlow::Continue(())
        });
    }
    let running = sprag_live::running(store.folder())?;
    let mut problems = Vec::new();
    for transcript in transcripts {
        let session = transcript.name.splitn(3, '/').take(2).collect::<Vec<_>>().join("/");
        let recorded = match running.iter().find(|run| run.name == session) {
            Some(run) => run.call_ids.clone(),
            None => match store.recorded_as(&session)? {
                Some((run, _)) => store.unpack(&run)?.calls().map(|call| call.id.clone()).collect(),
                None => Vec::new(),
            },
        };
        problems.extend(Some(unseen(host, &transcript, &recorded)).filter(|&calls| calls > 0).map(|calls| {
            format!(
                "the transcript of {} has {} that Sprag never judged; unless that was before the install, check that {host} trusts this folder and its hooks",
                transcript.name,
                count(calls as u64, "call")
            )
        }));
    }
    Ok(problems)
}

/// Gemini CLI gives its hooks no ids, so its calls can only be counted.
fn unseen(host: Host, transcript: &Episode, recorded: &[String]) -> usize {
    if host == Host::Gemini {
        return transcript.calls().count().saturating_sub(recorded.len());
    }
    let recorded: HashSet<_> = recorded.iter().collect();
    let is_hooked = |tool: &str| host != Host::Codex || CODEX_HOOKED.contains(&tool);
    transcript.calls().filter(|call| is_hooked(&call.tool) && !recorded.contains(&call.id)).count()
}

impl Checkup {
    fn write(&self, page: &mut Page) {
        let row = |checked: &HostCheckup| {
            let (tone, state) = match checked {
                HostCheckup { installed: false, .. } => (Tone::Faint, "not installed"),
                _ if self.paused => (Tone::Doubtful, "paused"),
                HostCheckup { shadow: true, .. } => (Tone::Doubtful, "in shadow"),
                _ => (Tone::Good, "installed, enforcing"),
            };
            let last = match &checked.last_event {
                Some(Sighting { time, event, microseconds, .. }) => {
                    let milliseconds = *microseconds as f64 / 1e3;
                    format!(
                        "last event: {event}, {}, answered in {milliseconds:.1} ms",
                        view::log::time(*time)
                    )
                }
                None if checked.installed => "no event has arrived yet".to_owned(),
                None => String::new(),
            };
            vec![(Tone::Strong, checked.host.to_string()), (tone, state.to_owned()), (Tone::Plain, last)]
        };
        page.put(Tone::Strong, "Hosts").end().table(&self.hosts.iter().map(row).collect::<Vec<_>>());
        page.heading("What this set-up promises").block(
            2,
            Tone::Plain,
            &self.promise.replace(". ", ".\n"),
            4,
        );
        if !self.problems.is_empty() {
            page.heading("Problems");
            self.problems.iter().for_each(|problem| _ = page.plain("  ").put(Tone::Bad, problem).end());
        }
        if self.paused {
            page.next(&[("sprag resume".into(), "judge live calls again")]);
        } else if !self.hosts.iter().any(|host| host.installed) {
            page.next(&[("sprag install HOST".into(), "put Sprag in front of an agent")]);
        } else if let Some(checked) = self.hosts.iter().find(|host| host.shadow) {
            page.next(&[(format!("sprag install {}", checked.host), "enforce the rules")]);
        }
    }
}
