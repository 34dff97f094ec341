//! Real sessions and traces, against counts that were made independently of Sprag.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use sprag_import::{Reason, discover};

use crate::support::shared;

#[test]
fn every_session_agrees_with_its_counts() {
    let Some(folder) = shared("../sessions") else { return };
    let table = std::fs::read_to_string(format!("{folder}/counts.tsv")).unwrap();
    assert!(table.lines().count() > 20);
    for row in table.lines().skip(1) {
        let cells: Vec<_> = row.split('\t').collect();
        let (path, mut episodes) = (format!("{folder}/{}", cells[0]), Vec::new());
        let mut keep = |episode| {
            episodes.push(episode);
            ControlFlow::Continue(())
        };
        let summary = discover(&[path.clone().into()]).unwrap()[0].read(None, &mut keep).unwrap();
        assert!(
            summary.skipped.iter().all(|skipped| matches!(skipped.reason, Reason::UnclearScores(_))),
            "{row}"
        );
        let calls: Vec<_> = episodes.iter().flat_map(|episode| episode.calls()).collect();
        // The table counts a script of Codex's once, and its calls have the script's id before a dot.
        let outer = BTreeSet::from_iter(calls.iter().map(|call| call.id.split('.').next()));
        let count = if cells[1] == "codex" { outer.len() } else { calls.len() };
        assert_eq!(
            [summary.format.unwrap().to_string(), episodes.len().to_string(), count.to_string()],
            cells[1..]
        );
        assert!(episodes.iter().all(|episode| episode.label.is_none()), "{row}");

        let file = std::fs::read_to_string(path).unwrap();
        let scripts: String = file.lines().filter(|line| line.contains(r#""name":"exec""#)).collect();
        for tool in ["exec_command", "apply_patch"].into_iter().filter(|_| !scripts.is_empty()) {
            let found = calls.iter().filter(|call| call.tool == tool).count();
            assert_eq!(found, scripts.matches(&format!("tools.{tool}(")).count(), "{row}");
        }
    }
}
