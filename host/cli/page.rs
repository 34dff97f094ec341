//! Plain output. All text passes through here, so nothing from a transcript or a guest can steer
//! the terminal.

use std::fmt::{Display, Write};

use console::Style;
pub use sprag_api::words::{excerpt, quoted};
use sprag_model::text::inert;

#[derive(Clone, Copy)]
pub enum Tone {
    Plain,
    Strong,
    Faint,
    Good,
    Doubtful,
    Bad,
    Command,
}

impl Tone {
    fn style(self) -> Style {
        let style = Style::new();
        match self {
            Self::Plain => style,
            Self::Strong => style.bold(),
            Self::Faint => style.dim(),
            Self::Good => style.green().bold(),
            Self::Doubtful => style.yellow().bold(),
            Self::Bad => style.red().bold(),
            Self::Command => style.cyan(),
        }
    }
}

#[derive(Default)]
pub struct Page(String);

impl Page {
    /// Adds to the current line. A line break in `text` is spelt out.
    pub fn put(&mut self, tone: Tone, text: impl Display) -> &mut Self {
        let text = inert(&text.to_string()).replace('\n', "\\n");
        write!(self.0, "{}", tone.style().apply_to(text)).expect("a string takes any text");
        self
    }

    pub fn plain(&mut self, text: impl Display) -> &mut Self {
        self.put(Tone::Plain, text)
    }

    /// Ends the current line.
    pub fn end(&mut self) -> &mut Self {
        self.0.truncate(self.0.trim_end_matches(' ').len());
        self.0.push('\n');
        self
    }

    pub fn line(&mut self, text: impl Display) -> &mut Self {
        self.plain(text).end()
    }

    /// Starts a section, after an empty line.
    pub fn heading(&mut self, text: impl Display) -> &mut Self {
        self.end().put(Tone::Strong, text).end()
    }

    /// Text of several lines, each indented, and cut after `most` lines.
    pub fn block(&mut self, indent: usize, tone: Tone, text: &str, most: usize) -> &mut Self {
        for line in text.lines().take(most) {
            self.plain(" ".repeat(indent)).put(tone, line).end();
        }
        self.more(indent, text.lines().count().saturating_sub(most), "")
    }

    /// Says how many items of a list were left out, if any were.
    pub fn more(&mut self, indent: usize, left_out: usize, hint: &str) -> &mut Self {
        if left_out > 0 {
            self.plain(" ".repeat(indent))
                .put(Tone::Faint, format!("… {left_out} more {hint}").trim_end())
                .end();
        }
        self
    }

    /// Columns as wide as their widest cell, indented by two.
    pub fn table(&mut self, rows: &[Vec<(Tone, String)>]) -> &mut Self {
        let width = |text: &str| console::measure_text_width(&inert(text));
        let widest =
            |column: usize| rows.iter().filter_map(|row| row.get(column)).map(|(_, text)| width(text)).max();
        let widths: Vec<_> = (0..).map_while(widest).collect();
        for row in rows {
            for ((tone, text), column) in row.iter().zip(&widths) {
                self.plain("  ").put(*tone, text).plain(" ".repeat(column - width(text)));
            }
            self.end();
        }
        self
    }

    /// The closing section: commands to run next, each with what it is for.
    pub fn next(&mut self, steps: &[(String, &str)]) -> &mut Self {
        if steps.is_empty() {
            return self;
        }
        self.heading("Next");
        for (command, purpose) in steps {
            self.plain("  ").put(Tone::Command, command).put(Tone::Faint, format!("  # {purpose}")).end();
        }
        self
    }

    pub fn into_text(self) -> String {
        self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn foreign_text_cannot_forge_a_line_or_a_command() {
        console::set_colors_enabled(false);
        let mut page = Page::default();
        page.line("a\nADMITTED\u{1b}[2J");
        assert_eq!(page.into_text(), "a\\nADMITTED\\u{1b}[2J\n");
        assert_eq!(quoted("a b; $(c)"), "'a b; $(c)'");
    }
}
