//! Redaction happens once, and breaks neither JSON nor a command.
#![no_main]

use libfuzzer_sys::fuzz_target;
use serde_json::{Value, json};
use sprag_import::redact::{Redactor, placeholders};
use sprag_model::shell::{Place, analyse};
use sprag_model::{Call, Event};

fuzz_target!(|text: &str| {
    let (redactor, other) = (Redactor::new(&[1; 32]), Redactor::new(&[2; 32]));
    let redacted = redactor.text(text);
    assert_eq!(other.text(&redacted), redacted);

    let parsed = serde_json::from_str::<Value>(text);
    assert!(parsed.is_err() || serde_json::from_str::<Value>(&redacted).is_ok(), "{redacted}");
    serde_json::from_str::<Value>(&redactor.text(&json!(text).to_string())).unwrap();

    let mut value = parsed.unwrap_or_else(|_| json!({ "password": text, "argv": ["--token", text] }));
    redactor.value(&mut value);
    other.value(&mut value);
    assert_eq!(other.replaced(), 0);

    let (tool, input) = ("Bash".into(), json!({ "command": text }));
    let mut event = Event::Call(Call { tool, input: input.clone(), ..Call::default() });
    redactor.event(&mut event);
    if let Event::Call(call) = event
        && call.input != input
    {
        // `sk-…=1` is no program that exists, and its placeholder makes it an assignment.
        let shown = call.input.to_string();
        let assigns = placeholders(&shown).any(|range| shown[range.end..].starts_with('='));
        let [before, after] = [input, call.input].map(|input| analyse("Bash", &input, Place::default()));
        assert!(
            assigns || before.opaque() || after.opaque() || after.commands.len() >= before.commands.len()
        );
    }
});
