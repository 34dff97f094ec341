//! A stand-in registry on loopback, for what the reference one does not do: tokens, redirects and faults.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::fleet::{Worker, active, export, source, tool};
use super::registry::AUTH;
use crate::support::{Finished, Project};

struct Request {
    method: String,
    path: String,
    authorization: Option<String>,
    body: Vec<u8>,
}

/// Answers each request, given the server's own host too. Returns that host.
fn serve(mut answer: impl FnMut(Request, &str) -> Vec<u8> + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let host = listener.local_addr().unwrap().to_string();
    let own = host.clone();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().map(Result::unwrap) {
            let mut input = BufReader::new(&stream);
            let head: Vec<_> =
                (&mut input).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
            let header = |name: &str| head.iter().find_map(|line| line.strip_prefix(name)).map(str::to_owned);
            let mut body = vec![0; header("Content-Length: ").map_or(0, |length| length.parse().unwrap())];
            input.read_exact(&mut body).unwrap();
            let [method, path] = [0, 1].map(|word| head[0].split(' ').nth(word).unwrap().to_owned());
            let request = Request { method, path, authorization: header("Authorization: "), body };
            _ = stream.write_all(&answer(request, &own));
        }
    });
    host
}

/// `status` may be followed by header lines.
fn reply(status: &str, body: &[u8]) -> Vec<u8> {
    [
        format!("HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n", body.len())
            .as_bytes(),
        body,
    ]
    .concat()
}

/// A bundle, unpacked.
#[derive(Clone)]
struct Shelf(PathBuf);

impl Shelf {
    fn of(source: &Project) -> Self {
        tool(source, &["tar", "-xf", &export(source, "b")]);
        Self(source.path(""))
    }

    fn get(&self, path: &str) -> Vec<u8> {
        let read = |file: &str| std::fs::read(self.0.join(file)).unwrap();
        let index: Value = serde_json::from_slice(&read("index.json")).unwrap();
        let named = if path.contains("/manifests/") {
            index["manifests"][0]["digest"].as_str().unwrap()
        } else {
            path
        };
        read(&format!("blobs/sha256/{}", named.rsplit(':').next().unwrap()))
    }
}

#[test]
fn a_token_is_fetched_with_the_password_and_neither_follows_a_redirect() {
    let source = source();
    let (shelf, seen) = (Shelf::of(&source), Arc::new(Mutex::new(Vec::new())));
    let storage = serve({
        let (shelf, seen) = (shelf.clone(), seen.clone());
        move |Request { path, authorization, .. }, _| {
            seen.lock().unwrap().push(authorization.is_some());
            reply("200 OK", &shelf.get(&path))
        }
    });
    let host =
        serve(move |Request { path, authorization, .. }, host| match (&*path, authorization.as_deref()) {
            ("/token?scope=repository%3Arules%3Apull&service=test", Some(basic))
                if basic == format!("Basic {AUTH}") =>
            {
                reply("200 OK", br#"{"access_token": "granted"}"#)
            }
            ("/v2/rules/manifests/latest", Some("Bearer granted")) => reply("200 OK", &shelf.get(&path)),
            (_, Some("Bearer granted")) => {
                reply(&format!("307 Elsewhere\r\nLocation: http://{storage}{path}"), b"")
            }
            _ => reply(
                &format!("401 No\r\nWWW-Authenticate: Bearer realm=\"http://{host}/token\",service=\"test\""),
                b"",
            ),
        });
    let (worker, tag) = (Worker::trusting(&source), format!("{host}/rules"));
    worker.refuses(&tag, "refused access");
    worker.0.write("../.docker/config.json", json!({"auths": {host: {"auth": AUTH}}}).to_string());
    worker.pull(&tag, &[]).exits(0);
    assert_eq!((active(&worker.0), seen.lock().unwrap().clone()), (active(&source), vec![false; 5]));
}

/// Its tokens last for three requests, and need a scope of its own besides the repository's.
fn registry_with_tokens() -> String {
    let (mut stored, mut issued, mut uses_left) = (HashMap::<String, Vec<u8>>::new(), 0, 0);
    serve(move |Request { method, path, authorization, body }, host| {
        if path.starts_with("/token") {
            let form = String::from_utf8(body).unwrap();
            let has_login = match &*method {
                "GET" => {
                    authorization == Some(format!("Basic {AUTH}")) && path.contains("&scope=own&service=test")
                }
                _ => form.ends_with(
                    "+own&grant_type=refresh_token&client_id=sprag&refresh_token=kept&service=test",
                ),
            };
            if !has_login {
                return reply("401 Unauthorized", b"");
            }
            (issued, uses_left) = (issued + 1, 3);
            let actions = if (path + &form).contains("rules%3Apull%2Cpush") { "push" } else { "pull" };
            let token = json!({"token": "", "access_token": format!("{issued}-{actions}")});
            return reply("200 OK", token.to_string().as_bytes());
        }
        let allows = |actions| authorization == Some(format!("Bearer {issued}-{actions}"));
        if uses_left == 0 || !(allows("push") || (allows("pull") && method == "GET")) {
            let challenge = format!(r#"Bearer realm="http://{host}/token",service="test",scope="own""#);
            return reply(&format!("401 Unauthorized\r\nWWW-Authenticate: {challenge}"), b"");
        }
        uses_left -= 1;
        let path = path.replace("uploads/1?state=a&digest=sha256%3A", "sha256:");
        match (&*method, stored.get(&path)) {
            ("POST", _) => reply("202 Accepted\r\nLocation: 1?state=a", b""),
            ("PUT", _) => {
                stored.insert(path, body);
                reply("201 Created", b"")
            }
            ("GET", Some(content)) => reply("200 OK", content),
            (_, found) => reply(if found.is_some() { "200 OK" } else { "404 Not Found" }, b""),
        }
    })
}

#[test]
fn tokens_are_renewed_as_they_expire_from_a_password_or_an_identity_token() {
    let source = source();
    for login in [json!({"auth": AUTH}), json!({"identitytoken": "kept"})] {
        let (host, worker) = (registry_with_tokens(), Worker::trusting(&source));
        let (tag, config) = (format!("{host}/rules"), json!({"auths": {host: login}}).to_string());
        let mut push = source.command(&["push", &tag, "--key", "k", "--json"]);
        let mut push = || Finished::from(push.env_remove("DOCKER_CONFIG").output().unwrap());
        push().exits(1).says("as a user who may push");
        for project in [&source, &worker.0] {
            project.write("../.docker/config.json", &config);
        }
        assert_eq!([(); 2].map(|()| push().exits(0).json()["moved"]["parts"].take()), [6, 0]);
        worker.pull(&tag, &[]).exits(0);
        assert_eq!(active(&worker.0), active(&source));
    }
}

#[test]
fn a_busy_registry_and_its_token_server_are_asked_again() {
    let source = source();
    let (shelf, worker) = (Shelf::of(&source), Worker::trusting(&source));
    let asked = Arc::new(Mutex::new(HashMap::<String, u32>::new()));
    let host = serve({
        let asked = asked.clone();
        move |Request { path, authorization, .. }, host| {
            if authorization.is_none() && path.starts_with("/v2/rules/") {
                return reply(
                    &format!("401 No\r\nWWW-Authenticate: Bearer realm=\"http://{host}/token\""),
                    b"",
                );
            }
            match (&*path, *asked.lock().unwrap().entry(path.clone()).and_modify(|n| *n += 1).or_insert(1)) {
                ("/v2/down/manifests/latest", _) => reply("500 Down\r\nRetry-After: 0", b""),
                ("/v2/limited/manifests/latest", _) => reply("429 Slow\r\nRetry-After: 3600", b""),
                (_, 1) => reply("429 Slow\r\nRetry-After: 0", b""),
                (_, 2) => reply("502 Down\r\nRetry-After: 0", b""),
                _ if path.starts_with("/token") => reply("200 OK", br#"{"token": "granted"}"#),
                _ => reply("200 OK", &shelf.get(&path)),
            }
        }
    });
    worker.refuses(&format!("{host}/down"), "try again later");
    worker.refuses(&format!("{host}/limited"), "try again in 3600 seconds");
    let times = |name: &str| asked.lock().unwrap()[&format!("/v2/{name}/manifests/latest")];
    assert_eq!([times("down"), times("limited")], [5, 1]);
    worker.pull(&format!("{host}/rules"), &[]).exits(0);
    assert_eq!(active(&worker.0), active(&source));
}

#[test]
fn a_registry_that_fails_or_lies_changes_nothing() {
    let source = source();
    let (shelf, worker) = (Shelf::of(&source), Worker::trusting(&source));
    let last = active(&source)[1]["digest"].as_str().unwrap().to_owned();
    let host = serve(move |Request { path, .. }, _| {
        let mut content = shelf.get(&path);
        match path.split('/').nth(2).unwrap() {
            "cut" if path.ends_with(&last) => return reply("200 OK", &content)[..content.len() / 2].to_vec(),
            "altered" if path.ends_with(&last) => content[100] ^= 1,
            "endless" if path.ends_with(&last) => content.extend([0; 1000]),
            "busy" if path.ends_with(&last) => {
                return reply(
                    "503 Busy\r\nRetry-After: 0",
                    br#"{"errors": [{"message": "later\u001b[2J"}]}"#,
                );
            }
            "looping" => return reply(&format!("302 Found\r\nLocation: {path}"), b""),
            "relabelled" => {
                content = String::from_utf8_lossy(&content).replace("once.wasm", "evil.wasm").into()
            }
            "image" => content = br#"{"schemaVersion": 2, "manifests": []}"#.into(),
            _ => {}
        }
        reply("200 OK", &content)
    });
    let pinned = format!("honest@sha256:{}", "0".repeat(64));
    for (repository, cause) in [
        ("cut", "was cut off"),
        ("altered", "other bytes"),
        ("endless", "more than"),
        ("busy", "503 Busy: later\\u{1b}"),
        ("looping", "redirected"),
        ("relabelled", "manifest does not match"),
        ("image", "not a Sprag bundle"),
        (&pinned, "other bytes"),
    ] {
        worker.refuses(&format!("{host}/{repository}"), cause);
    }
    worker.pull(&format!("{host}/honest"), &[]).exits(0);
}
