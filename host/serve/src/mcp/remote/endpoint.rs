//! A remote server's address, and single requests to it. The user's headers go to that origin alone.

use std::time::Duration;

use ureq::{OrAnyStatus, Response};
use url::Url;

const MAX_REDIRECTS: usize = 4;

pub struct Endpoint {
    url: Url,
    headers: Vec<(String, String)>,
    client: sprag_web::Client,
}

impl Endpoint {
    /// Each of `headers` is `Name: value`. No error repeats a value, which may be a token.
    pub fn new(url: &str, headers: &[String]) -> crate::Result<Self> {
        let refused = |reason: &str| crate::Error::Refused(reason.to_owned());
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| refused("`--url` needs an address such as `https://example.org/mcp`"))?;
        let header = |line: &String| {
            let (name, value) = line.split_once(':').map(|(name, value)| (name.trim(), value.trim()))?;
            let is_header = hyper::header::HeaderName::try_from(name).is_ok()
                && hyper::header::HeaderValue::try_from(value).is_ok_and(|value| value.to_str().is_ok());
            is_header.then(|| (name.to_owned(), value.to_owned()))
        };
        let headers =
            headers.iter().filter(|line| !line.trim().is_empty()).map(header).collect::<Option<_>>();
        let headers = headers.ok_or_else(|| refused("write each header as `Name: value`, in ASCII"))?;
        // A tool may work for as long as its client waits.
        let client =
            sprag_web::Client::new(&url, &sprag_web::Proxy::from_environment(), None).map_err(refused)?;
        Ok(Self { url, headers, client })
    }

    pub(super) fn origin(&self) -> String {
        self.url.origin().ascii_serialization()
    }

    /// The response, whatever its status, or else why there is none. A request that may have arrived is not sent again.
    pub(super) fn send(
        &self,
        method: &str,
        headers: &[(String, String)],
        body: &[u8],
        within: Option<Duration>,
    ) -> Result<Response, String> {
        let mut url = self.url.clone();
        for _ in 0..=MAX_REDIRECTS {
            let request =
                self.client.request(method, &url).set("Accept", "application/json, text/event-stream");
            let request = within.into_iter().fold(request, ureq::Request::timeout);
            let request = self
                .headers
                .iter()
                .chain(headers)
                .fold(request, |request, (name, value)| request.set(name, value));
            let sent = match body {
                [] => request.call(),
                body => request.set("Content-Type", "application/json").send_bytes(body),
            };
            let response = sent.or_any_status().map_err(|error| sprag_web::cause(&error))?;
            let location = response.header("Location").filter(|_| matches!(response.status(), 307 | 308));
            match location.and_then(|location| url.join(location).ok()) {
                Some(next) if next.origin() == self.url.origin() => url = next,
                _ => return Ok(response),
            }
        }
        Err("it redirects without end".to_owned())
    }
}
