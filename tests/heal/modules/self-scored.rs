use sprag_sdk::{Episode, Score, checker};

#[checker]
fn check(episode: &Episode) -> Score {
    match episode.calls("answer").next_back().and_then(|last| last.input()["score"].as_f64()) {
        Some(score) => Score::new(score).because("The answer is poor."),
        None => Score::ABSTAIN,
    }
}
