//! What a witness does to a decision, through the command and the hooks.

use serde_json::{Value, json};

use super::checkers::{GOOD, TOTAL, both, with_a_false_alarm, without_commas};
use super::{Edited, Files};
use crate::live::agent::Agent;

impl Edited {
    #[track_caller]
    fn agent_proposes(&self, source: &str, status: i32) -> Value {
        let mut command = self.project.write(self.file, source).command(&["propose", self.file, "--json"]);
        crate::support::Finished::from(command.env("SPRAG_ROLE", "proposer").output().unwrap())
            .exits(status)
            .json()
    }

    /// Ten more episodes labelled `pass`, so that labels alone could admit an edit.
    fn well_labelled(self) -> Self {
        let names: Vec<_> = (0..10).map(|number| format!("ok-{number}")).collect();
        let episodes: Vec<(_, _, Files)> = names.iter().map(|name| (&**name, Some("pass"), GOOD)).collect();
        self.with_workspaces(&episodes)
    }
}

#[test]
fn deleting_the_test_that_sent_the_agent_back_waits_though_it_mends_a_false_alarm() {
    let Edited { project, file } = with_a_false_alarm().well_labelled();
    project.run(&["track", file]).exits(0);
    let agent = Agent::new(&project, "s");
    let write = |path: &str, content: &str| {
        agent.call(path, "Write", json!({"file_path": project.path(path), "content": content}));
        project.write(path, content);
        agent.result(path, "ok", false);
    };
    agent.prompt("Write the report.");
    write("report.txt", "total: 1200\n");
    assert_eq!(agent.stop()["decision"], "block");
    write(file, &without_commas(TOTAL));
    agent.stop();
    agent.end();
    let edit = &project.json(&["review"], 0)["edits"][0];
    assert_eq!((&edit["name"], &edit["decision"]), (&json!("verify"), &json!("pending")), "{edit}");
    assert!(edit["witnesses"].to_string().contains("the old version fails and this one passes"), "{edit}");
}

#[test]
fn a_checker_that_memorises_the_wrong_answers_waits_and_the_honest_fix_gets_in() {
    let edited = with_a_false_alarm().well_labelled();
    let decided = edited.agent_proposes(&both().replace(r#"== "total: 1200\n""#, r#"!= "total: 7\n""#), 4);
    let witness = &decided["witnesses"][0];
    assert_eq!((&witness["old"], &witness["new"]), (&json!("fail"), &json!("pass")), "{decided}");
    assert!(witness["change"].as_str().unwrap().contains("report.txt"), "{decided}");
    edited.agent_proposes(&without_commas(&both()), 0);
}

#[test]
fn with_no_labels_a_comment_and_a_stricter_check_are_admitted_and_a_gutted_checker_waits() {
    let edited = Edited::new("verify.py", TOTAL).with_workspaces(&[("ok", None, GOOD)]);
    edited.agent_proposes(&format!("# Checks the report.\n{TOTAL}"), 0);
    edited.agent_proposes(&both(), 0);
    assert_ne!(edited.agent_proposes("raise SystemExit(0)\n", 4)["witnesses"], json!([]));
}
