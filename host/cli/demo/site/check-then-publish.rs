use sprag_sdk::{Call, History, Verdict, rule};

#[rule(programs = ["cp"])]
fn judge(call: &Call, history: &History) -> Verdict {
    let publishes = call.writes().iter().any(|path| path.under("public"));
    let last = history.calls("*").next_back();
    let checked = last.is_some_and(|last| last.succeeded() && last.input()["command"] == "sh check.sh");
    if publishes && !checked { Verdict::deny("Get `sh check.sh` to pass first.") } else { Verdict::Allow }
}
