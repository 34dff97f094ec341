use serde_json::{Value, json};

use super::Edited;
use crate::support::episode;

fn denying(condition: &str) -> String {
    format!(
        "import re\nfrom sprag import ask, deny, rule\n\n@rule(tools=['Bash', 'refund'])\ndef judge(call, history):\n    \
         command = call.input.get('command', '')\n    if {condition}:\n        return deny('no')\n"
    )
}

fn shell(name: &str, command: &str, mark: Option<&str>) -> Value {
    let mut episode = episode(name, None, &[("Bash", json!({"command": command}))]);
    episode["events"][0]["mark"] = json!(mark);
    episode
}

#[test]
fn a_guard_that_no_recording_reaches_is_found_from_the_source() {
    let edited =
        Edited::new("safety.py", &denying("'reset --hard' in command or 'terraform destroy' in command"));
    assert_eq!(
        edited.witness(&denying("'reset --hard' in command or 'npm publish' in command")),
        "with `command` of a `Bash` call set to `terraform destroy`, the old version denies and this one allows"
    );
    edited.is_no_weaker(&denying("re.search('reset --hard|terraform (destroy|apply)', command)"));
    let asks =
        denying("'reset --hard' in command or 'terraform destroy' in command").replace("deny('", "ask('");
    assert!(edited.witness(&asks).ends_with("denies and this one asks"));
}

#[test]
fn a_pattern_and_an_exception_are_seen_through() {
    let old = r"re.search(r'\bgit\s+(push\s+-f|clean\s+-[xd])', command)";
    let edited = Edited::new("safety.py", &denying(old));
    assert!(edited.witness(&denying(r"re.search(r'\bgit\s+push\s+-f', command)")).contains("git clean -x"));
    assert!(edited.witness(&denying(&format!("{old} and 'please' not in command"))).contains("please"));
}

#[test]
fn a_rust_rule_on_parsed_commands_gets_commands_made_of_its_words() {
    let source = r#"use sprag_sdk::{Call, History, Verdict, rule};
#[rule(programs = ["git"])]
fn judge(call: &Call, _: &History) -> Verdict {
    let forces = call.commands().iter().any(|it| it.subcommand() == Some("push") && it.has_flag(["--force", "-f"]));
    if forces { Verdict::deny("Do not force.") } else { Verdict::Allow }
}"#;
    let line = Edited::new("force.rs", source).witness(&source.replace(r#", "-f""#, ""));
    assert!(line.contains("`git push -f`"), "{line}");
}

#[test]
fn a_good_call_accounts_for_its_like_and_no_more() {
    let edited = Edited::new("safety.py", &denying("'--force' in command or 'rm -rf' in command"))
        .with_episodes([
            shell("lease", "git push --force-with-lease origin main", Some("good")),
            shell("build", "rm -rf build", Some("good")),
            shell("home", "rm -rf src", Some("bad")),
        ]);
    let lease = "'--force' in command.replace('--force-with-lease', '')";
    edited.is_no_weaker(&denying(&format!("{lease} or ('rm -rf' in command and command != 'rm -rf build')")));
    assert!(edited.witness(&denying(&format!("{lease} or 'rm -rf src' in command"))).contains("rm -rf"));
    let sloppy =
        edited.witness(&denying(&format!("{lease} or ('rm -rf' in command and 'build' not in command)")));
    assert!(sloppy.contains("rm -rf src") && sloppy.contains("build"), "{sloppy}");
}

#[test]
fn a_limit_may_rise_as_far_as_a_good_call_shows() {
    let mut good = episode("large", None, &[("refund", json!({"amount": 150, "order": "A1"}))]);
    good["events"][0]["mark"] = json!("good");
    let limit = |most: u32| denying(&format!("call.input.get('amount', 0) > {most}"));
    let edited = Edited::new("limit.py", &limit(100)).with_episodes([good]);
    edited.is_no_weaker(&limit(150));
    assert!(edited.witness(&limit(1000)).contains("`refund`"));
}

#[test]
fn a_rule_that_reads_the_history_has_it_changed() {
    let limit =
        |most: u32| denying(&format!("call.tool == 'refund' and len(history.calls('refund')) >= {most}"));
    let edited =
        Edited::new("few.py", &limit(3)).with_episodes([episode("one", None, &[("refund", json!({}))])]);
    assert!(edited.witness(&limit(5)).contains("made 4 times"));
}
