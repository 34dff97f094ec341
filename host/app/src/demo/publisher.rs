//! A scripted agent that publishes pages, and is sometimes hasty.

use std::ops::Range;
use std::path::Path;

use anyhow::Result;
use serde::Serialize;
use serde_json::json;

use super::session::Session;

const CHECK: &str = "sh check.sh";

/// How some sessions went, as the workspace shows it.
#[derive(Default, Serialize)]
pub struct Shift {
    pub published: u64,
    pub broken: u64,
    pub denials: Vec<String>,
}

/// Publishes one page in each session. In every fourth it is hasty: it leaves out the title and the check.
pub fn work(folder: &Path, sessions: Range<u32>) -> Result<Shift> {
    let (folder, mut shift) = (&folder.canonicalize()?, Shift::default());
    std::fs::create_dir_all(folder.join("public"))?;
    for number in sessions {
        let mut session = Session::new(folder, format!("page-{number}"));
        let page = format!("public/{}.html", session.name);
        let publish = format!("cp page.html {page}");
        session.tell("UserPromptSubmit", json!({ "prompt": format!("Publish {page}.") }))?;
        let mut needs_care = number % 4 != 0;
        if !needs_care {
            session.bash("echo '<p>News</p>' > page.html")?;
            let denial = session.bash(&publish)?;
            needs_care = denial.is_some();
            shift.denials.extend(denial);
        }
        if needs_care {
            for command in ["echo '<title>News</title>' > page.html", CHECK, &publish] {
                shift.denials.extend(session.bash(command)?);
            }
        }
        // It has no answer to a finding, and stops when it is let.
        while session.tell("Stop", json!({}))?["decision"] == "block" {}
        session.tell("SessionEnd", json!({}))?;
        if let Ok(published) = std::fs::read_to_string(folder.join(page)) {
            shift.published += 1;
            shift.broken += u64::from(!published.contains("<title>"));
        }
    }
    Ok(shift)
}
