//! A stand-in registry on loopback, for what the reference one does not do: tokens, redirects and faults.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::fleet::{Worker, active, export, source, tool};
use super::registry::AUTH;
use crate::support::Project;

/// Answers each request, given its path, its `Authorization` and the server's own host. Returns that host.
fn serve(answer: impl Fn(&str, Option<&str>, &str) -> Vec<u8> + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let host = listener.local_addr().unwrap().to_string();
    let own = host.clone();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().map(Result::unwrap) {
            let head: Vec<_> = BufReader::new(&stream)
                .lines()
                .map(Result::unwrap)
                .take_while(|line| !line.is_empty())
                .collect();
            let authorization = head.iter().find_map(|line| line.strip_prefix("Authorization: "));
            _ = stream.write_all(&answer(head[0].split(' ').nth(1).unwrap(), authorization, &own));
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
        move |path, authorization, _| {
            seen.lock().unwrap().push(authorization.is_some());
            reply("200 OK", &shelf.get(path))
        }
    });
    let host = serve(move |path, authorization, host| match (path, authorization) {
        ("/token?scope=repository%3Arules%3Apull&service=test", Some(basic))
            if basic == format!("Basic {AUTH}") =>
        {
            reply("200 OK", br#"{"access_token": "granted"}"#)
        }
        ("/v2/rules/manifests/latest", Some("Bearer granted")) => reply("200 OK", &shelf.get(path)),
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

#[test]
fn a_registry_that_fails_or_lies_changes_nothing() {
    let source = source();
    let (shelf, worker) = (Shelf::of(&source), Worker::trusting(&source));
    let last = active(&source)[1]["digest"].as_str().unwrap().to_owned();
    let host = serve(move |path, _, _| {
        let mut content = shelf.get(path);
        match path.split('/').nth(2).unwrap() {
            "cut" if path.ends_with(&last) => return reply("200 OK", &content)[..content.len() / 2].to_vec(),
            "altered" if path.ends_with(&last) => content[100] ^= 1,
            "endless" if path.ends_with(&last) => content.extend([0; 1000]),
            "busy" if path.ends_with(&last) => {
                return reply("503 Busy", br#"{"errors": [{"message": "later\u001b[2J"}]}"#);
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
