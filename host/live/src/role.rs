//! Which of Sprag's commands a proposer may run. Any that is not listed here is the operator's.

/// The words with which each of the proposer's commands begins.
const PROPOSERS: &[&[&str]] = &[
    &["build"],
    &["completions"],
    &["config", "get"],
    &["demo"],
    &["doctor"],
    &["effects"],
    &["envelope", "check"],
    &["envelope", "diff"],
    &["episodes"],
    &["guard"],
    &["help"],
    &["log"],
    &["mcp", "gate"],
    &["new"],
    &["notices"],
    &["propose"],
    &["replay"],
    &["show"],
    &["status"],
    &["test"],
    &["verify"],
    &["why"],
];

/// Commands that a proposer may run, but that do more for the operator.
const BY_ROLE: &[&[&str]] = &[&["envelope", "apply"]];

/// Options that make a proposer's command the operator's, each with that command's name.
/// `--recompute` is among them because its digests cover the held-out tasks.
const OPERATORS_OPTIONS: &[(&str, &str)] =
    &[("--fix", "guard --fix"), ("--recompute", "verify --recompute"), ("--sign", "verify --sign")];

/// The name of the command that `sprag` would run with these arguments, if a proposer may not.
pub fn operator_command<'a>(arguments: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    command_outside(&[PROPOSERS, BY_ROLE].concat(), arguments)
}

/// The same for an agent's shell command, which may run in either role.
pub(crate) fn powerful_command<'a>(arguments: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    command_outside(PROPOSERS, arguments)
}

fn command_outside<'a>(allowed: &[&[&str]], arguments: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let (mut arguments, mut words, mut raised) = (arguments.into_iter(), Vec::new(), None);
    while let Some(argument) = arguments.next() {
        match argument {
            "--" => words.extend(&mut arguments),
            "-h" | "--help" => return None,
            "--store" => _ = arguments.next(),
            option if option.starts_with('-') => {
                let listed =
                    OPERATORS_OPTIONS.iter().find(|(name, _)| option.split('=').next() == Some(name));
                raised = raised.or(listed.map(|(_, command)| *command));
            }
            word => words.push(word),
        }
    }
    words.first().copied().filter(|_| !allowed.iter().any(|command| words.starts_with(command))).or(raised)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_the_operators_unless_it_is_listed() {
        for (line, command) in [
            ("propose rule.rs --fixes a", None),
            ("--store label --json status", None),
            ("config get redact", None),
            ("promote --help", None),
            ("--version", None),
            ("guard --all", None),
            ("guard --fix", Some("guard --fix")),
            ("verify --sign=head", Some("verify --sign")),
            ("config set redact off", Some("config")),
            ("--store status label a pass", Some("label")),
            ("--store=s --json rollback", Some("rollback")),
            ("forget -- --help", Some("forget")),
            ("not-invented-yet", Some("not-invented-yet")),
        ] {
            assert_eq!(operator_command(line.split(' ')), command, "{line}");
        }
    }
}
