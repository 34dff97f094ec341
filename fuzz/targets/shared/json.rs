//! Mutates lines of JSON so that they stay JSON, which most changes to their bytes would not.

use fastrand::Rng;
use serde_json::{Value, json};

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, room: usize, seed: u32| {
    let mut random = Rng::with_seed(seed.into());
    let mutated = (random.u8(..4) > 0).then(|| mutated(&data[..size], &mut random)).flatten();
    match mutated.filter(|mutated| mutated.len() <= room) {
        Some(mutated) => {
            data[..mutated.len()].copy_from_slice(mutated.as_bytes());
            mutated.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(data, size, room),
    }
});

fn mutated(bytes: &[u8], random: &mut Rng) -> Option<String> {
    let lines: Result<Vec<Value>, _> = serde_json::Deserializer::from_slice(bytes).into_iter().collect();
    let mut all = Value::from(lines.ok()?);
    let other = some_part(&mut all, random).clone();
    match (some_part(&mut all, random), random.u8(..4)) {
        (Value::Array(items), 0) if !items.is_empty() => _ = items.remove(random.usize(..items.len())),
        (Value::Array(items), 1 | 2) if !items.is_empty() => {
            items.insert(random.usize(..=items.len()), random.choice(items.iter())?.clone());
        }
        (Value::Object(fields), 0 | 1) => {
            let key = random.choice(fields.keys())?.clone();
            let value = fields.remove(&key)?;
            fields.extend(random.bool().then(|| (mutated_text(&key), value)));
        }
        (Value::Object(fields), 2) => _ = fields.insert(mutated_text(""), other),
        (Value::String(text), 0..3) => *text = mutated_text(text),
        (part, _) => {
            let odd = json!([
                null,
                true,
                "",
                "é\u{1b}\n",
                -1,
                1e300,
                u64::MAX,
                i64::MIN,
                [],
                {},
                other.to_string()
            ]);
            *part = if random.bool() { other } else { random.choice(odd.as_array()?)?.clone() };
        }
    }
    Some(all.as_array()?.iter().map(|line| format!("{line}\n")).collect())
}

fn some_part<'a>(value: &'a mut Value, random: &mut Rng) -> &'a mut Value {
    let count = value.as_array().map(Vec::len).or(value.as_object().map(|fields| fields.len())).unwrap_or(0);
    if count == 0 || random.u8(..8) == 0 {
        return value;
    }
    let at = random.usize(..count);
    let part = match value {
        Value::Object(fields) => fields.values_mut().nth(at).unwrap(),
        items => &mut items[at],
    };
    some_part(part, random)
}

/// libFuzzer knows the dictionary, and the strings with which the code has compared its input.
fn mutated_text(text: &str) -> String {
    let mut bytes = [text.as_bytes(), &[0; 40]].concat();
    let length = libfuzzer_sys::fuzzer_mutate(&mut bytes, text.len(), text.len() + 40);
    String::from_utf8_lossy(&bytes[..length]).into_owned()
}
