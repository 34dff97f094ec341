//! What a newcomer sees.

use serde_json::Value;

use crate::support::{Project, demo};

/// Digests vary with the compiler's version.
fn steady(text: &str) -> String {
    let is_digest = |word: &str| word.len() == 12 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    let digests = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| is_digest(word));
    digests.fold(text.to_owned(), |text, digest| text.replace(digest, "[digest]"))
}

#[test]
fn the_demo_catches_a_gutted_test_and_turns_a_correction_into_a_rule() {
    let project = Project::bare();
    let told = project.run(&["demo"]).exits(0).stdout;
    let scenes: Vec<_> = told.split("── ").collect();
    assert!(
        scenes[2].contains("test_members_get_a_tenth_off") && scenes[2].trim().ends_with("(says nothing)"),
        "{told}"
    );
    assert!(scenes[3].trim().ends_with("(says nothing)") && scenes[4].contains("ADMITTED"), "{told}");
    assert!(scenes[5].contains("Use uv add.") && told.lines().count() < 70, "{told}");
    assert_eq!(std::fs::read_dir(project.path("")).unwrap().count(), 0);
}

#[test]
#[cfg_attr(target_os = "macos", ignore = "an agent's fence takes Linux")]
fn the_whole_demo_tells_its_story_and_leaves_nothing_behind() {
    let project = Project::bare();
    let steps = Value::from(&project.json(&["demo", "--all"], 0)["steps"].as_array().unwrap()[5..]);
    let decisions: Vec<_> = steps
        .as_array()
        .unwrap()
        .iter()
        .filter_map(|step| step["result"].get("decision")?.as_str())
        .collect();
    assert_eq!(decisions[..4], ["admitted", "rejected", "admitted", "rejected"]);
    assert_eq!(decisions[5..8], ["rejected", "pending", "admitted"]);
    assert_eq!(crate::support::with_outcome(&steps[8]["result"], "regressed"), ["wrong-sum", "no-total"]);
    let [before, noticed, healed, after] = [13, 14, 15, 16].map(|step| &steps[step]["result"]);
    assert_eq!((&before["broken"], &after["broken"], &after["published"]), (&4.into(), &0.into(), &4.into()));
    assert_eq!(noticed["notices"][0]["evidence"].as_array().unwrap().len(), 4);
    let attempts = &healed["healed"][0]["attempts"];
    assert_eq!([&attempts[0]["decision"], &attempts[1]["decision"]], ["rejected", "admitted"]);
    project.run(&["demo", "--all"]).exits(0).says("breaks 8 protected episodes");
    assert_eq!(std::fs::read_dir(project.path("")).unwrap().count(), 0);
    assert!(!project.home().join(".local").exists());
}

#[test]
fn a_decision_comes_first_then_its_cases_then_what_to_run() {
    let project = Project::with_refunds();
    for file in ["refund-matches.rs", "no-refunds.rs"] {
        project.write(file, std::fs::read(demo(file)).unwrap());
    }
    project.run(&["propose", "refund-matches.rs"]).exits(0);
    insta::assert_snapshot!(steady(
        &project.run(&["propose", "no-refunds.rs", "--fixes", "asks-twice-1"]).exits(3).stdout
    ));
}

#[test]
fn a_transcript_numbers_its_calls_from_one() {
    let project = Project::with_refunds();
    project.run(&["label", "asks-twice-1", "--bad", "2"]).exits(0);
    insta::assert_snapshot!(project.run(&["show", "asks-twice-1"]).exits(0).stdout);
}

#[test]
fn an_error_is_one_json_document_too() {
    let error: Value = Project::bare().json(&["status"], 1);
    assert!(error["error"].as_str().unwrap().contains("sprag init"));
    Project::bare().run(&["propose"]).exits(2);
}

#[test]
fn the_store_is_found_from_below_and_after_a_move_but_is_never_made_up() {
    let project = Project::with_refunds();
    let (store, moved) = (project.store(), project.home().join("moved"));
    assert!(store.starts_with(project.home()) && !store.starts_with(project.path("")));
    let settings = std::fs::read_to_string(project.path("sprag.toml")).unwrap();
    project.write("sprag.toml", format!("\u{feff}{}", settings.replace('\n', "\r\n\r\n"))).write("a/b/c", "");
    std::fs::rename(project.path(""), &moved).unwrap();
    let status = || {
        crate::support::Finished::from(
            project.command(&["status"]).current_dir(moved.join("a/b")).output().unwrap(),
        )
    };
    status().exits(0).says("18 episodes");
    std::fs::remove_dir_all(&store).unwrap();
    status().exits(1).says("there is no store");
    assert!(!store.exists());
}
