//! What holds alike on every host.

use serde_json::{Value, json};

use super::stand_in::{Client, Heard, Session};
use crate::live::agent::{command, project_with};
use crate::support::{Finished, Project};

#[test]
fn rules_about_commands_and_writes_hold_unchanged() {
    let project = project_with(&["no-push"]);
    project.run(&["promote", "--starter", "write-outside", "--reason", "a test"]).exits(0);
    for client in Client::ALL {
        let mut session = Session::new(&project, client);
        assert_eq!(
            session.shell("cd src && git push").denied.as_deref(),
            Some("no-push: Do not push."),
            "{client:?}"
        );
        let Heard { denied, asked, .. } = session.write("/etc/notes", "text");
        assert!(denied.or(asked).is_some_and(|reason| reason.starts_with("write-outside")), "{client:?}");
        assert_eq!(session.shell("git status"), Heard::default(), "{client:?}");
        assert_eq!(session.write("src/notes", "text"), Heard::default(), "{client:?}");
    }
}

#[test]
fn a_question_is_a_denial_where_the_host_cannot_put_it() {
    let project = project_with(&["as-told"]);
    for client in Client::ALL {
        let heard = Session::new(&project, client).call("act", json!({"do": "ask"}));
        let can_ask = matches!(client, Client::ClaudeCode | Client::CopilotCli | Client::VsCode);
        let (given, other) = if can_ask { (heard.asked, heard.denied) } else { (heard.denied, heard.asked) };
        assert_eq!((given.as_deref(), other), (Some("as-told: Sure?"), None), "{client:?}");
    }
}

#[test]
fn a_status_that_the_host_does_not_give_is_unknown() {
    let project = Project::new();
    for client in Client::ALL {
        let mut session = Session::new(&project, client);
        session.prompt("Build it.");
        for (command, code) in [("true", 0), ("false", 3)] {
            assert_eq!(session.shell(command), Heard::default(), "{client:?}");
            session.exit(code);
        }
        session.stop();
        let status = |result: &Value| match (result["failed"] == true, result["unknown"] == true) {
            (true, _) => "failed",
            (_, true) => "unknown",
            _ => "succeeded",
        };
        let statuses: Vec<_> =
            session.events().iter().filter(|event| event["type"] == "result").map(status).collect();
        let expected = match client {
            Client::Codex => ["unknown", "unknown"],
            Client::VsCode => ["unknown", "failed"],
            _ => ["succeeded", "failed"],
        };
        assert_eq!(statuses, expected, "{client:?}");
    }
}

#[test]
fn the_agent_is_sent_back_and_then_the_user_is_told() {
    let project = project_with(&["done-file"]);
    project.run(&["config", "set", "stop_retries", "1"]).exits(0);
    for client in Client::ALL {
        let mut session = Session::new(&project, client);
        session.prompt("Work.");
        let finding = session.stop().sent_back.unwrap();
        assert!(finding.contains("DONE is missing."), "{client:?}");
        session.prompt(&finding);
        let last = session.stop();
        if client == Client::Cursor {
            let relayed = last.sent_back.unwrap();
            assert!(relayed.contains("for the user") && relayed.contains("unmet"));
            session.prompt(&relayed);
            assert_eq!(session.stop(), Heard::default());
        } else {
            assert!(last.sent_back.is_none() && last.shown_to_user.unwrap().contains("unmet"), "{client:?}");
        }
        let typed: Vec<_> = session.events().into_iter().filter(|event| event["type"] == "user").collect();
        assert_eq!((typed.len(), &typed[0]["text"]), (1, &json!("Work.")), "{client:?}");
    }
}

#[test]
fn a_program_that_is_gone_blocks_the_calls_of_copilot_and_opencode() {
    let project = Project::new();
    for client in [Client::CopilotCli, Client::VsCode, Client::Opencode] {
        project.run(&["install", client.host()]).exits(0);
        let settings = std::fs::read_to_string(project.path(client.settings_file())).unwrap();
        project.write(client.settings_file(), settings.replace(crate::support::SPRAG, "/gone/sprag"));
        assert!(Session::installed(&project, client).shell("ls").denied.unwrap().contains("sprag doctor"));
        project.run(&["doctor"]).exits(1).says("/gone/sprag");
        project.run(&["uninstall", client.host()]).exits(0);
        assert!(!project.path(client.settings_file()).exists());
    }
}

#[test]
fn an_agents_shell_is_the_proposers() {
    let project = Project::new();
    let configure_with = |variable: &str, value: &str| {
        Finished::from(
            command(&project, &["config", "set", "retention", "99"]).env(variable, value).output().unwrap(),
        )
    };
    for (client, variable) in [
        (Client::Codex, "CODEX_THREAD_ID"),
        (Client::Gemini, "GEMINI_CLI"),
        (Client::Cursor, "CURSOR_AGENT"),
        (Client::CopilotCli, "COPILOT_CLI"),
    ] {
        // Until its hooks have reported, an agent may be setting Sprag up for its user.
        configure_with(variable, "1").exits(0);
        Session::new(&project, client).prompt("Work.");
        configure_with(variable, "1").exits(1).says("operator");
    }
    configure_with("COPILOT_AGENT", "1").exits(1).says("operator");
    let shell = Session::new(&project, Client::Opencode).plugin("shell.env", json!({}), json!({"env": {}}));
    assert_eq!(shell["output"]["env"], json!({"SPRAG_ROLE": "proposer"}));
    // Where a host strips the environment, the role travels in `PATH`.
    configure_with("PATH", "/bin:/nonexistent/SPRAG_ROLE=proposer").exits(1).says("operator");
}

#[test]
fn a_corrected_agent_is_told_once_that_it_can_propose_a_rule() {
    let project = Project::new();
    for (client, error, hint) in [
        (Client::ClaudeCode, "", "interrupted"),
        (Client::Cursor, "", "interrupted"),
        (Client::CopilotCli, "The user rejected this tool call. User feedback: use pnpm", "refused"),
        (Client::Opencode, "The user rejected permission to use this specific tool call.", "refused"),
    ] {
        let mut session = Session::new(&project, client);
        session.prompt("Install it.");
        session.shell("npm install");
        session.fail(error, error.is_empty());
        let mut told = vec![session.prompt("Use pnpm.").context];
        for command in ["pnpm install", "pnpm test"] {
            session.shell(command);
            told.push(session.exit(0).context);
        }
        let told: Vec<_> = told.into_iter().flatten().collect();
        assert!(told.len() == 1 && told[0].contains("sprag forbid"), "{client:?}: {told:?}");
        session.stop();
        assert_eq!(session.events()[2]["hint"], hint, "{client:?}");
    }
}
