//! Labels and marks from a table, as a spreadsheet or a script saves it.

use std::collections::HashMap;
use std::io::Read;

use sprag_model::Label;
use sprag_model::text::decoded;

use crate::records::too_long;
use crate::{ImportError, Reason, Scoring, limits};

/// Column titles, best first.
const NAME_TITLES: &[&str] = &["episode", "episode name", "episode id", "name", "run", "trial name", "id"];
const LABEL_TITLES: &[&str] = &["label", "passed", "pass", "success", "result", "outcome"];
const SCORE_TITLES: &[&str] = &["reward", "score"];

/// How many rows may stand above the table.
const TITLE_ROWS: usize = 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LabelRow {
    pub line: u64,
    pub episode: String,
    pub label: Option<Label>,
    /// The numbers of calls, from 1.
    pub bad: Vec<u32>,
    pub good: Vec<u32>,
}

struct Row {
    line: u64,
    cells: Vec<String>,
}

/// Where the table starts, and which columns matter.
struct Layout {
    delimiter: u8,
    skipped: usize,
    columns: usize,
    name: usize,
    label: Option<usize>,
    bad: Option<usize>,
    good: Option<usize>,
}

/// Reads a CSV file. Rows that say nothing are left out, as are repeats of a label.
pub fn read_labels(input: impl Read) -> Result<Vec<LabelRow>, ImportError> {
    read_scores(input, &Scoring::default())
}

/// As [`read_labels`], where `scoring` picks the column and turns its numbers into labels.
pub fn read_scores(input: impl Read, scoring: &Scoring) -> Result<Vec<LabelRow>, ImportError> {
    let mut bytes = Vec::new();
    if decoded(input).take(limits::RECORD_BYTES as u64 + 1).read_to_end(&mut bytes)? > limits::RECORD_BYTES {
        return Err(too_long());
    }
    let text = String::from_utf8_lossy(&bytes).replace("\r\n", "\n").replace('\r', "\n");
    // A comma comes last, as a table with another delimiter may have decimal commas.
    let delimiters = || b";\t|,".iter().copied();
    let chosen = scoring.name.as_deref().map(title);
    let titles = match (&chosen, scoring.threshold) {
        (Some(chosen), _) => vec![&**chosen],
        (None, Some(_)) => [SCORE_TITLES, LABEL_TITLES].concat(),
        (None, None) => [LABEL_TITLES, SCORE_TITLES].concat(),
    };
    let layout = delimiters().find_map(|delimiter| titled(&text, delimiter, &titles));
    let untitled = |delimiter| untitled(&text, delimiter, scoring).filter(|_| chosen.is_none());
    let layout = layout.or_else(|| delimiters().find_map(untitled)).ok_or_else(|| {
        let label = scoring.name.as_deref().unwrap_or("label");
        ImportError::new(format_args!(
            "found no table of labels; give it a first row with the titles `episode` and `{label}`"
        ))
    })?;
    let (mut labels, mut first) = (Vec::new(), HashMap::new());
    for Row { line, cells } in rows(&text, layout.delimiter).skip(layout.skipped) {
        let cell =
            |column: Option<usize>| column.and_then(|column| cells.get(column)).map_or("", String::as_str);
        let (episode, word) = (cell(Some(layout.name)), cell(layout.label));
        let refuse = |cause: String| ImportError::new(cause).at(line);
        // `a,0,7` is a score of 0.7, or a list of calls, that has fallen into two cells.
        let has_numbers = scoring.threshold.is_some() || layout.bad.or(layout.good).is_some();
        if has_numbers
            && layout.delimiter == b','
            && cells.iter().skip(layout.columns).any(|cell| !cell.is_empty())
        {
            return Err(refuse(
                "the row has more cells than the first; put a cell with a comma in quotes".into(),
            ));
        }
        let (bad, good) =
            (calls(cell(layout.bad)).map_err(refuse)?, calls(cell(layout.good)).map_err(refuse)?);
        let unread = || refuse(Reason::UnreadLabel(word.into()).to_string());
        let mut label = (!word.is_empty()).then(|| scoring.of_word(word).ok_or_else(unread)).transpose()?;
        if let Some(given) = label {
            match *first.entry(episode.to_owned()).or_insert((line, given)) {
                _ if episode.is_empty() => return Err(refuse(format!("the label `{word}` has no episode"))),
                (at, _) if at == line => {}
                (_, same) if same == given => label = None,
                (at, other) => {
                    return Err(refuse(format!("`{episode}` is `{given}` here and `{other}` on line {at}")));
                }
            }
        }
        if label.is_some() || !bad.is_empty() || !good.is_empty() {
            labels.push(LabelRow { line, episode: episode.into(), label, bad, good });
        }
    }
    Ok(labels)
}

/// The numbers in a cell of marks. A spreadsheet may write 3 as `3.0`.
fn calls(cell: &str) -> Result<Vec<u32>, String> {
    let number = |word: &str| {
        let number = word.strip_suffix(".0").unwrap_or(word).parse().ok().filter(|&number| number > 0);
        number.ok_or_else(|| format!("`{word}` is not the number of a call; write them from 1, as in `2 5`"))
    };
    cell.split([' ', ',', ';']).filter(|word| !word.is_empty()).map(number).collect()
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

fn title(cell: &str) -> String {
    cell.to_lowercase().replace(['_', '-'], " ")
}

fn titled(text: &str, delimiter: u8, label_titles: &[&str]) -> Option<Layout> {
    rows(text, delimiter).take(TITLE_ROWS).zip(1..).find_map(|(row, skipped)| {
        let titles: Vec<_> = row.cells.iter().map(|cell| title(cell)).collect();
        let column = |wanted: &[&str]| {
            wanted.iter().find_map(|wanted| titles.iter().position(|title| title == wanted))
        };
        let (name, label) = (column(NAME_TITLES)?, column(label_titles));
        let (bad, good) = (column(&["bad"]), column(&["good"]));
        label.or(bad).or(good)?;
        // `id,pass` may as well be a row of the table.
        (label.is_none_or(|label| titles[label] != "pass") || skipped == 1).then_some(Layout {
            delimiter,
            skipped,
            columns: titles.len(),
            name,
            label,
            bad,
            good,
        })
    })
}

/// Without column titles, the table is a name and a label in each row.
fn untitled(text: &str, delimiter: u8, scoring: &Scoring) -> Option<Layout> {
    let is_wide = |row: &Row| row.cells.iter().filter(|cell| !cell.is_empty()).count() > 1;
    let (skipped, first) =
        rows(text, delimiter).take(TITLE_ROWS).enumerate().find(|(_, row)| is_wide(row))?;
    let is_label = scoring.of_word(&first.cells[1]).is_some() || first.cells[1].parse::<f64>().is_ok();
    is_label.then_some(Layout {
        delimiter,
        skipped,
        columns: first.cells.len(),
        name: 0,
        label: Some(1),
        bad: None,
        good: None,
    })
}
