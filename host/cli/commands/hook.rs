//! `sprag hook HOST`: one event in, one reply out.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::Parser;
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

#[derive(Parser)]
#[command(disable_help_flag = true)]
struct Alone {
    #[arg(long)]
    store: Option<PathBuf>,
    #[command(flatten)]
    args: Args,
}

/// If the arguments are a plain `hook` command, answers it and exits. A hook runs before each call of an
/// agent, so it does not pay for building the parsers of all other commands.
pub fn run_if_asked() {
    let mut arguments = std::env::args_os().skip(1).peekable();
    if arguments.peek().is_some_and(|first| first == "hook")
        && let Ok(Alone { store, args }) = Alone::try_parse_from(arguments)
    {
        run(store.or_else(|| environment::get("SPRAG_STORE").map(PathBuf::from)), &args)
    }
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
