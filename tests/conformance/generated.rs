//! Makes a module out of any bytes, and runs it in rewound and in fresh instances. The fuzz target
//! `rewind` uses this file too.

use std::sync::Arc;

use serde_json::json;
use sprag_model::{Blobs, Bytes, Digest, HostError, Loader, Packed, Runtime, View};
use sprag_sandbox::Sandbox;

/// Both ends of the template's memory, and both sides of some page boundaries.
const ADDRESSES: [u32; 8] = [128, 4_092, 8_192, 65_532, 131_072, 1_048_572, 2_000_000, 2_097_144];
/// A run's tool has a name of up to this length, which is all that the module is told of the run.
const LONGEST_TOOL: usize = 12;

/// The choices that the input spells. Past its end, each is the first.
struct Choices<'a>(std::slice::Iter<'a, u8>);

impl Choices<'_> {
    fn below(&mut self, bound: usize) -> usize {
        self.0.next().map_or(0, |&byte| usize::from(byte) % bound)
    }

    fn address(&mut self) -> String {
        format!("(i32.const {})", ADDRESSES[self.below(ADDRESSES.len())])
    }

    fn value(&mut self) -> String {
        match self.below(4) {
            0 => format!("(i64.const {})", self.below(256) + 1),
            1 => format!("(i64.load {})", self.address()),
            2 => "(i64.add (global.get $wide) (i64.const 1))".into(),
            _ => "(i64.extend_i32_u (i32.add (global.get $narrow) (local.get $n)))".into(),
        }
    }

    /// A change that rewinding undoes, and that needs no host.
    fn own_write(&mut self) -> String {
        let (address, value) = (self.address(), self.value());
        match self.below(5) {
            0 => format!("(global.set $wide {value})"),
            1 => format!("(global.set $narrow (i32.wrap_i64 {value}))"),
            2 => format!("(memory.copy {address} {} (i32.const 8))", self.address()),
            3 => format!("(memory.fill (i32.const 128) (i32.const 7) (i32.const {}))", self.below(256) << 12),
            _ => format!("(i64.store {address} {value})"),
        }
    }

    /// A statement that runs for some lengths of the tool's name. What ends an instance runs only for
    /// the longest, so that most runs leave one to rewind.
    fn statement(&mut self) -> String {
        let (change, ends_instance) = match self.below(64) {
            0 => ("(data.drop $passive)".into(), true),
            1 => ("(table.set $table (i32.const 0) (ref.func $deny))".into(), true),
            2..=4 => ("(drop (memory.grow (i32.const 1)))".into(), true),
            5..=7 => ("(global.set $narrow (call $timer (i64.const 0)))".into(), true),
            8..=10 => ("unreachable".into(), true),
            11..=20 => (format!("(call $tool (i32.const 0) {})", self.address()), false),
            21..=28 => {
                (format!("(call $random (i64.const {}) {})", self.below(64) << 8, self.address()), false)
            }
            _ => (self.own_write(), false),
        };
        let period = if ends_instance { LONGEST_TOOL } else { 1 + self.below(4) };
        format!("(if (i32.eqz (i32.rem_u (local.get $n) (i32.const {period}))) (then {change}))")
    }

    /// It denies with a checksum of all the state that it found and all that it left.
    fn module(&mut self) -> Vec<u8> {
        let start: String = (0..self.below(3)).map(|_| self.own_write()).collect();
        let statements: String = (0..1 + self.below(12)).map(|_| self.statement()).collect();
        let others = [
            "(global.get $wide)",
            "(i64.extend_i32_u (global.get $narrow))",
            "(i64.extend_i32_u (memory.size))",
            "(i64.extend_i32_u (ref.is_null (table.get $table (i32.const 0))))",
        ];
        let loads = ADDRESSES.iter().map(|address| format!("(i64.load (i32.const {address}))"));
        let sum = loads.chain(others.map(String::from)).fold("(local.get 0)".to_owned(), |sum, part| {
            format!("(i64.rotl (i64.mul (i64.xor {sum} {part}) (i64.const 0x100000001b3)) (i64.const 29))")
        });
        let items = format!(
            r#"(global $wide (mut i64) (i64.const 5)) (global $narrow (mut i32) (i32.const 3))
               (table $table 1 funcref) (elem declare func $deny)
               (data $passive "x") (data {} "initial")
               (func $sum (param i64) (result i64) {sum})
               (func $start (local $n i32) {start}) (start $start)"#,
            self.address()
        );
        let body = format!(
            "(i64.store (i32.const 40) (call $sum (i64.const 0)))
             (memory.init $passive (i32.const 56) (i32.const 0) (i32.const 1))
             (call $tool (i32.const 0) (i32.const 64)) (local.set $n (i32.load (i32.const 68)))
             {statements}
             (i64.store (i32.const 40) (i64.and (call $sum (i64.load (i32.const 40))) (i64.const 0x7f7f7f7f7f7f7f7f)))
             (i64.store (i32.const 32) (i64.const 0x800000028)) (call $deny (i32.const 32))"
        );
        let text =
            include_str!("guests/template.wat").replace("(;module;)", &items).replace("(;body;)", &body);
        wat::parse_str(text).unwrap()
    }
}

struct Only(Bytes);

impl Blobs for Only {
    fn get(&self, _: Digest) -> Result<Bytes, HostError> {
        Ok(self.0.clone())
    }
}

/// Panics if a run in `rewinding` differs from the same run in `fresh`, in its answer or its fuel.
pub fn compare(input: &[u8], rewinding: &Sandbox, fresh: &Sandbox) {
    let mut choices = Choices(input.iter());
    let wasm = Bytes::from(choices.module());
    let guests = [rewinding, fresh]
        .map(|sandbox| sandbox.load(Digest::of(&wasm), Runtime::Wasm, Arc::new(Only(wasm.clone()))).unwrap());
    // An instance is kept only after some dozens of runs that would not have ended it.
    let lengths = (0..40).map(|run| 1 + run % 4).chain((0..60).map(|_| 1 + choices.below(LONGEST_TOOL)));
    for (run, length) in lengths.enumerate() {
        let episode = json!({"events": [{"type": "call", "tool": "t".repeat(length)}]});
        let recording = Arc::new(Packed::of(&serde_json::from_value(episode).unwrap()).unwrap().into());
        let view = View::of_call(recording, 0, Arc::default());
        let [rewound, expected] = guests
            .each_ref()
            .map(|guest| guest.judge(view.clone(), None).map(|ran| (ran.answer, ran.fuel)).unwrap());
        assert_eq!(rewound, expected, "run {run}");
    }
}
