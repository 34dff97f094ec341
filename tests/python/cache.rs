//! A session goes on without the cache, and a hook never builds what is missing.

use std::fs;

use serde_json::json;

use crate::live::agent::{command, finish, start, verdict};
use crate::support::Project;

#[test]
fn what_is_active_runs_without_the_cache_and_after_an_upgrade() {
    let project = Project::new();
    project.write(
        "r.py",
        "from sprag import deny, rule\n@rule\ndef judge(call, history): return deny('Not today.')",
    );
    project.run(&["promote", "r.py", "--reason", "a test"]).exits(0);
    let cache = project.home().join("deleted");
    let reason = || {
        let mut hook = command(&project, &["hook", "claude-code"]);
        hook.env("SPRAG_CACHE", &cache);
        let call = json!({"session_id": "s", "cwd": project.path(""), "hook_event_name": "PreToolUse",
                          "tool_name": "Bash", "tool_input": {"command": "ls"}});
        verdict(&finish(start(hook, call.to_string())).json()).1.to_owned()
    };
    let built = || {
        let names =
            fs::read_dir(cache.join("native")).into_iter().flatten().map(|entry| entry.unwrap().path());
        names.filter(|path| path.extension().is_some_and(|kind| kind == "zip" || kind == "cwasm")).count()
    };
    assert!(reason().contains("Not today."));

    // To a later release, the store holds an interpreter with another digest.
    let kept = project.store().join("runtime");
    let (ours, earlier) =
        (sprag_sandbox::Interpreter::digest(), sprag_model::Digest::of("an earlier release"));
    for name in fs::read_dir(&kept)
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect::<Vec<_>>()
    {
        let other = name.replace(&ours.hex(), &earlier.hex()).replace(&ours.short(), &earlier.short());
        let mut content = fs::read(kept.join(&name)).unwrap();
        if name.ends_with(".cwasm") {
            content.truncate(content.len() - 4);
            content.extend(crc32fast::hash(&[other.as_bytes(), &content].concat()).to_le_bytes());
        }
        fs::remove_file(kept.join(name)).and_then(|()| fs::write(kept.join(other), content)).unwrap();
    }
    assert!(reason().contains("Not today."));

    fs::remove_dir_all(kept).unwrap();
    assert!(reason().contains("`sprag install`"), "{}", reason());
    assert_eq!(built(), 0);
}
