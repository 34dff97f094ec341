//! Real transcripts, against counts that were made independently of Sprag.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};

use sprag_import::redact::Redactor;
use sprag_import::{Reason, discover, read_episodes};
use sprag_model::{Episode, Label};

use crate::support::{read, read_path};

fn data() -> Option<PathBuf> {
    let data = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data");
    if !data.is_dir() {
        let _ = writeln!(std::io::stderr(), "skipped: ../shared is not present");
    }
    data.is_dir().then_some(data)
}

fn counts(episodes: &[Episode]) -> [usize; 4] {
    let labelled = |label| episodes.iter().filter(|episode| episode.label == Some(label)).count();
    [
        episodes.len(),
        episodes.iter().flat_map(Episode::calls).count(),
        labelled(Label::Pass),
        labelled(Label::Fail),
    ]
}

#[test]
fn every_file_agrees_with_its_counts() {
    let Some(data) = data() else { return };
    let table = std::fs::read_to_string(data.join("counts.tsv")).unwrap();
    let mut differences = Vec::new();
    for row in table.lines().skip(1) {
        let cells: Vec<_> = row.split('\t').collect();
        let (episodes, summary) =
            read_path(&data.join(cells[0])).unwrap_or_else(|error| panic!("{row}: {error}"));
        let found = counts(&episodes).map(|count| count.to_string());
        let format = summary.format.map(|format| format.as_str());
        let empty = summary.skipped.iter().any(|skipped| skipped.reason == Reason::Empty);
        if found != cells[2..] || (format != Some(cells[1]) && !empty) {
            differences.push(format!("{row}: {format:?} {found:?}"));
        }
    }
    assert!(table.lines().count() > 200);
    assert_eq!(differences, [""; 0]);
}

/// The table lists a trial twice, once for each of its transcripts. As a folder it is one episode, from the
/// transcript that lost no call.
#[test]
fn a_harbor_trial_is_one_episode() {
    let Some(data) = data() else { return };
    let sources = discover(&[data.join("harbor/kimi_k2.5")]).unwrap();
    assert_eq!(sources.len(), 18);
    for source in sources {
        let (episodes, _) = read(&source).unwrap();
        assert_eq!(episodes, read_path(&source.path.join("agent/claude-code.txt")).unwrap().0);
        assert!(source.path.ends_with(&episodes[0].name));
    }
}

#[test]
fn all_episodes_have_their_own_names_and_survive_export() {
    let Some(data) = data() else { return };
    let (mut names, redactor) = (BTreeSet::new(), Redactor::new(&[0; 32]));
    for source in discover(std::slice::from_ref(&data)).unwrap() {
        // One episode of each file keeps the test quick.
        let (episodes, _) = read(&source).unwrap();
        assert!(episodes.iter().all(|episode| names.insert(episode.name.clone())), "{source:?}");
        if let Some(mut episode) = episodes.into_iter().next() {
            redactor.episode(&mut episode);
            let mut again = read_episodes(&serde_json::to_vec(&episode).unwrap(), "export").unwrap();
            Redactor::new(&[1; 32]).episode(&mut again[0]);
            assert!(again == [episode], "{source:?}");
        }
    }
    assert!(names.contains("gpt-4o-airline/41.2"));
}

#[test]
fn the_airline_data_has_nothing_to_redact() {
    let Some(data) = data() else { return };
    let (mut episodes, _) = read_path(&data.join("tau-bench/gpt-4o-airline.json")).unwrap();
    let redactor = Redactor::new(&[0; 32]);
    episodes.iter_mut().for_each(|episode| redactor.episode(episode));
    assert_eq!((episodes.len(), redactor.replaced()), (200, 0));
}
