use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::Value;

use super::shell;
use crate::Opacity;

/// `bash -n` parses without running anything.
fn bash_parses(text: &str) -> bool {
    let mut bash =
        Command::new("bash").arg("-n").stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    _ = bash.stdin.take().unwrap().write_all(text.as_bytes());
    bash.wait().unwrap().success()
}

#[test]
fn real_commands_are_read_unless_bash_refuses_them_too() {
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../shared/data/shell/terminal-bench.jsonl");
    let Ok(episodes) = std::fs::read_to_string(file) else {
        _ = writeln!(std::io::stderr(), "real commands: skipped: ../shared is not present");
        return;
    };
    let (mut total, mut opaque) = (0, 0);
    for line in episodes.lines() {
        let episode: Value = serde_json::from_str(line).unwrap();
        for text in episode["events"]
            .as_array()
            .unwrap()
            .iter()
            .filter_map(|event| event["input"]["command"].as_str())
        {
            let opacity = shell(text).opacity;
            assert_ne!(opacity, Some(Opacity::Limit), "{text}");
            assert!(opacity != Some(Opacity::Syntax) || !bash_parses(text), "{text}");
            total += 1;
            opaque += usize::from(opacity.is_some());
        }
    }
    assert_eq!(total, 8652);
    assert!(opaque * 50 <= total, "{opaque} are opaque");
}
