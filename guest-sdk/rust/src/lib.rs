//! Write Sprag rules and checkers in Rust.
//!
//! A rule judges one tool call, and a checker scores one episode. Each is an ordinary function, so
//! it is tested without wasm:
//!
//! ```
//! use sprag_sdk::serde_json::json;
//! use sprag_sdk::{Call, History, Verdict, rule};
//!
//! #[rule(tools = ["deploy"])]
//! fn judge(_call: &Call, history: &History) -> Verdict {
//!     match history.calls("run_tests").next_back() {
//!         Some(last) if last.succeeded() => Verdict::Allow,
//!         _ => Verdict::deny("Get the tests passing first."),
//!     }
//! }
//!
//! let deploy = Call::new("deploy", json!({}));
//! let tested = History::new().with(Call::new("run_tests", json!({})).succeeding("12 passed"));
//! assert_eq!(judge(&deploy, &tested), Verdict::Allow);
//! assert_ne!(judge(&deploy, &History::new()), Verdict::Allow);
//! ```

mod answer;
mod call;
mod command;
#[doc(hidden)]
pub mod export;
mod history;
mod path;
#[cfg_attr(target_family = "wasm", path = "source/host.rs")]
#[cfg_attr(not(target_family = "wasm"), path = "source/native.rs")]
mod source;

pub use answer::{Score, Verdict};
pub use call::Call;
pub use command::{Command, Names};
pub use history::{Calls, Episode, History, Message, Role};
pub use path::{Location, Path};
/// Regular expressions. This is `regex-lite`, which compiles a pattern fast enough to do so in
/// every judgement.
pub use regex_lite as regex;
pub use sprag_sdk_macros::{checker, rule};
pub use {serde, serde_json};
