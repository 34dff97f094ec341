//! An MCP server's reading of one line: at most one reply, and a call only if any parser would see it.
#![no_main]

use libfuzzer_sys::fuzz_target;
use serde_json::{Value, json};
use sprag_serve::mcp::{Tool, Tools, serve};

struct Noted(Vec<Value>);

impl Tools for Noted {
    fn list(&self) -> Vec<Tool> {
        vec![Tool { name: "note", description: "", schema: json!({}), read_only: true }]
    }

    fn call(&mut self, _: &str, arguments: Value) -> Result<String, String> {
        self.0.push(arguments);
        Ok(String::new())
    }
}

fuzz_target!(|bytes: &[u8]| {
    for line in bytes.split(|&byte| byte == b'\n') {
        let (mut noted, mut output) = (Noted(Vec::new()), Vec::new());
        serve("fuzz", &mut noted, line, &mut output).unwrap();
        assert!(output.iter().filter(|&&byte| byte == b'\n').count() <= 1);
        let reply = (!output.is_empty()).then(|| serde_json::from_slice::<Value>(&output).unwrap());
        for arguments in noted.0 {
            let request: Value = serde_json::from_slice(line).unwrap();
            assert!(request["method"] == "tools/call" && request["params"]["name"] == "note");
            assert!(arguments == request["params"]["arguments"] || arguments == json!({}));
            assert_eq!(reply.as_ref().unwrap()["id"], request["id"]);
        }
    }
});
