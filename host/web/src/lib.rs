//! Outgoing HTTP. No redirect is followed here, since only the caller knows where its credentials may go.

use std::time::Duration;

use ureq::{Agent, AgentBuilder, Request};
use url::{Host, Url};

const CONNECT_WITHIN: Duration = Duration::from_secs(15);
const LONGEST_WRITE: Duration = Duration::from_secs(60);

/// `HTTPS_PROXY` and `NO_PROXY`. The library would read the first and not the second.
#[derive(Clone, Debug, Default)]
pub struct Proxy {
    url: Option<String>,
    exempt: String,
}

impl Proxy {
    pub fn from_environment() -> Self {
        let variable = |name: &str| {
            let values = [name.to_owned(), name.to_lowercase()].map(std::env::var);
            values.into_iter().flatten().find(|value| !value.is_empty())
        };
        Self { url: variable("HTTPS_PROXY"), exempt: variable("NO_PROXY").unwrap_or_default() }
    }
}

pub struct Client {
    direct: Agent,
    proxied: Option<Agent>,
    exempt: String,
}

impl Client {
    /// A client for the server at `root`, which may stay silent for ever unless `longest_silence` is given.
    pub fn new(root: &Url, proxy: &Proxy, longest_silence: Option<Duration>) -> Result<Self, &'static str> {
        let agent = || {
            let agent = AgentBuilder::new()
                .redirects(0)
                .max_idle_connections_per_host(8)
                .timeout_connect(CONNECT_WITHIN)
                .timeout_write(LONGEST_WRITE)
                .user_agent(concat!("sprag/", env!("CARGO_PKG_VERSION")));
            longest_silence.into_iter().fold(agent, AgentBuilder::timeout_read)
        };
        let through = proxy.url.as_ref().filter(|_| !is_loopback(root)).map(ureq::Proxy::new).transpose();
        let through = through.map_err(|_| "`HTTPS_PROXY` is not a proxy's URL")?;
        let proxied = through.map(|through| agent().proxy(through).build());
        Ok(Self { direct: agent().build(), proxied, exempt: proxy.exempt.clone() })
    }

    pub fn request(&self, method: &str, url: &Url) -> Request {
        let proxied = self.proxied.as_ref().filter(|_| !is_exempt(url, &self.exempt));
        proxied.unwrap_or(&self.direct).request_url(method, url)
    }
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// The library's own message has the whole URL, whose query may be a secret, and quotes a bad header.
pub fn cause(error: &ureq::Transport) -> String {
    std::error::Error::source(error).map_or_else(|| error.kind().to_string(), ToString::to_string)
}

fn is_exempt(url: &Url, no_proxy: &str) -> bool {
    let host = format!(".{}", url.host_str().unwrap_or_default());
    let with_port = format!("{host}:{}", url.port_or_known_default().unwrap_or_default());
    no_proxy.split(',').map(str::trim).any(|name| {
        let suffix = format!(".{}", name.trim_start_matches(['*', '.']).to_lowercase());
        name == "*" || host.ends_with(&suffix) || with_port.ends_with(&suffix)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_exemption_from_the_proxy_takes_whole_labels() {
        let url = "https://a.example.org".parse().unwrap();
        assert!(["*", "x, .Example.org", "a.example.org:443"].iter().all(|list| is_exempt(&url, list)));
        assert!(!["", "ample.org", "example.org:80"].iter().any(|list| is_exempt(&url, list)));
    }
}
