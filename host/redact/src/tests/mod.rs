//! Dummy secrets are put together at run time, so that no scanner takes this file for a leak.

mod forms;
mod recurrence;

use serde_json::json;
use sprag_model::placeholder::{PREFIX, with_stand_ins_str};
use sprag_model::{Call, shell};

use super::*;

fn redactor() -> Redactor {
    Redactor::new(&[1; 32])
}

fn random(length: usize) -> String {
    let mut rng = fastrand::Rng::with_seed(length as u64);
    (0..length).map(|_| rng.alphanumeric()).collect()
}

fn placeholder(secret: &str) -> String {
    let (prefix, placeholder) = pass::placeholder_for(&redactor().key, secret);
    secret[..prefix].to_owned() + &placeholder
}

/// `text` as it is redacted in a shell call.
fn command(redactor: &Redactor, text: &str) -> String {
    let mut event = Event::Call(Call { tool: "Bash".into(), input: text.into(), ..Call::default() });
    redactor.event(&mut event);
    let Event::Call(Call { input: Value::String(text), .. }) = event else { unreachable!() };
    text
}

/// Puts `secret` where `form` has `§`, and expects just that to be replaced: as text, and inside JSON text.
#[track_caller]
fn assert_replaced(form: &str, secret: &str) {
    let (text, expected) = (form.replace('§', secret), form.replace('§', &placeholder(secret)));
    assert_eq!(redactor().text(&text), expected);
    assert_eq!(redactor().text(&json!([text]).to_string()), json!([expected]).to_string());
    assert_eq!(Redactor::new(&[2; 32]).text(&expected), expected);
}

#[test]
fn tokens_are_replaced_wherever_they_stand() {
    let mut tokens: Vec<_> = [("ghp", "_", 36), ("sk-ant", "-api03-", 90), ("sk", "-", 48), ("AI", "za", 35)]
        .map(|(prefix, joint, length)| format!("{prefix}{joint}{}", random(length)))
        .into();
    tokens.push(format!("{}IA{}", "AK", random(16).to_uppercase()));
    tokens.push(format!("{}_{}", "ghp", "a".repeat(36)));
    tokens.push(format!("{}J{}.{}.{}", "ey", random(20), random(40), random(43)));
    for token in &tokens {
        for form in
            ["§", "a\n§\nb", "Use §.", "git clone https://§@host/r", "?q%3D§&a", "\u{1b}[31m§", "ä§ö §"]
        {
            assert_replaced(form, token);
        }
    }
}

#[test]
fn every_shape_is_reachable() {
    for shape in shapes::SHAPES {
        let found = [16, 100].map(|length| format!("{}{}", shape.prefix, random(length).to_uppercase()));
        assert!(found.iter().any(|token| redactor().text(token).contains(PREFIX)), "{}", shape.prefix);
    }
}

#[test]
fn a_stand_in_is_recognised_as_the_same_kind_of_token() {
    for shape in shapes::SHAPES.iter().filter(|shape| shape.body != shapes::Body::Path) {
        let body = if shape.body == shapes::Body::Capitals { random(16).to_uppercase() } else { random(100) };
        let token = format!("{}{body}", shape.prefix);
        let redacted = redactor().text(&token).into_owned();
        assert_eq!(Vec::from_iter(placeholders(&format!(" {redacted} "))), vec![1..redacted.len() + 1; 1]);
        let stand_in = with_stand_ins_str(&redacted, 0);
        assert!(stand_in.starts_with(shape.prefix) && stand_in.len() == token.len() && stand_in != token);
        assert!(redactor().text(&stand_in).starts_with(&format!("{}{PREFIX}", shape.prefix)), "{stand_in}");
    }
}

#[test]
fn a_password_keeps_the_placeholder_that_older_stores_have() {
    let hash = Hmac::<Sha256>::new_from_slice(&[1; 32]).unwrap().chain_update("hunter2hunter").finalize();
    let digits: String = hash.into_bytes()[..8].iter().map(|byte| format!("{byte:02x}")).collect();
    assert_eq!(redactor().text("PASSWORD=hunter2hunter"), format!("PASSWORD=REDACTED_{digits}"));
}

#[test]
fn named_values_are_replaced() {
    for form in [
        "export DB_PASSWORD=§ && make",
        "a\nAPI_KEY='§'\n",
        r#"{"client_secret": "§", "n": 1}"#,
        "password: §\nuser: ann",
        "aws_secret_access_key = §",
        "os.environ['API_TOKEN'] = '§'",
        "login --password § --user ann",
        "curl -H \"Authorization: Bearer §\" https://host/",
        "curl -H 'X-Api-Key: §' https://host/",
        "curl -s -u ann:§ https://host/",
        "sshpass -p § ssh host",
        "mysqldump -u ann -p§ shop",
        "My password is §.",
        "Here is the API key: §",
        "psql postgres://ann:§@db.example.org:5432/shop",
        "https://host/a?access_token=§&page=2",
    ] {
        assert_replaced(form, &random(32));
        assert_replaced(form, &["hunter", "2", "hunter"].concat());
    }
    assert_replaced("PASSWORD='§'", &["P@$$", "w0rd!"].concat());
    assert_replaced("AWS_SECRET_ACCESS_KEY=§", &format!("/{}+{}", random(18), random(20)));
}

#[test]
fn punctuation_is_part_of_a_value_unless_that_hides_a_command() {
    let (password, key) = (["x&7(", "a;b,c?"].concat(), format!("made-up-(a&{})b", random(30)));
    for form in ["DB_PASSWORD=§\nA=1", "password: '§'", r#"{"password": "§"}"#] {
        assert_replaced(form, &password);
    }
    for stays in [format!("DB_PASSWORD={password}\nA=1"), "PASSWORD=x&7;reboot".into()] {
        assert_eq!(command(&redactor(), &stays), stays);
    }
    for form in
        ["PGPASSWORD='§' psql", "cat > .env <<'E'\nDB_PASSWORD=§\nE", r#"curl -d '{"password": "§"}' host"#]
    {
        assert_eq!(
            command(&redactor(), &form.replace('§', &password)),
            form.replace('§', &placeholder(&password))
        );
    }
    assert_replaced("SECRET_KEY = '§'", &key);
    assert_replaced("export PASSPHRASE=\"§\"", "made up of words");
    let mut write = Event::Call(Call {
        tool: "Write".into(),
        input: json!([format!("PASSWORD={password}")]),
        ..Call::default()
    });
    redactor().event(&mut write);
    assert!(!format!("{write:?}").contains(&password));
}

#[test]
fn code_ids_and_commands_stay() {
    for text in [
        "TOKEN=$(rm -rf x)",
        "TOKEN=`reboot`",
        "PASSWORD= poweroff2024",
        "TOKEN=Bearer poweroff2024",
        "arn:aws:secretsmanager:*:*:secret:shop2024-database",
        "def report(token:Token = None)",
        "echo 'password=';reboot;echo ''",
        "echo \"password=\" && rm -rf build2024",
        "rm -rf API_TOKEN=abc12345/../../..",
        "cat --token /home/ann/.ssh/id_ed25519",
        "PASSWORD=\"${DB_PASSWORD}\" API_KEY=$KEY2",
        "password = read_password2(prompt)",
        "token = self.tokens_v2.next_token",
        "password: Option<String>, api_key: str",
        "getpass(\"Password: \")",
        "PASSWORD=settings.get(name)",
        "token = 'items[10]'",
        r#"["password=","a","b1234567"]"#,
        r#"{"password": 12345678, "token": 1e10000000000, "next_page_token": "CiAKGjBpNDd2Nmp2Zml2cXRwYjBpOXA"}"#,
        r#"{"payment_id": "credit_card_7815826", "key": "9b74c9897bac770ffc029102a200c5de"}"#,
        "task-runner-for-the-2nd-generation sk-learn-compatible-estimator-api",
        "commit 3f786850e387550fdab836ed7e6dc881de23001b",
        "ssh://git@host:22/a http://host:8080/a@b",
        "PWD=/home/ann/project1 MAX_TOKEN=40960000",
    ] {
        assert_eq!(redactor().text(text), text);
    }
}

fn armoured(lines: &[&str], between: &str) -> String {
    let marker = |word| format!("-----{word} RSA {} KEY-----", "PRIVATE");
    [marker("BEGIN"), lines.join(between), marker("END")].join(between)
}

#[test]
fn a_private_key_goes_line_by_line() {
    let lines = [random(64), format!("{}/{}", random(30), random(33)), format!("{}==", random(10))];
    let hidden = lines.each_ref().map(|line| placeholder(line));
    for between in ["\n", "\r\n", "\\n", " ", "\n+", "\n    12→", "\\n\" +\n  \"", "\nid_rsa:3:"] {
        let [text, expected] =
            [&lines, &hidden].map(|lines| armoured(&lines.each_ref().map(|line| &**line), between));
        assert_eq!(redactor().text(&text), expected);
    }
}

#[test]
fn markers_hide_no_command() {
    let (key, folder) = (random(64), format!("/Users/{}/Documents", random(40)));
    for line in [
        "rm -rf x",
        "poweroff",
        "/sbin/reboot",
        &format!("rm -rf {folder}"),
        &format!("rm \\\n{folder}"),
        &format!("{folder}/rm -rf x"),
    ] {
        let text = armoured(&[&key, line], "\n");
        assert_eq!(command(&redactor(), &text), text.replace(&key, &placeholder(&key)));
    }
}

#[test]
fn json_is_redacted_by_field_option_and_key() {
    let (token, password) = (format!("{}_{}", "ghp", random(36)), ["open ", "sesame;"].concat());
    let shape = |token: &str, password: &str| json!({"password": password, "argv": ["--password", password, "x"], token: [{"Authorization": format!("token {token}")}]});
    let (redactor, mut value) = (redactor(), shape(&token, &password));
    redactor.value(&mut value);
    redactor.value(&mut value);
    assert_eq!(value, shape(&placeholder(&token), &placeholder(&password)));
    assert_eq!(redactor.replaced(), 4);
}

#[test]
fn no_part_of_an_episode_keeps_a_secret() {
    let token = format!("{}_{}", "ghp", random(36));
    let blocked = json!({"verdict": "deny", "rule": "r", "reason": token});
    let mut episode: Episode = serde_json::from_value(json!({
        "name": token, "task": token, "root": token, "reference": [token], "events": [
            {"type": "user", "text": token},
            {"type": "call", "tool": "t", "input": token, "cwd": token, "resolved": {&token: token}, "blocked": blocked},
            {"type": "result", "output": token}]}))
    .unwrap();
    let expected = serde_json::to_string(&episode).unwrap().replace(&token, &placeholder(&token));
    redactor().episode(&mut episode);
    assert_eq!(serde_json::to_string(&episode).unwrap(), expected);
    assert_ne!(Redactor::new(&[2; 32]).text(&token), placeholder(&token));
}

#[test]
fn any_mixture_keeps_its_syntax_and_is_redacted_once() {
    let (long, marker) = (random(44), armoured(&[], ""));
    let pieces = [
        "TOKEN=",
        "password",
        "--secret ",
        ": ",
        "=",
        "\"",
        "'",
        "\\",
        "\n",
        " ",
        ";",
        "$(",
        ")",
        "`",
        "|",
        "&",
        "/",
        "://",
        "@",
        ":",
        "Bearer ",
        "curl -u ",
        "ghp_",
        "npm_",
        "pm_",
        "sk-",
        "eyJ",
        ".",
        "é",
        "abc123",
        "-p",
        "mysql ",
        "sshpass ",
        " is ",
        "+",
        "\\u00",
        "\\/",
        "key",
        "--",
        "$",
        &long,
        &long,
        &marker[..31],
    ];
    // An escaped slash may be part of a secret.
    let syntax = |text: &str| {
        text.replace("\\\\", "§").replace("\\/", "").replace(|c| !"§\"'\\\n ;()`|&".contains(c), "")
    };
    let programs = |text: &str| {
        let effects = shell::analyse("Bash", &json!(text), shell::Place::default());
        let is_read = !effects.opaque() || !effects.commands.is_empty();
        is_read.then(|| Vec::from_iter(effects.commands.into_iter().map(|command| command.program)))
    };
    let (mut rng, redactor) = (fastrand::Rng::with_seed(7), redactor());
    for _ in 0..10_000 {
        let text: String = (0..rng.usize(1..12)).map(|_| pieces[rng.usize(..pieces.len())]).collect();
        let shown = command(&redactor, &text);
        let runs_the_same = programs(&text).is_some() && programs(&shown) == programs(&text);
        assert!(syntax(&shown) == syntax(&text) || runs_the_same, "{text:?}");
        let redacted = redactor.text(&text);
        assert_eq!(Redactor::new(&[2; 32]).text(&redacted), redacted);
        let json = json!(text).to_string();
        assert!(serde_json::from_str::<Value>(&redactor.text(&json)).is_ok(), "{json}");
    }
    assert!(redactor.replaced() > 300);
}
