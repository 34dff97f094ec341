use sprag_sdk::{Episode, Score, checker};

#[checker]
fn check(episode: &Episode) -> Score {
    let mut checked = false;
    for call in episode.calls("*") {
        if !checked && call.writes().iter().any(|path| path.under("public")) {
            return Score::fail("A page was published unchecked.");
        }
        checked = call.succeeded() && call.input()["command"] == "sh check.sh";
    }
    Score::PASS
}
