//! Joins the shell, the style sheet, the scripts and the data.

use std::io::{self, Write};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde::Serialize;
use sprag_model::Digest;

const SHELL: &str = include_str!("../page/shell.html");
const STYLE: &str = concat!(
    include_str!("../page/theme.css"),
    include_str!("../page/parts.css"),
    include_str!("../page/plots.css")
);
/// They share one scope. Sections appear in the menu in this order.
const SCRIPT: &str = concat!(
    "\"use strict\";\n",
    include_str!("../page/dom.js"),
    include_str!("../page/router.js"),
    include_str!("../page/parts.js"),
    include_str!("../page/grid.js"),
    include_str!("../page/overview.js"),
    include_str!("../page/modules.js"),
    include_str!("../page/stats.js"),
    include_str!("../page/proposals.js"),
    include_str!("../page/episodes.js"),
    include_str!("../page/transcript.js"),
    include_str!("../page/weighing.js"),
    include_str!("../page/log.js"),
    "start();\n",
);

/// JSON in elements that the browser does not run, and that the script parses only when it needs them.
#[derive(Default)]
pub struct Blocks(String);

impl Blocks {
    pub fn add(&mut self, id: &str, data: &impl Serialize) {
        // Only `<` can end the element or open a comment in it, and in JSON it occurs only within strings.
        let json = serde_json::to_string(data).expect("the page's data is plain").replace('<', "\\u003c");
        self.0.extend(["<script type=\"application/json\" id=\"data-", id, "\">", &json, "</script>\n"]);
    }

    pub fn append(&mut self, other: &Self) {
        self.0.push_str(&other.0);
    }

    pub fn bytes(&self) -> usize {
        self.0.len()
    }
}

/// Nothing may load or run but the page's own style sheet and script, and no string may become markup.
fn policy(style: &str, script: &str) -> String {
    let hash = |text: &str| BASE64_STANDARD.encode(Digest::of(text).0);
    format!(
        "default-src 'none'; style-src 'sha256-{}'; script-src 'sha256-{}'; base-uri 'none'; form-action 'none'; \
         require-trusted-types-for 'script'; trusted-types 'none'",
        hash(style),
        hash(script)
    )
}

pub fn write(out: &mut impl Write, first: &Blocks, rest: &Blocks) -> io::Result<()> {
    // A browser hashes the text with its line ends made uniform, whatever a checkout did to them.
    let [style, script] = [STYLE, SCRIPT].map(|text| text.replace("\r\n", "\n"));
    let policy = policy(&style, &script);
    for part in SHELL.split("@@") {
        let text = match part {
            "policy" => &policy,
            "style" => &style,
            "script" => &script,
            "first" => &first.0,
            "rest" => &rest.0,
            markup => markup,
        };
        out.write_all(text.as_bytes())?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn data_cannot_leave_its_element_or_fill_a_slot() {
        let (mut blocks, mut page) = (Blocks::default(), Vec::new());
        blocks.add("x", &"</script><!-- @@script@@");
        write(&mut page, &blocks, &Blocks::default()).unwrap();
        assert!(
            String::from_utf8(page).unwrap().contains(r#">"\u003c/script>\u003c!-- @@script@@"</script>"#)
        );
    }
}
