use sprag_sdk::{Episode, Score, checker};

#[checker(workspace)]
fn check(_episode: &Episode) -> Score {
    if std::fs::read("/workspace/DONE").is_ok() { Score::PASS } else { Score::fail("DONE is missing.") }
}
