//! The address of a manifest: `HOST/REPOSITORY[:TAG][@DIGEST]`.

use std::fmt;
use std::str::FromStr;

use sprag_model::Digest;
use sprag_web::is_loopback;
use url::Url;

use crate::registry::Error;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reference {
    /// With its port, if one was given.
    pub host: String,
    pub repository: String,
    pub tag: Option<String>,
    pub digest: Option<Digest>,
    /// Whether `https://` or `http://` was written before it.
    secure: Option<bool>,
}

impl Reference {
    /// The same repository, at one manifest.
    #[must_use]
    pub fn pinned(&self, digest: Digest) -> Self {
        Self { tag: None, digest: Some(digest), ..self.clone() }
    }

    /// A digest outranks a tag.
    pub(in crate::registry) fn version(&self) -> String {
        self.digest.map(|digest| digest.to_string()).or(self.tag.clone()).unwrap_or_else(|| "latest".into())
    }

    pub(in crate::registry) fn is_docker_hub(&self) -> bool {
        ["docker.io", "index.docker.io"].contains(&self.host.as_str())
    }

    /// The root of the repository's API. Loopback is plain HTTP unless `https://` was written.
    pub(in crate::registry) fn url(&self, plain_http: bool) -> Result<Url, url::ParseError> {
        let host = if self.is_docker_hub() { "registry-1.docker.io" } else { &self.host };
        let with = |scheme| Url::parse(&format!("{scheme}://{host}/v2/{}/", self.repository));
        let secure = with("https")?;
        if self.secure.unwrap_or(!plain_http && !is_loopback(&secure)) { Ok(secure) } else { with("http") }
    }
}

impl FromStr for Reference {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        parse(text.trim()).map_err(|cause| Error::Reference { text: text.to_owned(), cause })
    }
}

fn parse(text: &str) -> Result<Reference, String> {
    let (secure, rest) = match text.split_once("://") {
        None => (None, text),
        Some(("oci" | "docker", rest)) => (None, rest),
        Some((scheme @ ("http" | "https"), rest)) => (Some(scheme == "https"), rest),
        Some((scheme, _)) => return Err(format!("no registry speaks `{scheme}`")),
    };
    let is_host = |host: &str| {
        (host.contains(['.', ':']) || host.eq_ignore_ascii_case("localhost"))
            && !host.starts_with('.')
            && host.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:[]".contains(c))
    };
    let (host, rest) = rest
        .split_once('/')
        .filter(|(host, _)| is_host(host))
        .ok_or("it must start with the registry's host and `/`")?;
    let (rest, digest) = match rest.split_once('@') {
        Some((rest, digest)) => (rest, Some(digest.parse()?)),
        None => (rest, None),
    };
    let (repository, tag) = rest.split_once(':').map_or((rest, None), |(name, tag)| (name, Some(tag)));
    let is_word = |word: &str| {
        word.starts_with(|c| c != '.' && c != '-')
            && word.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
    };
    if !repository.split('/').all(is_word) || repository.contains(char::is_uppercase) {
        return Err("a repository's name has only small letters, digits, `.`, `_`, `-` and `/`".into());
    }
    if tag.is_some_and(|tag| !is_word(tag) || tag.len() > 128) {
        return Err("a tag has up to 128 letters, digits, `.`, `_` and `-`".into());
    }
    let (host, repository, tag) = (host.to_lowercase(), repository.to_owned(), tag.map(str::to_owned));
    let reference = Reference { host, repository, tag, digest, secure };
    reference.url(false).map_err(|cause| cause.to_string())?;
    Ok(reference)
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scheme = self.secure.map_or("", |secure| if secure { "https://" } else { "http://" });
        write!(f, "{scheme}{}/{}", self.host, self.repository)?;
        self.tag.iter().try_for_each(|tag| write!(f, ":{tag}"))?;
        self.digest.iter().try_for_each(|digest| write!(f, "@{digest}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_is_plain_by_default() {
        for (text, url, version) in [
            ("Registry.Example.org/a/b:V1", "https://registry.example.org/v2/a/b/", "V1"),
            ("oci://localhost.example.org:5000/a", "https://localhost.example.org:5000/v2/a/", "latest"),
            ("localhost/a", "http://localhost/v2/a/", "latest"),
            ("[::1]:5000/a:b", "http://[::1]:5000/v2/a/", "b"),
            ("https://127.0.0.1:5000/a:b", "https://127.0.0.1:5000/v2/a/", "b"),
        ] {
            let reference: Reference = text.parse().unwrap();
            assert_eq!(
                (reference.url(false).unwrap().as_str(), reference.version().as_str()),
                (url, version)
            );
        }
    }

    #[test]
    fn nothing_but_a_name_reaches_the_url() {
        for text in [
            "rules:prod",
            "./a/b",
            "a.org/../b",
            "a.org/b?c",
            "a.org/B",
            "a.org/b:",
            "u@a.org/b",
            "a.org/b@c",
        ] {
            assert!(text.parse::<Reference>().is_err(), "{text}");
        }
        let takes_tag = |length| format!("a.org/b:{}", "c".repeat(length)).parse::<Reference>().is_ok();
        assert_eq!([128, 129].map(takes_tag), [true, false]);
    }
}
