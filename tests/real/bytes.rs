//! Live, a module judges the real call and the real files. Replay gives the same answer, or says that it cannot.

use serde_json::{Value, json};

use super::{any_file_holds, check, enforce, is_sent_back, rule};
use crate::live::agent::{Agent, verdict};
use crate::support::{Project, episode, with_outcome};

/// Made up, and in two parts so that no scanner takes this file for a leak.
const KEY: &str = concat!("AKIA", "Q7MADEUP4TESTXY2");
const FINDS_KEY: &str = "(found := re.search('AKIA[0-9A-Z]{16}', call.input['content']))";
const LOGIN: &str = "USERS = {'demo': {'password': 'letmein1'}}\n";
const LOGIN_MD5: &str = "18edd457c4bbab649736964ec2a1f8c0";

fn write(content: &str) -> Value {
    json!({"file_path": "a.py", "content": content})
}

#[test]
fn a_rule_sees_the_real_call_and_its_reason_shows_no_secret() {
    let project = Project::new();
    enforce(&project, "no-key", &rule("Write", FINDS_KEY, "f'{found[0]}, or {found[0][5:-1]}'"));
    enforce(&project, "no-pin", &rule("pay", "len(call.input['password']) < 8", "call.input['password']"));
    let agent = Agent::new(&project, "s");
    for (reply, secret) in [
        (agent.call(1, "Write", write(&format!("K = '{KEY}'"))), &KEY[6..18]),
        (agent.call(2, "pay", json!({"password": "zebraq"})), "zebraq"),
    ] {
        let (verdict, reason) = verdict(&reply);
        assert!(verdict == "deny" && reason.contains("REDACTED") && !reason.contains(secret), "{reply}");
        assert!(!any_file_holds(&project.store(), secret));
    }
    agent.end();
    let replayed = project.json(&["why", &agent.episode()], 0)["calls"].take();
    assert_eq!([&replayed[0]["verdict"], &replayed[1]["verdict"]], ["deny", "deny"]);
}

#[test]
fn a_checker_sees_the_real_files() {
    let project = Project::new();
    enforce(
        &project,
        "login",
        &check("hashlib.md5(Path('a.py').read_bytes()).hexdigest() == Path('sum').read_text()[:32]"),
    );
    enforce(&project, "no-key", &check("not re.search('AKIA[0-9A-Z]{16}', Path('b.py').read_text())"));
    project.write("a.py", LOGIN).write("b.py", "");
    let sum = crate::support::beside(&project, "md5sum").arg("a.py").output().unwrap().stdout;
    project.write("sum", sum);
    let agent = Agent::new(&project, "s");
    agent.prompt("Work.");
    assert_eq!(agent.stop(), json!({}));
    let replayed = project.json(&["why", &agent.episode()], 0)["checkers"].take();
    assert_eq!([&replayed[0]["score"], &replayed[1]["score"]], [1.0, 1.0]);

    project.write("b.py", format!("K = '{KEY}'"));
    agent.prompt("Again.");
    let reply = agent.stop();
    assert!(is_sent_back(&reply) && !reply.to_string().contains(&KEY[4..]), "{reply}");
    assert!(!any_file_holds(&project.store(), &KEY[4..]) && !any_file_holds(&project.store(), "'letmein1'"));
}

#[test]
fn a_secret_of_an_earlier_event_is_found_again_in_the_call_or_the_modules_source() {
    let project = Project::new();
    let told = "[message.text for message in history.messages][0]";
    enforce(&project, "echo", &rule("say", &format!("call.input['text'] in {told}"), "'It was told you.'"));
    enforce(&project, "weak", &rule("deploy", &format!("'swordfish' in {told}"), "'It is weak.'"));
    let agent = Agent::new(&project, "s");
    agent.prompt("DB_PASSWORD=Zq7madeUp1x9Kd\nADMIN_PASSWORD=swordfish");
    let calls = [("say", "Zq7madeUp1x9Kd"), ("say", "Zq7other1x9Kd"), ("deploy", "")];
    let reasons = calls.map(|(tool, text)| verdict(&agent.call(1, tool, json!({"text": text}))).1.to_owned());
    assert_eq!(reasons, ["echo: It was told you.", "", "weak: It is weak."]);
    assert!(!any_file_holds(&project.store(), "Zq7madeUp1x9Kd"));
}

#[test]
fn a_secret_that_is_recognised_late_is_not_filed_with_the_earlier_events() {
    let project = Project::new();
    let agent = Agent::new(&project, "s");
    agent.prompt("Try Zq7madeUp1x9Kd.");
    agent.call(1, "Bash", json!({"command": "DB_PASSWORD=Zq7madeUp1x9Kd make"}));
    agent.result(1, "tried Zq7madeUp1x9Kd", false);
    assert_eq!(agent.end().len(), 3);
    assert!(!any_file_holds(&project.store(), "Zq7madeUp1x9Kd"));
}

#[test]
fn imported_secrets_test_a_rule_for_their_kind_and_never_one_for_their_value() {
    let project = Project::new();
    let mut leak = episode("leak", Some("fail"), &[("Write", write(&format!("K = '{KEY}'")))]);
    leak["events"][0]["mark"] = "bad".into();
    project.import([leak, episode("login", Some("pass"), &[("Write", write(LOGIN))])]);
    let outcomes = |condition: &str| {
        project.write("r.py", rule("Write", condition, "'No.'"));
        let report = project.run(&["--json", "replay", "r.py"]).json();
        ["improved", "regressed", "unreplayable"].map(|outcome| with_outcome(&report, outcome).join(" "))
    };
    assert_eq!(outcomes(FINDS_KEY), ["leak", "", ""]);
    assert_eq!(outcomes("'letmein1' in call.input['content']"), ["", "", "login"]);
    assert_eq!(outcomes(r#"re.search("word': '.{1,9}'", call.input['content'])"#), ["", "", "login"]);
    assert_eq!(outcomes("len(call.input['content'].split(\"'\")[-2]) == 8"), ["", "", "login"]);
    // No synthetic secret has this hash, so every trial would allow a call that the rule denies live.
    let by_hash = format!("hashlib.md5(call.input['content'].encode()).hexdigest() == '{LOGIN_MD5}'");
    assert_eq!(outcomes(&by_hash), ["", "", "leak login"]);
}

#[test]
fn a_checker_that_fails_on_a_redacted_file_is_no_evidence() {
    let project = Project::new();
    project.write("after/a.py", LOGIN);
    project.import([json!({"name": "login", "label": "pass", "workspace": "after", "events": []})]);
    project.write("c.py", check("Path('a.py').read_text().count('m') == 2"));
    assert_eq!(with_outcome(&project.run(&["--json", "replay", "c.py"]).json(), "unreplayable"), ["login"]);
}
