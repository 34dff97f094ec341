use sprag_import::read_labels;
use sprag_model::Label;

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    for (text, lines) in [
        ("episode,label\nair/1.0,pass\nair/2.0,fail\n", [2, 3]),
        ("air/1.0,1\nair/2.0,0.0", [1, 2]),
        ("\u{feff}Episode;Label\r\n\r\nair/1.0;PASS\r\n;\r\nair/2.0;Fail\r\nair/3.0;\r\n", [3, 5]),
        ("sep=;\nReview, March\n\nnote;Passed;Name\n\"a\nb\";TRUE;air/1.0\n;false; air/2.0 \n", [5, 7]),
        ("Review\nair/1.0\tyes\nair/2.0\tno\nair/1.0\tpass\n", [2, 3]),
    ] {
        let rows = read_labels(text.as_bytes()).unwrap();
        let rows: Vec<_> =
            rows.iter().map(|row| (row.line, row.episode.as_str(), row.label.unwrap())).collect();
        assert_eq!(rows, [(lines[0], "air/1.0", Label::Pass), (lines[1], "air/2.0", Label::Fail)], "{text}");
    }
}

#[test]
fn what_is_unclear_is_refused() {
    for (text, message) in [
        (
            "episode,label\na,0.5\n",
            "line 2: `0.5` is not a label; write `pass` or `fail`, or a number with `--threshold`",
        ),
        ("a,pass\nb,pass\na,fail\n", "line 3: `a` is `fail` here and `pass` on line 1"),
        ("a,pass\n,fail\n", "line 2: the label `fail` has no episode"),
        (
            "a,pas\nb,fail\n",
            "found no table of labels; give it a first row with the titles `episode` and `label`",
        ),
    ] {
        assert_eq!(read_labels(text.as_bytes()).unwrap_err().to_string(), message);
    }
}
