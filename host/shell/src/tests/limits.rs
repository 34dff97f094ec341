use super::{check_all, shell};
use crate::Opacity;
use crate::budget::{MAX_DEPTH, MAX_TEXT};

const NESTINGS: &[(&str, &str)] = &[
    ("echo $(", ")"),
    ("echo \"$(", ")\""),
    ("( ", " )"),
    ("{ ", "; }"),
    ("cat <(", ")"),
    ("if ", "; then :; fi"),
    ("while :; do ", "; done"),
    ("case a in a) ", "; esac"),
    ("f() { ", "; }"),
    ("echo ${a:-", "}"),
    ("echo $((", "))"),
    ("a=(", ")"),
    ("eval ", ""),
    ("xargs ", ""),
    ("env -C a ", ""),
    ("find -exec ", ""),
];

fn nested((open, close): (&str, &str), depth: usize) -> String {
    format!("{}a{}", open.repeat(depth), close.repeat(depth))
}

#[test]
fn nesting_is_followed_and_then_refused_within_a_small_stack() {
    let check = || {
        check_all(NESTINGS, |&nesting| {
            // The depths near the limit take the most stack.
            (1..MAX_DEPTH + 2).for_each(|depth| drop(shell(&nested(nesting, depth))));
            let [shallow, deep] = [3, 2000].map(|depth| shell(&nested(nesting, depth)).opacity);
            let unclosed = shell(&format!("git push ; {}", nesting.0.repeat(40)));
            (shallow.is_some() || deep.is_none() || !unclosed.opaque())
                .then(|| format!("{shallow:?} {deep:?}"))
        });
    };
    std::thread::Builder::new().stack_size(1 << 20).spawn(check).unwrap().join().unwrap();
}

#[test]
fn a_short_text_cannot_expand_without_end() {
    let texts = [
        format!("echo {}", "{a,b}".repeat(40)),
        format!("a=x; {}", "a=$a$a; ".repeat(60)),
        (1..30).fold("f0() { a; };".to_owned(), |text, n| format!("{text} f{n}() {{ f{0}; f{0}; }};", n - 1))
            + "f29",
        "echo 'sh s; sh s' > s; sh s".to_owned(),
    ];
    check_all(&texts, |text| (shell(text).opacity != Some(Opacity::Limit)).then(String::new));
}

#[test]
fn padding_never_hides_a_command() {
    for padding in [" ", "\n", "# a\n", ":;", "echo 'a' "] {
        for size in [1000, 100_000, MAX_TEXT] {
            let effects = shell(&format!("{}\ngit push", padding.repeat(size / padding.len())));
            let seen = effects.commands.last().is_some_and(|command| command.program == "git");
            assert!(if size == 1000 { seen } else { seen || effects.opaque() }, "{padding:?} {size}");
        }
    }
}

#[test]
fn any_text_gives_indexes_that_point_back() {
    let pieces: Vec<_> = "a|é|x=|$x|${x|$(|$((|(|)|))|{|}|,|..|'|\"|`|\\|\n|;|;;|&|&&|<|>|<<|<<<|<(|>(|#|[[|]]|*|~|/|-|--|\
        -c|-rf|if|then|fi|for|in|do|done|while|case|esac|f()|f|sh|eval|git|sudo|find|-exec|xargs|cd|ln|-s|cp|tar|echo|$'"
        .split('|')
        .chain(["|", "||", ""])
        .collect();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..30_000 {
        let piece = |_| [pieces[random.usize(..pieces.len())], [" ", " ", ""][random.usize(..3)]].concat();
        let text: String = (0..7).map(piece).collect();
        let effects = shell(&text);
        for (index, command) in (0..).zip(&effects.commands) {
            assert!(command.fed_by.iter().all(|&feeder| feeder < index), "{text}");
            assert!(
                command.operands.iter().all(|&operand| (operand as usize) < command.args.len()),
                "{text}"
            );
        }
        let mut users = effects.reads.iter().chain(&effects.writes).filter_map(|path| path.command);
        assert!(users.all(|user| (user as usize) < effects.commands.len()), "{text}");
    }
}
