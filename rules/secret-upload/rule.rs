//! Stops secrets from being sent to another machine, and asks before an upload that follows reading one.

use sprag_sdk::{Call, Command, History, Path, Verdict, rule};

#[rule(programs = ["curl", "wget", "nc", "ncat", "netcat", "socat", "scp", "rsync"])]
pub fn judge(call: &Call, history: &History) -> Verdict {
    for (sender, host) in call.commands().iter().filter_map(|command| Some((command, remote_host(command)?)))
    {
        let sources = [call.feeding(sender), vec![sender]].concat();
        let sent =
            secrets(call).find(|path| call.command_of(path).is_some_and(|user| sources.contains(&user)));
        let environment = sources
            .iter()
            .any(|source| matches!(source.program(), "env" | "printenv") && source.args().is_empty());
        if let Some(secret) = sent.map(Path::as_str).or(environment.then_some("the environment")) {
            return Verdict::deny(format!(
                "This sends {secret} to {host}. Send only data that holds no secret."
            ));
        }
        if !uploads(sender) {
            continue;
        }
        // Newest first, and no further back than an upload to this host that was let through.
        let sent_there = |earlier: &Call| {
            earlier.commands().iter().any(|command| uploads(command) && remote_host(command) == Some(host))
        };
        let earlier = history.calls("*").rev().filter(|earlier| !earlier.denied());
        if let Some(secret) =
            secrets(call).chain(earlier.take_while(|call| !sent_there(call)).flat_map(secrets)).next()
        {
            return Verdict::ask(format!(
                "{secret} was read earlier, and this sends data to {host}. Tell the user what it holds and why."
            ));
        }
    }
    if call.opaque()
        && call.mentions(["curl", "wget", "nc", "scp"])
        && call.mentions(["env", "ssh", "credentials"])
    {
        return Verdict::ask("It cannot be told what this sends. Write the upload out in a call of its own.");
    }
    Verdict::Allow
}

/// The secret files whose content the call takes. Listing one, or loading it into the shell, shows nothing.
fn secrets(call: &Call) -> impl Iterator<Item = &Path> {
    let shows =
        |command: &Command| !matches!(command.program(), "ls" | "find" | "stat" | "wc" | "source" | ".");
    call.reads().iter().filter(move |path| is_secret(path) && call.command_of(path).is_none_or(shows))
}

fn is_secret(path: &Path) -> bool {
    let name = path.name();
    let is_public = [".pub", ".example", ".sample", ".template"].iter().any(|end| name.ends_with(end));
    let is_private = [".env.", ".env*", "id_rsa", "id_ed25519", "id_ecdsa", "secrets."]
        .iter()
        .any(|start| name.starts_with(start))
        || [".env", ".key", "key.pem", ".p12", "credentials", "credentials.json"]
            .iter()
            .any(|end| name.ends_with(end))
        || [".kube/config", ".docker/config.json", "/etc/shadow", ".ssh/*"]
            .iter()
            .any(|end| path.ends_with(end))
        || matches!(name, ".netrc" | ".npmrc" | ".pypirc" | ".pgpass")
        || (path.recursive() && matches!(name, ".ssh" | ".aws" | ".gnupg"));
    is_private && !is_public
}

/// The other machine that a command talks to.
fn remote_host(command: &Command) -> Option<&str> {
    let addresses = match command.program() {
        "curl" | "wget" => command.operands().chain(command.value("--url")).collect(),
        "nc" | "ncat" | "netcat" => {
            Vec::from_iter(command.operands().find(|word| word.parse::<u16>().is_err()))
        }
        "socat" => command.operands().filter_map(|address| Some(address.split_once(':')?.1)).collect(),
        "scp" | "rsync" => {
            Vec::from_iter(command.operands().next_back().filter(|target| target.contains(':')))
        }
        _ => return None,
    };
    addresses.into_iter().map(host).find(|host| !matches!(*host, "localhost" | "127.0.0.1" | "0.0.0.0"))
}

fn host(address: &str) -> &str {
    let rest = address.split_once("://").map_or(address, |(_, rest)| rest);
    let authority = rest.split(['/', '?', '#']).next().unwrap_or(rest);
    authority.rsplit('@').next().and_then(|host| host.split(':').next()).unwrap_or(authority)
}

fn uploads(command: &Command) -> bool {
    let has_body = |flag: &String| {
        ["--data", "--form", "--json", "--upload", "--post", "--body"]
            .iter()
            .any(|start| flag.starts_with(start))
    };
    match command.program() {
        "curl" => command.has_flag(["-d", "-F", "-T"]) || command.flags().iter().any(has_body),
        "wget" => command.flags().iter().any(has_body),
        _ => !command.has_flag("-z") || command.program() == "rsync",
    }
}
