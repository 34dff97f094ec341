//! A secret that was recognised once is replaced wherever else it stands.

use super::*;

fn results(outputs: &[String]) -> Episode {
    let events = outputs.iter().map(|output| json!({"type": "result", "output": output}));
    serde_json::from_value(json!({"events": Vec::from_iter(events)})).unwrap()
}

#[test]
fn it_goes_before_and_after_the_event_that_names_it() {
    for secret in ["hunter2", "correcthorsebattery", "made up of 4 words", &random(40)] {
        let episode = |secret: &str| {
            results(&["Use §.", "DB_PASSWORD='§'", "ä\n§ and \\n§"].map(|form| form.replace('§', secret)))
        };
        let mut redacted = episode(secret);
        redactor().episode(&mut redacted);
        assert_eq!(redacted, episode(&placeholder(secret)));
    }
}

#[test]
fn another_process_knows_it_by_its_fingerprint() {
    let secret = random(20);
    let first = redactor().for_episode(Known::default());
    first.text(&format!("API_KEY={secret}"));
    let kept = serde_json::to_string(&first.known()).unwrap();
    assert!(first.known().len() == 1 && !kept.contains(&secret[..4]));

    let text = format!("./run -k{secret}x");
    let second = redactor().for_episode(serde_json::from_str(&kept).unwrap());
    assert_eq!(second.text(&text), text.replace(&secret, &placeholder(&secret)));
    assert_eq!(second.secret_behind(&placeholder(&secret)), Some(secret));
    // Another store, or another episode, does not know it.
    assert_eq!(Redactor::new(&[2; 32]).for_episode(first.known()).text(&text), text);
    assert_eq!(redactor().text(&text), text);
}

#[test]
fn an_everyday_word_or_part_of_one_does_not_recur() {
    let redactor = redactor().for_episode(Known::default());
    redactor.text("A_PASSWORD=postgres\nB_PASSWORD=test123\nC_PASSWORD=20240101\nD_PASSWORD=n1ghtly");
    assert_eq!(redactor.replaced(), 4);
    let text = r#"psql -U postgres test1234 20240101 "\n1ghtly""#;
    assert_eq!(redactor.text(text), text);
}

#[test]
fn calling_a_command_a_password_does_not_hide_it() {
    let redactor = redactor().for_episode(Known::default());
    redactor.text("A_PASSWORD=mkfs.ext4\nB_PASSWORD='rm -rf build2'");
    assert_eq!(redactor.known().len(), 2);
    for text in ["mkfs.ext4 disk", "cd a; rm -rf build2", "sh -c 'rm -rf build2'"] {
        assert_eq!(command(&redactor, text), text);
    }
}
