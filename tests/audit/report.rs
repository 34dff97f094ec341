use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::browser::Browser;
use crate::support::{Project, demo, episode, repository};

pub fn report(project: &Project, options: &[&str]) -> Option<Browser> {
    project.run(&[&["report"], options].concat()).exits(0);
    Browser::open(&project.path("sprag-report.html"))
}

/// Follows every link to every view, and calls `check` on each.
pub fn crawl(browser: &mut Browser, check: impl Fn(&mut Browser)) -> usize {
    let mut addresses = vec!["#/log".to_owned()];
    for next in 0.. {
        let Some(address) = addresses.get(next).cloned() else { break };
        check(browser.go(&address));
        let links = browser.eval("[...document.links].map(link => link.hash)");
        for link in links.as_array().unwrap().iter().map(|link| link.as_str().unwrap()) {
            if !addresses.iter().any(|known| known == link) {
                addresses.push(link.to_owned());
            }
        }
    }
    addresses.len()
}

#[test]
fn the_file_is_private_even_where_it_replaces_one_that_was_not() {
    let project = Project::new();
    project.write("out.html", "old");
    std::fs::set_permissions(project.path("out.html"), PermissionsExt::from_mode(0o644)).unwrap();
    let written = project.json(&["report", "--no-starters", "-o", "out.html"], 0);
    let file = project.path("out.html").metadata().unwrap();
    assert_eq!((file.permissions().mode() & 0o777, json!(file.len())), (0o600, written["bytes"].clone()));
    project.run(&["report", "-o", "no/out.html"]).exits(1).says("its folder does not exist");
    project.run(&["report", "-o", "."]).exits(1).says("not a plain file");

    let Some(mut browser) = Browser::open(&project.path("out.html")) else { return };
    browser.shows("h1", "There are no episodes yet");
    assert_eq!(crawl(&mut browser, |browser| assert_eq!(browser.count("h1"), 1)), 6);
    browser.is_quiet();
}

#[test]
fn a_new_user_sees_what_the_starters_would_have_stopped() {
    let project = Project::new();
    let run = |command| ("Bash", json!({ "command": command }));
    project.import([
        episode("calm", None, &[run("ls")]),
        episode("rash", None, &[run("ls"), run("git reset --hard")]),
    ]);
    let Some(mut browser) = report(&project, &[]) else { return };
    browser.shows("h1", "The starter rules would have stopped 1 call in 1 episode");
    browser.shows(".cards", "git reset --hard").click(".cards a[href*=rash]");
    browser
        .shows("[data-target]", "call 2")
        .shows("[data-target] .callout", "destructive-git (starter) would have stopped");
    browser.is_quiet();
}

#[test]
fn refused_calls_are_shown_where_no_rule_objects() {
    let project = Project::new();
    let mut refused = episode("release", None, &[("Bash", json!({"command": "npm publish"}))]);
    refused["events"][1]["hint"] = json!("refused");
    project.import([refused]);
    let Some(mut browser) = report(&project, &[]) else { return };
    browser.shows("table", "destructive-git").shows(".cards", "Bash: npm publish").click(".cards a");
    browser.shows("[data-target]", "refused by the user").is_quiet();
}

#[test]
fn the_airline_proposals_are_shown_with_their_evidence() {
    let Some(project) = crate::cli::airline::checked() else { return };
    let module = |name| repository(&format!("tests/fixtures/airline/{name}.rs"));
    project.json(&["propose", &module("no-cancel")], 3);
    project.json(&["propose", &module("always-pass"), "--name", "writes-match"], 3);
    project.json(&["propose", &module("look-up-first"), "--fixes", "gpt-4o-airline/41.2"], 0);
    project.json(&["promote", "--starter", "destructive-git"], 0);
    let Some(mut browser) = report(&project, &["--no-starters"]) else { return };
    browser.shows(".figures", "50%of rejected editshelped their target and broke something else (1 of 2)");
    browser.go("#/modules").shows("main", "No call reached it").shows("main", "generation 4");
    assert_eq!(browser.go("#/episodes").count(".cells a"), 200);
    browser.go("#/proposals/5").shows(".hunk .good", "Score::PASS").shows(".hunk .bad", "reference");

    browser.go("#/proposals/4").shows(".callout", "Breaks 12 protected episodes");
    assert_eq!(
        [".bad", ".good", ".doubt"].map(|tone| browser.count(&format!(".band{tone} a"))),
        [12, 12, 22]
    );
    browser.click(".band.bad a[href*='26.0']").shows("[data-target]", "call 4cancel_reservation");
    browser.shows("[data-target] .callout", "no-cancel (proposal #4) would have stopped this: Do not cancel");
    browser.is_quiet();
}

#[test]
fn markup_and_escapes_stay_text_in_every_view() {
    const NASTY: &str = "</script><!--<img src=x onerror=alert(1)>\"'&amp;%2F?#\u{1b}[2J\u{202e}";
    let project = Project::new();
    let mut nasty =
        episode(NASTY.split('\u{1b}').next().unwrap(), Some("pass"), &[(NASTY, json!({ NASTY: NASTY }))]);
    nasty["task"] = json!(NASTY);
    nasty["events"][1]["output"] = json!(NASTY);
    nasty["events"].as_array_mut().unwrap().push(json!({"type": "assistant", "text": NASTY}));
    project.import([nasty]);
    let source = format!(
        "//! {}\nuse sprag_sdk::*;\n#[rule]\nfn judge(_: &Call, _: &History) -> Verdict {{ Verdict::deny({NASTY:?}) }}\n",
        NASTY.trim_end_matches('\u{202e}')
    );
    project.write("echo.rs", source).json(&["build", "echo.rs", "-o", "echo.wasm"], 0);
    project.json(&["promote", "echo.wasm", "--reason", NASTY], 0);

    let Some(mut browser) = report(&project, &["--no-starters"]) else { return };
    let views = crawl(&mut browser, |browser| {
        assert_eq!(browser.count("img, main script, [onerror]"), 0);
        assert_eq!(
            browser.eval(r"/[\x1b\u202e]|Not in this report/.test(document.querySelector('main').outerHTML)"),
            false
        );
    });
    assert!(views >= 10, "{views}");
    let spelt = NASTY.replace('\u{1b}', "\\u{1b}").replace('\u{202e}', "\\u{202e}");
    browser.go("#/proposals/3").shows(".callout.info", &spelt).shows("main", "Built elsewhere");
    browser.shows(".hunk", "<img src=x onerror=alert(1)>").click(".cells a");
    for place in [".prose", ".step .row", ".step pre", ".step details", ".step .callout", ".pinned p"] {
        browser.shows(place, &spelt);
    }
    browser.is_quiet();
    // Even a mistake in the script could not make markup of a string, or make a request.
    assert_eq!(
        browser.eval("try { document.body.innerHTML = '<b>'; 'parsed' } catch { 'refused' }"),
        "refused"
    );
    assert_eq!(browser.eval("fetch('data:,x').then(() => 'fetched', () => 'refused')"), "refused");
}

#[test]
fn a_large_corpus_keeps_the_telling_transcripts_and_is_drawn_in_pages() {
    let project = Project::new();
    let calls = |tool| vec![(tool, json!({"note": "x".repeat(600)})); 5];
    project.import(
        (0..700).map(|n| episode(&format!("run-{n}"), None, &calls(if n == 7 { "refund" } else { "look" }))),
    );
    project.json(&["promote", &demo("no-refunds.rs"), "--reason", "test"], 0);
    let [none, some] =
        ["0", "1"].map(|budget| project.json(&["report", "--no-starters", "--transcripts", budget], 0));
    let added = some["bytes"].as_u64().unwrap() - none["bytes"].as_u64().unwrap();
    assert!(none["transcripts"] == 0 && (990_000..1_005_000).contains(&added), "{none} {some}");

    let Some(mut browser) = Browser::open(&project.path("sprag-report.html")) else { return };
    browser.shows("footer", "most telling of 700 transcripts");
    assert_eq!(browser.go("#/episodes/run-7").count(".noted"), 5);
    browser.go("#/episodes/run-8").shows("main", "did not fit in the page. sprag show --full run-8");
    browser.go("#/episodes").eval("document.querySelector('.pager button:last-child').click()");
    browser.shows(".pager", "337–672 of 699");
    browser.eval("const box = document.querySelector('input'); box.value = 'RUN-69'; box.dispatchEvent(new Event('input'))");
    assert_eq!(browser.count("tbody a"), 11);
    browser.is_quiet();
}

#[test]
fn it_works_by_keyboard_in_the_dark_and_on_a_phone() {
    let project = Project::with_refunds();
    project.run(&["propose", &demo("no-refunds.rs")]).exits(3);
    let Some(mut browser) = report(&project, &["--no-starters"]) else { return };
    browser.go("#/episodes");
    (0..2).for_each(|_| browser.press("Tab", 9));
    browser.press("ArrowRight", 39);
    let second = browser.eval("document.querySelector('.cells a:nth-child(2)').title");
    browser.follow(|browser| browser.press("Enter", 13)).shows("h1", second.as_str().unwrap());

    let background = |browser: &mut Browser, scheme| {
        browser.call(
            "Emulation.setEmulatedMedia",
            json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]}),
        );
        browser.eval("getComputedStyle(document.body).backgroundColor")
    };
    let (light, dark) = (background(&mut browser, "light"), background(&mut browser, "dark"));
    browser.eval("document.getElementById('theme').click()");
    assert!(light != dark && background(&mut browser, "dark") == light);

    let phone = json!({"width": 360, "height": 700, "deviceScaleFactor": 1, "mobile": false});
    browser.call("Emulation.setDeviceMetricsOverride", phone);
    crawl(&mut browser, Browser::fits_a_phone);
    browser.is_quiet();
}
