//! Logins as Docker keeps them: in `config.json`, or with a credential helper that it names.

use std::collections::BTreeMap;
use std::error::Error as AnyError;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use sprag_model::text::{clip, decoded};

use crate::registry::{Error, Reference, Result};

pub(in crate::registry) enum Login {
    /// `user:password` in base64.
    Password(String),
    /// An OAuth refresh token.
    Identity(String),
}

impl Login {
    fn of(user: &str, secret: String) -> Self {
        match user {
            "<token>" => Self::Identity(secret),
            _ => Self::Password(BASE64_STANDARD.encode(format!("{user}:{secret}"))),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Config {
    auths: BTreeMap<String, Kept>,
    creds_store: String,
    cred_helpers: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Kept {
    auth: String,
    username: String,
    password: String,
    identitytoken: String,
}

pub(in crate::registry) fn find(config: &Path, reference: &Reference) -> Result<Option<Login>> {
    let failed = |from: &str, cause: Box<dyn AnyError>| Error::Credentials {
        from: from.into(),
        cause: cause.to_string(),
    };
    let Config { auths, creds_store, mut cred_helpers } =
        read(config).map_err(|cause| failed(&config.to_string_lossy(), cause))?;
    let server = if reference.is_docker_hub() { "https://index.docker.io/v1/" } else { &reference.host };
    let helper = cred_helpers.remove(server).unwrap_or(creds_store);
    if !helper.is_empty() {
        let program = format!("docker-credential-{helper}");
        if let Some(login) = ask(&program, server).map_err(|cause| failed(&program, cause))? {
            return Ok(Some(login));
        }
    }
    Ok(auths.into_iter().find(|(key, _)| host_of(key) == host_of(server)).and_then(|(_, kept)| match kept {
        Kept { identitytoken, .. } if !identitytoken.is_empty() => Some(Login::Identity(identitytoken)),
        Kept { auth, .. } if !auth.is_empty() => Some(Login::Password(auth.split_whitespace().collect())),
        Kept { username, password, .. } => (!username.is_empty()).then(|| Login::of(&username, password)),
    }))
}

/// A key of `auths` may be a whole URL.
fn host_of(key: &str) -> String {
    let rest = key.split_once("://").map_or(key, |(_, rest)| rest);
    rest.split('/').next().unwrap_or(rest).to_lowercase()
}

fn read(config: &Path) -> Result<Config, Box<dyn AnyError>> {
    match File::open(config) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(Config::default()),
        // The parser's own message could quote a password.
        file => Ok(serde_json::from_str(&io::read_to_string(decoded(file?))?)
            .map_err(|cause| format!("line {} is not as Docker writes it", cause.line()))?),
    }
}

fn ask(program: &str, server: &str) -> Result<Option<Login>, Box<dyn AnyError>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Answer {
        username: String,
        secret: String,
    }

    let mut child = Command::new(program).arg("get").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    // A helper that exits without reading says why in its output.
    _ = child.stdin.take().map(|mut input| input.write_all(server.as_bytes()));
    let output = child.wait_with_output()?;
    let said = String::from_utf8_lossy(&output.stdout);
    if output.status.success() {
        let answer: Answer = serde_json::from_str(&said).map_err(|_| "its answer is not a login")?;
        Ok((!answer.secret.is_empty()).then(|| Login::of(&answer.username, answer.secret)))
    } else if said.contains("credentials not found") {
        Ok(None)
    } else {
        Err(format!("{} ({})", clip(said.trim(), 200), output.status).into())
    }
}
