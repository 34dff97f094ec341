//! Stops the calls that match the patterns in `forbid.json`.

mod matching;
mod patterns;

use matching::{may_hide, reaches, runs, wildcard};
use patterns::{Line, Patterns};
use sprag_sdk::{Call, History, Path, Verdict, rule, serde_json};

#[rule]
pub fn judge(call: &Call, history: &History) -> Verdict {
    let file = std::fs::read("/module/forbid.json").expect("the module has its patterns");
    let patterns: Patterns = serde_json::from_slice(&file).expect("`forbid.json` is well formed");
    let Some((what, is_sure)) = offence(&patterns, call) else { return Verdict::Allow };
    let problem = match &patterns.unless_after {
        Some(first) if has_run(first, &patterns, call, history) => return Verdict::Allow,
        Some(first) => format!("needs a successful `{}` before it", first.text),
        None if patterns.ask => "needs approval".to_owned(),
        None => "is forbidden here".to_owned(),
    };
    let doubt = if is_sure { "" } else { "It cannot be told what this call runs, so write it out. " };
    let reason = format!("{doubt}{what} {problem}. {}", patterns.say).trim_end().to_owned();
    if is_sure && !patterns.ask { Verdict::Deny(reason) } else { Verdict::Ask(reason) }
}

/// What the call does that is forbidden, and whether it surely does.
fn offence(patterns: &Patterns, call: &Call) -> Option<(String, bool)> {
    let shows_content = |path: &&Path| {
        call.command_of(path).is_none_or(|user| !matches!(user.program(), "ls" | "stat" | "find" | "du"))
    };
    let among = |globs: &[String], path: &Path| globs.iter().any(|glob| reaches(path, glob));
    let command = patterns.command.as_ref();
    let sure = if let Some(line) = command.filter(|line| runs(call, line).next().is_some()) {
        format!("`{}`", line.text)
    } else if let Some(path) = call.writes().iter().find(|path| among(&patterns.writes, path)) {
        format!("{} `{path}`", if path.deletes() { "Deleting" } else { "Writing" })
    } else if let Some(path) = call.reads().iter().filter(shows_content).find(|it| among(&patterns.reads, it))
    {
        format!("Reading `{path}`")
    } else if patterns.tools.iter().any(|tool| wildcard(tool, call.tool())) {
        format!("`{}`", call.tool())
    } else {
        let lines = command.map(|line| ("Running", &line.text)).into_iter();
        let writes = patterns.writes.iter().map(|glob| ("Writing", glob));
        let reads = patterns.reads.iter().map(|glob| ("Reading", glob));
        let (verb, text) = lines.chain(writes).chain(reads).find(|(_, text)| may_hide(call, text))?;
        return Some((format!("{verb} `{text}`"), false));
    };
    Some((sure, true))
}

/// Whether `first` comes earlier in this call, or else its latest run in the episode ended without failing.
fn has_run(first: &Line, patterns: &Patterns, call: &Call, history: &History) -> bool {
    let real_run = |call: &Call| {
        runs(call, first).find(|&at| !call.commands()[at].has_flag(["--help", "--version", "--collect-only"]))
    };
    let guarded = patterns.command.as_ref().and_then(|line| runs(call, line).next());
    if real_run(call).is_some_and(|at| guarded.is_none_or(|guarded| at < guarded)) {
        return true;
    }
    let latest = history.calls("*").rfind(|earlier| !earlier.denied() && real_run(earlier).is_some());
    // Some hosts do not report how a command ended. Asking for success would stop their agents for good.
    latest.is_some_and(|run| run.output().is_some() && !run.failed())
}
