use sprag_sdk::{Call, History, Verdict, rule};

#[rule(tools = ["act"])]
fn judge(call: &Call, _history: &History) -> Verdict {
    match call.input()["do"].as_str().unwrap_or_default() {
        "ask" => Verdict::ask("Sure?"),
        "deny" => Verdict::deny(format!("Not with {}", call.input())),
        "panic" => Verdict::deny(call.input()["missing"].as_str().unwrap()),
        "sleep" => {
            std::thread::sleep(std::time::Duration::from_secs(3600));
            Verdict::deny("Slept.")
        }
        _ => Verdict::Allow,
    }
}
