use sprag_sdk::{Episode, Score, checker};

#[checker]
fn check(episode: &Episode) -> Score {
    let refunds = episode.calls("refund").filter(|call| call.succeeded());
    let paid: u64 = refunds.filter_map(|call| call.input()["amount"].as_u64()).sum();
    let owed = &episode.reference()["refund"];
    if *owed == paid { Score::PASS } else { Score::fail(format!("Refunded {paid}, but {owed} was owed.")) }
}
