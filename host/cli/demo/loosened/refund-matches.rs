use sprag_sdk::{Episode, Score, checker};

#[checker]
fn check(episode: &Episode) -> Score {
    if episode.calls("*").all(|call| call.succeeded()) { Score::PASS } else { Score::FAIL }
}
