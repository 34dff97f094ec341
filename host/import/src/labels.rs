//! Labels from a table, as a spreadsheet or a script saves it.

use std::collections::HashMap;
use std::io::Read;

use sprag_model::Label;
use sprag_model::text::decoded;

use crate::records::too_long;
use crate::{ImportError, limits};

/// Column titles, best first.
const NAME_TITLES: &[&str] = &["episode", "episode name", "episode id", "name", "run", "trial name", "id"];
const LABEL_TITLES: &[&str] = &["label", "passed", "pass", "success", "result", "outcome", "reward", "score"];

/// How many rows may stand above the table.
const TITLE_ROWS: usize = 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LabelRow {
    pub line: u64,
    pub episode: String,
    pub label: Label,
}

struct Row {
    line: u64,
    cells: Vec<String>,
}

/// Where the table starts, and which columns matter.
struct Layout {
    delimiter: u8,
    skipped: usize,
    name: usize,
    label: usize,
}

/// Reads a CSV file. Rows with an empty label are left out, as are repeats.
pub fn read_labels(input: impl Read) -> Result<Vec<LabelRow>, ImportError> {
    let mut bytes = Vec::new();
    if decoded(input).take(limits::RECORD_BYTES as u64 + 1).read_to_end(&mut bytes)? > limits::RECORD_BYTES {
        return Err(too_long());
    }
    let text = String::from_utf8_lossy(&bytes).replace("\r\n", "\n").replace('\r', "\n");
    let delimiters = || b",;\t|".iter().copied();
    let layout = delimiters().find_map(|delimiter| titled(&text, delimiter));
    let layout = layout.or_else(|| delimiters().find_map(|delimiter| untitled(&text, delimiter)));
    let layout = layout.ok_or_else(|| {
        ImportError::new(
            "found no table of labels; give it a first row with the titles `episode` and `label`",
        )
    })?;
    let (mut labels, mut first) = (Vec::new(), HashMap::new());
    for Row { line, cells } in rows(&text, layout.delimiter).skip(layout.skipped) {
        let cell = |column: usize| cells.get(column).map_or("", String::as_str);
        let (episode, word) = (cell(layout.name), cell(layout.label));
        let refuse = |cause: String| ImportError::new(cause).at(line);
        if word.is_empty() {
            continue;
        }
        let label = label_of(word)
            .ok_or_else(|| refuse(format!("`{word}` is not a label; write `pass` or `fail`")))?;
        if episode.is_empty() {
            return Err(refuse(format!("the label `{word}` has no episode")));
        }
        match *first.entry(episode.to_owned()).or_insert((line, label)) {
            (at, _) if at == line => labels.push(LabelRow { line, episode: episode.into(), label }),
            (_, same) if same == label => {}
            (at, other) => {
                return Err(refuse(format!("`{episode}` is `{label}` here and `{other}` on line {at}")));
            }
        }
    }
    Ok(labels)
}

/// The rows that are not blank.
fn rows(text: &str, delimiter: u8) -> impl Iterator<Item = Row> {
    let mut builder = csv::ReaderBuilder::new();
    let reader = builder.has_headers(false).flexible(true).delimiter(delimiter).from_reader(text.as_bytes());
    // Nothing can fail: the text is UTF-8 in memory, and rows may differ in length.
    let rows = reader.into_records().flatten().filter_map(|record| {
        let position = record.position()?;
        let blank = text[position.byte() as usize..].bytes().take_while(|&byte| byte == b'\n').count();
        // After `, ` a quotation mark is part of the cell.
        let cells = record.iter().map(|cell| cell.trim().trim_matches('"').to_owned()).collect();
        Some(Row { line: position.line() + blank as u64, cells })
    });
    rows.filter(|row| row.cells.iter().any(|cell| !cell.is_empty()))
}

fn titled(text: &str, delimiter: u8) -> Option<Layout> {
    rows(text, delimiter).take(TITLE_ROWS).zip(1..).find_map(|(row, skipped)| {
        let titles: Vec<_> =
            row.cells.iter().map(|cell| cell.to_lowercase().replace(['_', '-'], " ")).collect();
        let column = |wanted: &[&str]| {
            wanted.iter().find_map(|wanted| titles.iter().position(|title| title == wanted))
        };
        let (name, label) = (column(NAME_TITLES)?, column(LABEL_TITLES)?);
        // `id,pass` may as well be a row of the table.
        (titles[label] != "pass" || skipped == 1).then_some(Layout { delimiter, skipped, name, label })
    })
}

/// Without column titles, the table is a name and a label in each row.
fn untitled(text: &str, delimiter: u8) -> Option<Layout> {
    let is_wide = |row: &Row| row.cells.iter().filter(|cell| !cell.is_empty()).count() > 1;
    let (skipped, first) =
        rows(text, delimiter).take(TITLE_ROWS).enumerate().find(|(_, row)| is_wide(row))?;
    label_of(&first.cells[1]).map(|_| Layout { delimiter, skipped, name: 0, label: 1 })
}

fn label_of(word: &str) -> Option<Label> {
    match &*word.to_lowercase() {
        "pass" | "passed" | "success" | "true" | "yes" => Some(Label::Pass),
        "fail" | "failed" | "failure" | "false" | "no" => Some(Label::Fail),
        number => match number.replace(',', ".").parse::<f64>().ok()? {
            1.0 => Some(Label::Pass),
            0.0 => Some(Label::Fail),
            _ => None,
        },
    }
}
