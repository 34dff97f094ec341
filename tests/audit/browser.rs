//! Drives headless Chromium over its DevTools pipe, on which each message is JSON and a zero byte.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
                     --disable-component-update --disable-sync --remote-debugging-pipe";

pub struct Browser {
    child: Child,
    replies: BufReader<ChildStdout>,
    session: Option<Value>,
    last_id: u64,
    events: Vec<Value>,
    _profile: TempDir,
}

impl Browser {
    /// Without Chromium it says that the test is skipped, or fails if `CI` is set.
    pub fn open(page: &Path) -> Option<Self> {
        let folders = std::env::var_os("PATH").unwrap_or_default();
        let mut programs = std::env::split_paths(&folders).map(|folder| folder.join("chromium"));
        let Some(program) = programs.find(|program| program.is_file()) else {
            assert!(std::env::var_os("CI").is_none(), "chromium is not on PATH");
            let thread = std::thread::current();
            _ = writeln!(
                std::io::stderr(),
                "{}: skipped: chromium is not on PATH",
                thread.name().unwrap_or("test")
            );
            return None;
        };
        // Chromium reads descriptor 3 and writes 4. As root it starts only without its own sandbox.
        let script = r#"[ "$(id -u)" = 0 ] && set -- "$@" --no-sandbox; exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1"#;
        let profile = tempfile::tempdir().unwrap();
        let mut child = Command::new("sh")
            .args(["-c", script, "sh"])
            .arg(program)
            .args(FLAGS.split_whitespace())
            .arg(format!("--user-data-dir={}", profile.path().display()))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let replies = BufReader::new(child.stdout.take().unwrap());
        let mut browser =
            Self { child, replies, session: None, last_id: 0, events: Vec::new(), _profile: profile };
        let target = browser.call("Target.createTarget", json!({"url": "about:blank"}))["targetId"].take();
        let mut attached =
            browser.call("Target.attachToTarget", json!({"targetId": target, "flatten": true}));
        browser.session = Some(attached["sessionId"].take());
        for domain in ["Page", "Runtime", "Log", "Network"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser.call("Page.navigate", json!({"url": format!("file://{}", page.display())}));
        while browser.eval("location.protocol + document.readyState") != "file:complete" {
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
        Some(browser)
    }

    pub fn call(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        let mut message = json!({"id": self.last_id, "method": method, "params": params});
        if let Some(session) = &self.session {
            message["sessionId"] = session.clone();
        }
        self.child.stdin.as_mut().unwrap().write_all(format!("{message}\0").as_bytes()).unwrap();
        loop {
            let mut bytes = Vec::new();
            self.replies.read_until(0, &mut bytes).unwrap();
            let mut reply: Value =
                serde_json::from_slice(bytes.strip_suffix(&[0]).expect("chromium ended")).unwrap();
            if reply["id"] == self.last_id {
                assert!(reply["error"].is_null(), "{method}: {reply}");
                return reply["result"].take();
            }
            self.events.push(reply);
        }
    }

    #[track_caller]
    pub fn eval(&mut self, expression: &str) -> Value {
        let params = json!({"expression": expression, "awaitPromise": true, "returnByValue": true});
        let mut reply = self.call("Runtime.evaluate", params);
        assert!(reply["exceptionDetails"].is_null(), "{expression}: {reply}");
        reply["result"]["value"].take()
    }

    /// Runs `action`, which must lead to another view, and waits for that view.
    #[track_caller]
    pub fn follow(&mut self, action: impl FnOnce(&mut Self)) -> &mut Self {
        self.eval(
            "void (window.arrived = new Promise((done, fail) => { \
               addEventListener('hashchange', () => done(), {once: true}); setTimeout(fail, 30000, 'no new view'); }))",
        );
        action(self);
        self.eval("arrived");
        self
    }

    #[track_caller]
    pub fn go(&mut self, address: &str) -> &mut Self {
        self.follow(|browser| _ = browser.eval(&format!("location.hash = {}", json!(address))))
    }

    #[track_caller]
    pub fn click(&mut self, selector: &str) -> &mut Self {
        self.follow(|browser| {
            _ = browser.eval(&format!("document.querySelector({}).click()", json!(selector)))
        })
    }

    pub fn press(&mut self, key: &str, code: u32) {
        for kind in ["keyDown", "keyUp"] {
            self.call(
                "Input.dispatchKeyEvent",
                json!({"type": kind, "key": key, "windowsVirtualKeyCode": code}),
            );
        }
    }

    pub fn count(&mut self, selector: &str) -> u64 {
        self.eval(&format!("document.querySelectorAll({}).length", json!(selector))).as_u64().unwrap()
    }

    /// Checks that the elements that match `selector` hold `text`.
    #[track_caller]
    pub fn shows(&mut self, selector: &str, text: &str) -> &mut Self {
        let found = self.eval(&format!(
            "[...document.querySelectorAll({})].map(e => e.textContent).join()",
            json!(selector)
        ));
        assert!(found.as_str().unwrap().contains(text), "no `{text}` in `{selector}`: {found}");
        self
    }

    /// Checks that nothing reaches past 360 pixels or is clipped, but for the previews of folded texts.
    #[track_caller]
    pub fn fits_a_phone(&mut self) {
        let cut = "[...document.querySelectorAll('body *:not(thead, thead *, .step summary, .preview)')]
            .filter(it => it.checkVisibility() && (it.getBoundingClientRect().right > 360.5
                || (getComputedStyle(it).overflowX != 'visible' && it.scrollWidth > it.clientWidth + 1)))
            .map(it => location.hash + it.outerHTML.slice(0, 200))";
        assert_eq!(self.eval(cut), json!([]));
    }

    /// Checks that the page threw nothing, broke no policy, opened no dialog and asked only for itself.
    #[track_caller]
    pub fn is_quiet(&self) {
        let of = |method: &'static str| self.events.iter().filter(move |event| event["method"] == method);
        let troubles = ["Runtime.exceptionThrown", "Log.entryAdded", "Page.javascriptDialogOpening"];
        assert_eq!(troubles.into_iter().flat_map(of).collect::<Vec<_>>(), [&Value::Null; 0]);
        assert_eq!(of("Network.requestWillBeSent").count(), 1);
    }
}

impl Drop for Browser {
    /// Chromium exits when its pipe closes, which `wait` does first.
    fn drop(&mut self) {
        _ = self.child.wait();
    }
}
