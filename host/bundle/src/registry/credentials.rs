//! Logins as Docker keeps them: in `config.json`, or with a credential helper that it names.

use std::error::Error as AnyError;
use std::fs::File;
use std::io;
use std::path::Path;

use docker_credential::{CredentialRetrievalError, DockerCredential, get_credential_from_reader};
use serde_json::{Map, Value, json};
use sprag_model::text::{clip, decoded};

use crate::registry::{Error, Reference, Result};

/// The names under which Docker and other clients keep a login to Docker Hub.
const DOCKER_HUB: &[&str] = &["https://index.docker.io/v1/", "index.docker.io"];

/// Docker prefers a helper to a password in the file, and the library prefers the password. So the library
/// is shown one source at a time, which also lets an error name the source that failed.
pub(in crate::registry) fn find(path: &Path, reference: &Reference) -> Result<Option<DockerCredential>> {
    let file = path.to_string_lossy();
    let config = read(path).map_err(|cause| failed(&file, cause.to_string()))?;
    let servers = if reference.is_docker_hub() { DOCKER_HUB } else { &[&*reference.host] };
    if let Some(helper) = config["credHelpers"][servers[0]].as_str().or(config["credsStore"].as_str()) {
        let program = format!("docker-credential-{helper}");
        if let Some(login) = look_up(&json!({ "credsStore": helper }), servers[0], &program)? {
            return Ok(Some(login));
        }
    }
    let kept = json!({ "auths": config["auths"] });
    servers.iter().find_map(|server| look_up(&kept, server, &file).transpose()).transpose()
}

fn look_up(config: &Value, server: &str, source: &str) -> Result<Option<DockerCredential>> {
    match get_credential_from_reader(config.to_string().as_bytes(), server) {
        Ok(DockerCredential::UsernamePassword(_, secret)) if secret.is_empty() => Ok(None),
        Ok(login) => Ok(Some(login)),
        Err(CredentialRetrievalError::NoCredentialConfigured) => Ok(None),
        Err(CredentialRetrievalError::HelperFailure { stdout, stderr, .. }) => {
            if stdout.contains("credentials not found") {
                return Ok(None);
            }
            Err(failed(source, format!("it failed: {}", clip((stdout + &stderr).trim(), 200))))
        }
        Err(cause) => Err(failed(source, cause.to_string().to_lowercase())),
    }
}

fn failed(source: &str, cause: String) -> Error {
    Error::Credentials { from: source.to_owned(), cause }
}

fn read(path: &Path) -> Result<Value, Box<dyn AnyError>> {
    let text = match File::open(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(Value::Null),
        file => io::read_to_string(decoded(file?))?,
    };
    // The parser's own message could quote a password.
    let config = serde_json::from_str(&text)
        .map_err(|cause| format!("line {} is not as Docker writes it", cause.line()))?;
    Ok(without_empty_fields(config))
}

/// To Docker an empty string means that a field is not set. The library would take it for a value.
fn without_empty_fields(fields: Map<String, Value>) -> Value {
    let set = fields.into_iter().filter(|(_, value)| value != "").map(|(name, value)| match value {
        Value::Object(inner) => (name, without_empty_fields(inner)),
        other => (name, other),
    });
    Value::Object(set.collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_is_found_under_each_spelling_of_its_server() {
        let found = |config: Value, reference: &str| {
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&file, format!("\u{feff}{config}")).unwrap();
            find(file.path(), &reference.parse().unwrap()).unwrap()
        };
        let login = || Some(DockerCredential::UsernamePassword("a".into(), "b".into()));
        let under = |server: &str| json!({"credsStore": "", "auths": {server: {"auth": "YTpi", "identitytoken": ""}}});
        for server in ["https://index.docker.io/v1/", "docker.io"] {
            assert_eq!(found(under(server), "docker.io/team/rules"), login());
        }
        assert_eq!(found(under("https://a.example.org/v2/"), "a.example.org/rules"), login());
        assert_eq!(found(under("a.example.org"), "b.example.org/rules"), None);
    }
}
