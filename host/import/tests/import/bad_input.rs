//! Damaged files, other files, and limits.

use std::ops::ControlFlow;

use sprag_import::{Format, discover, limits};

use crate::support::{folder, import, notes, outline, read, read_path, refusal};

fn said(text: &str) -> String {
    format!(r#"{{"type":"user","sessionId":"s","message":{{"content":"{text}"}}}}"#)
}

#[test]
fn a_damaged_line_costs_no_other() {
    let line = said("b");
    for cut in (1..line.len()).filter(|&cut| !line[..cut].ends_with([',', ':'])) {
        let text = format!("[warning] slow\n{}\n{}\n\n{}\n", said("a"), &line[..cut], said("c"));
        let (episodes, summary) = import(&text).unwrap();
        assert_eq!(outline(&episodes[0]), ["user: a", "user: c"], "{text}");
        assert_eq!(notes(&summary), ["line 1 and 1 more: a line that is not JSON"]);
    }
}

#[test]
fn broken_characters_cost_only_themselves() {
    let text = format!(
        "{}\n{}",
        said(r"\ud83d NaN \\ud83d \ud83d\ude00 \ude00"),
        said("a~b").replace('{', "{\"n\":NaN,")
    );
    let bytes: Vec<_> = text.bytes().map(|byte| if byte == b'~' { 0xff } else { byte }).collect();
    let (episodes, summary) = import(bytes).unwrap();
    assert_eq!(outline(&episodes[0]), ["user: \u{fffd} NaN \\ud83d 😀 \u{fffd}", "user: a\u{fffd}b"]);
    assert_eq!(notes(&summary), ["line 2: bytes that are not UTF-8"]);
}

#[test]
fn an_array_is_read_across_chunks_and_up_to_a_cut() {
    let run = format!(
        r#"{{"task_id": 1, "traj": [{{"role": "user", "content": "{}"}}]}}"#,
        r#"]}\"\\ "#.repeat(999)
    );
    let text = format!("[{}]", vec![run; 60].join(",\n"));
    for (cut, count) in [(0, 60), (1, 60), (2, 59), (100, 59)] {
        let (episodes, summary) = import(&text[..text.len() - cut]).unwrap();
        assert_eq!((episodes.len(), summary.skipped.len()), (count, usize::from(cut > 0)), "{cut}");
    }
}

#[test]
fn a_whole_number_names_the_same_task_with_a_point() {
    let (episodes, _) = import(r#"[{"task_id": 12.0, "trial": 1.0, "traj": []}]"#).unwrap();
    assert_eq!((&*episodes[0].name, episodes[0].task.as_deref()), ("runs/12.1", Some("12")));
}

#[test]
fn other_files_are_skipped_in_a_folder_and_refused_by_name() {
    let folder = folder(&[
        ("a.jsonl", b"\n"),
        ("b.json", br#"{"name": "app", "events": [1]}"#),
        ("c.json", b"{\n \"simulations\": ["),
        ("d.gz", b"\x1f\x8b\x08\x00"),
        (".git/e.jsonl", said("a").as_bytes()),
        ("f/g.jsonl", said("a").as_bytes()),
    ]);
    let sources = discover(&[folder.path().into()]).unwrap();
    let found: Vec<_> = sources.iter().map(|source| notes(&read(source).unwrap().1).concat()).collect();
    assert_eq!(
        found,
        [
            "the file is empty",
            "the file is not a transcript",
            "line 2: not JSON: EOF while parsing a list (column 17)",
            "the compressed file is damaged: unexpected end of file",
            "",
        ]
    );
    assert!(read_path(&sources[1].path).unwrap_err().cause.contains("`--format` takes sprag, claude-code"));
    let summary = sources[4].read(Some(Format::Codex), &mut |_| panic!("not asked for")).unwrap();
    assert_eq!(notes(&summary), ["the file is in the format `claude-code`, which was not asked for"]);
    assert!(discover(&[folder.path().join("z")]).unwrap_err().to_string().starts_with("cannot read `"));
}

#[test]
fn reading_stops_when_asked() {
    let folder = folder(&[("a.jsonl", b"{\"events\": []}\n{\"events\": []}\nnot JSON\n")]);
    let summary = discover(&[folder.path().into()]).unwrap()[0].read(None, &mut |_| ControlFlow::Break(()));
    assert_eq!(summary.unwrap().episodes, 1);
}

#[test]
fn nesting_has_a_limit() {
    let nested = |levels| {
        let input = "[".repeat(levels) + &"]".repeat(levels);
        format!(r#"{{"events": [{{"type": "call", "tool": "t", "input": {input}}}]}}"#)
    };
    assert_eq!(import(nested(limits::NESTING)).unwrap().0.len(), 1);
    for levels in [limits::NESTING + 1, 100_000] {
        assert_eq!(refusal(nested(levels)), "line 1: JSON is nested deeper than the limit of 100 levels");
    }
}

#[test]
fn lines_and_files_have_a_limit() {
    let folder = folder(&[("a.jsonl", format!("{}\n", said("a")).as_bytes())]);
    let (path, start) = (folder.path().join("a.jsonl"), said("a").len() as u64 + 1);
    for (size, message) in [
        (start + limits::RECORD_BYTES as u64 + 1, "line 2: a record is larger than the limit of 128 MiB"),
        (limits::FILE_BYTES + 1, "the file is larger than the limit of 16 GiB; split it"),
    ] {
        std::fs::File::options().write(true).open(&path).unwrap().set_len(size).unwrap();
        assert_eq!(read_path(&path).unwrap_err().to_string(), message);
    }
}

#[test]
fn a_document_past_the_limit_is_read_episode_by_episode() {
    let padding = "a".repeat(limits::RECORD_BYTES / 4);
    let item = format!(r#"{{"id": 1, "task_id": 1, "messages": [], "padding": "{padding}"}}"#);
    for (opening, between, task) in [
        (r#"{"eval": {"task": "t"}, "samples": ["#, ",\n  ", "t/1"),
        (r#"{"info": {"environment_info": {"domain_name": "d"}}, "tasks": [], "simulations": ["#, ",", "d/1"),
    ] {
        let text = format!(r#"{opening}{}], "rest": [{{"a": "]"}}]}}"#, [&*item; 5].join(between));
        let (episodes, summary) = import(text).unwrap();
        assert_eq!((episodes.len(), episodes[4].task.as_deref(), notes(&summary)), (5, Some(task), vec![]));
    }
    let other = format!(r#"{{"events": [{}]}}"#, [&*item; 5].join(","));
    assert_eq!(refusal(other), "line 1: a record is larger than the limit of 128 MiB");
}

#[test]
fn a_working_directory_counts_for_each_call() {
    let calls = [r#"{"type": "tool_use"}"#; 5000].join(",");
    let cwd = "/a".repeat(1 << 19);
    let reply = format!(r#"{{"type": "assistant", "cwd": "{cwd}", "message": {{"content": [{calls}]}}}}"#);
    let text = format!("{}\n{reply}", said("a"));
    assert_eq!(refusal(text), "line 2: an episode is larger than the limit of 256 MiB");
}
