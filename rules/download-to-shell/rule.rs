//! Stops a download from being run unread, as in `curl … | sh`.

use sprag_sdk::{Call, Command, History, Verdict, rule};

#[rule(programs = ["curl", "wget"])]
pub fn judge(call: &Call, _: &History) -> Verdict {
    // `runs_input` is true of `| sh`, `bash <(…)`, `eval "$(…)"` and `| python3 -`, but not of `| jq`.
    for runner in call.commands().iter().filter(|command| command.runs_input()) {
        if call.feeding(runner).into_iter().any(downloads) {
            return Verdict::deny(format!(
                "This hands a download straight to `{}`. Save it to a file, read it, and run it in a later call.",
                runner.program()
            ));
        }
    }
    // Saving it first changes nothing if the same call goes on to run it.
    for script in call.writes().iter().filter(|path| call.command_of(path).is_some_and(downloads)) {
        let runs = |command: &Command| match command.program() {
            "sh" | "bash" | "zsh" | "source" | "." => {
                command.subcommand().is_some_and(|file| file.ends_with(script.name()))
            }
            program => program == script.name() && program.ends_with(".sh"),
        };
        if call.commands().iter().any(runs) {
            return Verdict::ask(format!(
                "This runs `{script}` unread. Read it, and run it in a later call."
            ));
        }
    }
    // Where the text could not be read at all, a download in it may go anywhere.
    if call.opaque()
        && !call.commands().iter().any(downloads)
        && call.mentions(["curl", "wget", "iwr", "irm"])
    {
        return Verdict::ask(
            "It cannot be told what this does with its download. Save it in a call of its own.",
        );
    }
    Verdict::Allow
}

fn downloads(command: &Command) -> bool {
    matches!(command.program(), "curl" | "wget")
}
