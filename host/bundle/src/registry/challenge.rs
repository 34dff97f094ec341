//! What a registry asks for in `WWW-Authenticate`.

use std::collections::HashMap;

#[derive(Debug, PartialEq, Eq)]
pub(in crate::registry) enum Challenge {
    Basic,
    /// A token from the server at `realm`.
    Bearer {
        realm: String,
        service: Option<String>,
        /// What the request lacked, as scopes with spaces between them.
        scope: String,
    },
}

impl Challenge {
    pub fn parse(header: &str) -> Option<Self> {
        let (scheme, mut rest) = header.trim().split_once(' ').unwrap_or((header.trim(), ""));
        let mut values = HashMap::new();
        while let Some((key, after)) = rest.split_once('=') {
            let (value, after) = match after.trim_start().strip_prefix('"') {
                Some(quoted) => quoted.split_once('"')?,
                None => after.split_once(',').unwrap_or((after, "")),
            };
            values.insert(key.trim_matches([',', ' ']).to_lowercase(), value.trim().to_owned());
            rest = after;
        }
        match scheme.to_lowercase().as_str() {
            "basic" => Some(Self::Basic),
            "bearer" => Some(Self::Bearer {
                realm: values.remove("realm")?,
                service: values.remove("service"),
                scope: values.remove("scope").unwrap_or_default(),
            }),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_comma_in_quotes_ends_nothing() {
        let header =
            r#"bearer scope="repository:a:pull,push", Realm="https://a.example.org/t?x=1",service=reg"#;
        let (realm, service) = ("https://a.example.org/t?x=1".into(), Some("reg".into()));
        let scope = "repository:a:pull,push".into();
        assert_eq!(Challenge::parse(header), Some(Challenge::Bearer { realm, service, scope }));
        assert_eq!(Challenge::parse("Negotiate"), None);
    }
}
