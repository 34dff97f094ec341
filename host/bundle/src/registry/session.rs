//! Requests to one registry: logging in when asked, following redirects, and retrying.
//!
//! Credentials go to the registry's own origin and to the token server that it names, and nowhere else.

use std::io::Read;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use docker_credential::DockerCredential;
use serde_json::Value;
use sprag_model::text::clip;
use sprag_web::{Client, is_loopback};
use ureq::{OrAnyStatus, Request, Response};
use url::Url;

use crate::registry::challenge::Challenge;
use crate::registry::retry::{asked_pause, is_temporary, patiently};
use crate::registry::{Access, Error, Reference, Result, credentials};

const LONGEST_SILENCE: Duration = Duration::from_secs(60);
const MAX_REDIRECTS: usize = 8;
/// For a token, or the body of an error.
const MAX_ANSWER_BYTES: u64 = 1 << 20;

pub(in crate::registry) struct Session {
    pub reference: Reference,
    pub root: Url,
    access: Access,
    pushes: bool,
    client: Client,
    authorization: Option<String>,
}

/// One request, which may have to be sent more than once.
#[derive(Clone, Copy)]
pub(in crate::registry) struct Ask<'a> {
    pub method: &'a str,
    /// `Accept` where there is no body, and `Content-Type` where there is one.
    pub media_type: &'a str,
    pub body: Option<&'a [u8]>,
}

impl Session {
    pub fn new(reference: &Reference, access: &Access, pushes: bool) -> Result<Self> {
        let root = reference
            .url(access.plain_http)
            .map_err(|cause| Error::Reference { text: reference.to_string(), cause: cause.to_string() })?;
        let client = Client::new(&root, &access.proxy, Some(LONGEST_SILENCE))
            .map_err(|cause| Error::Unreachable { host: reference.host.clone(), cause: cause.into() })?;
        Ok(Self {
            reference: reference.clone(),
            root,
            access: access.clone(),
            pushes,
            client,
            authorization: None,
        })
    }

    /// The response, whatever its status. Tokens expire, so any request may have to log in again.
    pub fn send(&mut self, url: &Url, ask: Ask) -> Result<Response> {
        let (at, response) = self.follow(url, ask)?;
        let challenge = response.all("www-authenticate").into_iter().find_map(Challenge::parse);
        match challenge.filter(|_| response.status() == 401 && at.origin() == self.root.origin()) {
            Some(challenge) => {
                self.authorization = self.log_in(challenge)?;
                Ok(self.follow(url, ask)?.1)
            }
            None => Ok(response),
        }
    }

    fn follow(&self, url: &Url, ask: Ask) -> Result<(Url, Response)> {
        let mut url = url.clone();
        for _ in 0..=MAX_REDIRECTS {
            let mut request = self.request(ask.method, &url)?;
            if let Some(authorization) =
                self.authorization.as_ref().filter(|_| url.origin() == self.root.origin())
            {
                request = request.set("Authorization", authorization);
            }
            let response = patiently(|| {
                let sent = match ask.body {
                    Some(body) => request.clone().set("Content-Type", ask.media_type).send_bytes(body),
                    None => request.clone().set("Accept", ask.media_type).call(),
                };
                sent.or_any_status().map_err(|cause| unreachable(&url, &cause))
            })?;
            if !matches!(response.status(), 301 | 302 | 303 | 307 | 308) {
                return Ok((url, response));
            }
            url = self.location(&response)?;
        }
        Err(self.misbehaved(format!("redirected a request more than {MAX_REDIRECTS} times")))
    }

    fn request(&self, method: &str, url: &Url) -> Result<Request> {
        let local = is_loopback(url) && is_loopback(&self.root);
        if url.scheme() != "https" && !local && !self.access.plain_http {
            return Err(Error::PlainHttp(url.origin().ascii_serialization()));
        }
        Ok(self.client.request(method, url))
    }

    fn log_in(&self, challenge: Challenge) -> Result<Option<String>> {
        let config = self.access.docker_config.as_deref();
        let login = config.map(|config| credentials::find(config, &self.reference)).transpose()?.flatten();
        let basic = match &login {
            Some(DockerCredential::UsernamePassword(user, password)) => {
                Some(format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}"))))
            }
            _ => None,
        };
        let Challenge::Bearer { realm, service, scope: asked } = challenge else { return Ok(basic) };
        let realm = Url::parse(&realm).map_err(|_| self.misbehaved("named no valid token server"))?;
        // One token serves a whole push. Some registries have scopes of their own, which they name.
        let actions = if self.pushes { "pull,push" } else { "pull" };
        let own = format!("repository:{}:{actions}", self.reference.repository);
        let scopes =
            Vec::from_iter([&*own].into_iter().chain(asked.split_whitespace().filter(|it| *it != own)));
        let service = service.as_deref().map(|service| ("service", service));
        let response = patiently(|| {
            let sent = if let Some(DockerCredential::IdentityToken(token)) = &login {
                let scopes = scopes.join(" ");
                let fields = [
                    ("scope", &*scopes),
                    ("grant_type", "refresh_token"),
                    ("client_id", "sprag"),
                    ("refresh_token", token),
                ];
                self.request("POST", &realm)?.send_form(&[&fields, service.as_slice()].concat())
            } else {
                let fields = scopes.iter().map(|scope| ("scope", *scope)).chain(service);
                let request = self.request("GET", &realm)?.query_pairs(fields);
                basic.iter().fold(request, |request, basic| request.set("Authorization", basic)).call()
            };
            sent.or_any_status().map_err(|cause| unreachable(&realm, &cause))
        })?;
        let answer = self.read(self.succeeded(response, "token server")?, MAX_ANSWER_BYTES)?;
        let answer: Value = serde_json::from_slice(&answer).unwrap_or_default();
        let token =
            ["token", "access_token"].iter().find_map(|key| answer[key].as_str().filter(|it| !it.is_empty()));
        Ok(Some(format!("Bearer {}", token.ok_or_else(|| self.misbehaved("gave no token"))?)))
    }

    pub fn location(&self, response: &Response) -> Result<Url> {
        let joined =
            response.header("location").and_then(|to| Url::parse(response.get_url()).ok()?.join(to).ok());
        joined.ok_or_else(|| self.misbehaved("did not say where to go next"))
    }

    /// Turns any status but a success into an error. `what` is the thing that was asked for.
    pub fn succeeded(&self, response: Response, what: &str) -> Result<Response> {
        let (status, host) = (response.status(), self.reference.host.clone());
        if (200..300).contains(&status) {
            return Ok(response);
        }
        let asked_pause = asked_pause(&response);
        let mut said = format!("{status} {}", clip(response.status_text(), 60));
        let body = self.read(response, MAX_ANSWER_BYTES).unwrap_or_default();
        let body: Value = serde_json::from_slice(&body).unwrap_or_default();
        said.extend(body["errors"][0]["message"].as_str().map(|message| format!(": {}", clip(message, 200))));
        Err(match status {
            401 | 403 => Error::Denied { host, said, wanted: if self.pushes { "push" } else { "pull" } },
            404 if !self.pushes => Error::NotFound { what: what.to_owned(), said },
            _ if is_temporary(status) => Error::Busy { host, said, asked_pause },
            _ => Error::Refused { host, said },
        })
    }

    pub fn read(&self, response: Response, limit: u64) -> Result<Vec<u8>> {
        let mut body = Vec::new();
        let read = response.into_reader().take(limit + 1).read_to_end(&mut body);
        match read.map_err(|cause| Error::CutOff { host: self.reference.host.clone(), cause })? as u64 {
            length if length > limit => {
                Err(self.misbehaved(format!("sent more than the {limit} bytes allowed")))
            }
            _ => Ok(body),
        }
    }

    pub fn misbehaved(&self, fault: impl Into<String>) -> Error {
        Error::Misbehaved { host: self.reference.host.clone(), fault: fault.into() }
    }
}

fn unreachable(url: &Url, error: &ureq::Transport) -> Error {
    Error::Unreachable { host: url.origin().ascii_serialization(), cause: sprag_web::cause(error) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_http_needs_loopback_at_both_ends_or_consent() {
        let allows = |registry: &str, url: &str, plain_http| {
            let access = Access { plain_http, ..Access::default() };
            let session = Session::new(&registry.parse().unwrap(), &access, false).unwrap();
            session.request("GET", &url.parse().unwrap()).is_ok()
        };
        assert!(allows("localhost:1/a", "http://127.0.0.1:2/", false));
        assert!(allows("a.example.org/a", "http://a.example.org/", true));
        assert!(!allows("http://a.example.org/a", "http://a.example.org/", false));
        assert!(!allows("localhost:1/a", "http://a.example.org/", false));
        assert!(!allows("a.example.org/a", "http://localhost/", false));
    }
}
