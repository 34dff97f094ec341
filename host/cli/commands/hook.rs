//! `sprag hook HOST`: one event in, one reply out.

use std::convert::Infallible;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;

use serde_json::Value;
use sprag_api::hook::{self, Options};
use sprag_hosts::{Host, environment};

#[derive(clap::Args)]
pub struct Args {
    /// claude-code, codex, gemini, cursor, copilot or opencode
    host: Host,
    /// Judge and record, but block nothing
    #[arg(long)]
    shadow: bool,
    /// Block the call if there is no verdict by then [default: 40]
    #[arg(long, value_name = "SECONDS")]
    deadline: Option<u32>,
    #[arg(long, hide = true)]
    detached: bool,
}

/// Answers the event and exits, if `words`, those after `hook`, are plain. A hook runs before each call of an agent,
/// and building even its own parser would be a twentieth of its time. Anything else is left to the parser.
pub fn run_if_plain(mut words: impl Iterator<Item = OsString>) -> Option<Infallible> {
    let host = words.next()?.to_str()?.parse().ok()?;
    let (mut store, mut args) = (None, Args { host, shadow: false, deadline: None, detached: false });
    let is_value = |word: &OsString| word.as_encoded_bytes().first().is_some_and(|&first| first != b'-');
    while let Some(option) = words.next() {
        match option.to_str()? {
            "--store" => store = Some(words.next().filter(is_value)?),
            "--deadline" => args.deadline = Some(words.next()?.to_str()?.parse().ok()?),
            "--shadow" => args.shadow = true,
            "--detached" => args.detached = true,
            _ => return None,
        }
    }
    run(store.or_else(|| environment::get("SPRAG_STORE")).map(PathBuf::from), &args)
}

pub fn run(store: Option<PathBuf>, &Args { host, shadow, deadline, detached }: &Args) -> ! {
    let options = Options { host, store, shadow, deadline: deadline.map(u64::from), is_detached: detached };
    hook::answer(options, io::stdin(), exit)
}

fn exit(reply: Result<Value, String>) -> ! {
    let status = match reply {
        Ok(Value::Array(lines)) => {
            lines.iter().try_for_each(|line| writeln!(io::stdout(), "{line}")).map_or(2, |()| 0)
        }
        Ok(reply) => writeln!(io::stdout(), "{reply}").map_or(2, |()| 0),
        Err(reason) => {
            _ = writeln!(io::stderr(), "{reason}");
            2
        }
    };
    std::process::exit(status)
}
