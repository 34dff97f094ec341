//! Which of Sprag's commands a proposer may run. Any that is not listed here is the operator's.

/// The words with which each of the proposer's commands begins.
const PROPOSERS: &[&[&str]] = &[
    &["build"],
    &["config", "get"],
    &["demo"],
    &["doctor"],
    &["effects"],
    &["envelope", "apply"],
    &["envelope", "check"],
    &["envelope", "diff"],
    &["episodes"],
    &["guard"],
    &["help"],
    &["log"],
    &["new"],
    &["propose"],
    &["replay"],
    &["show"],
    &["status"],
    &["test"],
    &["verify"],
    &["why"],
];

/// The name of the operator's command that `sprag` would run with these arguments, if it is one.
pub fn operator_command<'a>(arguments: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let (mut arguments, mut words) = (arguments.into_iter(), Vec::new());
    while let Some(argument) = arguments.next() {
        match argument {
            "--" => words.extend(&mut arguments),
            "-h" | "--help" => return None,
            "--store" => _ = arguments.next(),
            option if option.starts_with('-') => {}
            word => words.push(word),
        }
    }
    words.first().copied().filter(|_| !PROPOSERS.iter().any(|command| words.starts_with(command)))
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
