//! Pushing to and pulling from the reference registry, on loopback.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command};
use std::time::Duration;

use serde_json::{Value, json};

use super::fleet::{Worker, active, export, installed, source, tool};
use crate::support::{Finished, Project, demo};

/// The user `ci` with the password `secret`, for the registry and for Docker's `config.json`.
const HTPASSWD: &str = "ci:$2y$04$YxKoj1/dHUE6D0s0GTUd.OKa2ypCfAiHCmCQ0y1zZKJOoXYm6TZPy";
pub const AUTH: &str = "Y2k6c2VjcmV0";

pub struct Registry {
    process: Child,
    pub host: String,
}

impl Registry {
    /// `http` and `more` are further settings, as YAML in one line.
    pub fn start(beside: &Project, http: &str, more: &str) -> Self {
        let storage = "storage: {filesystem: {rootdirectory: registry}}";
        beside.write(
            "registry.yml",
            format!("version: 0.1\n{storage}\nhttp: {{addr: '127.0.0.1:0', {http}}}\n{more}"),
        );
        let log = File::create(beside.path("registry.log")).unwrap();
        let mut command = Command::new("docker-registry");
        command
            .args(["serve", "registry.yml"])
            .current_dir(beside.path(""))
            .stdout(log.try_clone().unwrap())
            .stderr(log);
        let mut registry = Self { process: command.spawn().unwrap(), host: String::new() };
        while registry.host.is_empty() {
            std::thread::sleep(Duration::from_millis(20));
            let log = fs::read_to_string(beside.path("registry.log")).unwrap();
            assert!(registry.process.try_wait().unwrap().is_none(), "{log}");
            let host = log.split_once("listening on ").and_then(|(_, rest)| rest.split_once(['"', ',']));
            registry.host = host.unwrap_or_default().0.to_owned();
        }
        registry
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

#[test]
fn a_change_to_one_module_moves_and_compiles_only_that_module() {
    if !installed(&["docker-registry"]) {
        return;
    }
    let source = source();
    let (registry, worker) = (Registry::start(&source, "", ""), Worker::trusting(&source));
    let tag = format!("{}/team/rules:prod", registry.host);
    worker.refuses(&tag, "push it first");
    let first = source.json(&["push", &tag, "--key", "k"], 0)["reference"].take();
    worker.pull(first.as_str().unwrap(), &[]).exits(0);
    assert_eq!(worker.cached(".cwasm").len(), 2);

    source.json(&["promote", &demo("loosened/refund-matches.rs"), "--reason", "test"], 0);
    // The module, its attestation and the record; a push has the config too.
    assert_eq!(source.json(&["push", &tag, "--key", "k"], 0)["moved"]["parts"], 4);
    let fetches = || {
        fs::read_to_string(source.path("registry.log"))
            .unwrap()
            .matches("\"GET /v2/team/rules/blobs/")
            .count()
    };
    let before = fetches();
    assert_eq!(worker.pull(&tag, &[]).exits(0).json()["changed"], json!(["refund-matches"]));
    assert_eq!((fetches() - before, worker.cached(".cwasm").len()), (3, 3));
    assert_eq!(active(&worker.0), active(&source));
    worker.refuses(first.as_str().unwrap(), "older");
    drop(registry);
    worker.refuses(&tag, "cannot reach");
}

#[test]
fn skopeo_reads_what_was_pushed_and_can_push_a_file() {
    if !installed(&["docker-registry", "skopeo"]) {
        return;
    }
    let source = source();
    let registry = Registry::start(&source, "", "");
    let [ours, theirs] = ["ours", "theirs"].map(|name| format!("docker://{}/{name}:1", registry.host));
    let digest = source.json(&["push", &ours, "--bundle", &export(&source, "b")], 0)["digest"].take();
    let raw = tool(&source, &["skopeo", "inspect", "--raw", "--tls-verify=false", &ours]);
    assert_eq!(digest, sprag_model::Digest::of(&raw).to_string());
    let manifest: Value = serde_json::from_slice(&raw).unwrap();
    assert_eq!(manifest["config"]["mediaType"], "application/vnd.wasm.config.v0+json");
    assert_eq!(manifest["layers"][1]["mediaType"], "application/wasm");
    tool(&source, &["skopeo", "copy", "--src-tls-verify=false", &ours, "dir:copy"]);
    assert!(source.path("copy").join(&active(&source)[1]["digest"].as_str().unwrap()[7..]).exists());

    tool(
        &source,
        &["skopeo", "copy", "--preserve-digests", "--dest-tls-verify=false", "oci-archive:b", &theirs],
    );
    assert_eq!(Worker::trusting(&source).pull(&theirs, &[]).exits(0).json()["digest"], digest);
}

#[test]
fn a_password_comes_from_dockers_config_or_a_helper() {
    if !installed(&["docker-registry"]) {
        return;
    }
    let source = source();
    source.write("htpasswd", HTPASSWD);
    let registry = Registry::start(&source, "", "auth: {htpasswd: {realm: test, path: htpasswd}}");
    let (host, worker) = (&registry.host, Worker::trusting(&source));
    let tag = format!("{host}/rules");
    let push = |auth: &str| {
        source.write(
            "docker/config.json",
            json!({"auths": {format!("http://{host}/v2/"): {"auth": auth}}}).to_string(),
        );
        Finished::from(
            source.command(&["push", &tag, "--key", "k"]).env("DOCKER_CONFIG", "docker").output().unwrap(),
        )
    };
    push("Y2k6d3Jvbmc=").exits(1).says("docker login");
    push(AUTH).exits(0);

    worker.refuses(&tag, "401");
    worker.0.write("../.docker/config.json", json!({"credHelpers": {host: "test"}}).to_string());
    worker.refuses(&tag, "docker-credential-test");
    let answer = r#"{"Username": "ci", "Secret": "secret"}"#;
    let helper = "../bin/docker-credential-test";
    worker
        .0
        .write(helper, format!("#!/bin/sh\nread host\n[ \"$1 $host\" = 'get {host}' ] && echo '{answer}'\n"));
    fs::set_permissions(worker.0.path(helper), Permissions::from_mode(0o755)).unwrap();
    worker.pull(&tag, &[]).exits(0);
}

#[test]
fn a_certificate_must_be_trusted() {
    if !installed(&["docker-registry", "openssl"]) {
        return;
    }
    let source = source();
    let make = "openssl req -x509 -newkey ed25519 -nodes -keyout tls.key -out tls.crt -subj /CN=test -days 1 \
                -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:false";
    tool(&source, &make.split(' ').collect::<Vec<_>>());
    let registry = Registry::start(&source, "tls: {certificate: tls.crt, key: tls.key}", "");
    let mut push = source.command(&["push", &format!("https://{}/rules", registry.host), "--key", "k"]);
    Finished::from(push.output().unwrap()).exits(1).says("certificate");
    Finished::from(push.env("SSL_CERT_FILE", "tls.crt").output().unwrap()).exits(0);
}
