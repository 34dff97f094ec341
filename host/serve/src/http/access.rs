//! Who may ask: whoever has a token, unless the request comes from a web page.

use std::ffi::{CStr, CString, c_char};
use std::net::IpAddr;

use hyper::header::{AUTHORIZATION, HOST, ORIGIN};
use hyper::http::uri::Authority;
use hyper::{HeaderMap, StatusCode};
use sprag_model::Digest;
use subtle::ConstantTimeEq;

use super::Refusal;
use crate::{Error, Result};

/// The variable that holds the agent's token.
pub const TOKEN: &str = "SPRAG_TOKEN";
/// The variable that holds the token which may also label.
pub const OPERATOR_TOKEN: &str = "SPRAG_OPERATOR_TOKEN";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Caller {
    Agent,
    Operator,
}

/// Only their digests are kept, so that a comparison takes the same time whatever a token's length.
pub struct Tokens {
    agent: Digest,
    operator: Option<Digest>,
}

impl Tokens {
    /// Takes the tokens out of the environment, so that no child process inherits one.
    ///
    /// Call it before this process starts a thread.
    pub fn take() -> Result<Self> {
        let (agent, operator) = (take_variable(TOKEN)?, take_variable(OPERATOR_TOKEN)?);
        let agent = agent.ok_or_else(|| {
            Error::Refused(format!(
                "`{TOKEN}` is not set, and every request must show it; set it to a secret, such as the output of \
                 `openssl rand -hex 32`"
            ))
        })?;
        if operator == Some(agent) {
            return Err(Error::Refused(format!(
                "`{OPERATOR_TOKEN}` is the same as `{TOKEN}`, so the agent could label its own work; give it another value"
            )));
        }
        Ok(Self { agent, operator })
    }

    pub(super) fn caller(&self, headers: &HeaderMap) -> Option<Caller> {
        let (scheme, token) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
        let shown = scheme.eq_ignore_ascii_case("bearer").then(|| Digest::of(token.trim()))?;
        let is_shown = |known: Digest| bool::from(known.0[..].ct_eq(&shown.0[..]));
        if self.operator.is_some_and(is_shown) {
            return Some(Caller::Operator);
        }
        is_shown(self.agent).then_some(Caller::Agent)
    }
}

/// The digest of a variable's value, without the line end that a secret's file often has.
#[expect(unsafe_code, reason = "the standard library cannot change the environment safely")]
fn take_variable(name: &str) -> Result<Option<Digest>> {
    unsafe extern "C" {
        fn getenv(name: *const c_char) -> *mut c_char;
    }
    let Some(value) = std::env::var_os(name) else { return Ok(None) };
    let c_name = CString::new(name).expect("the name is a constant without a zero byte");
    // SAFETY: there is no other thread to read the environment. The variable is set, so `getenv` gives its
    // value, which ends in a zero byte and lies in the writable block with which the process started.
    unsafe {
        // That block is what `ps e` and `/proc/PID/environ` show, even after the variable is removed.
        let place = getenv(c_name.as_ptr());
        place.write_bytes(0, CStr::from_ptr(place).count_bytes());
        std::env::remove_var(name);
    }
    let token = value.as_encoded_bytes().trim_ascii();
    if !token.iter().all(u8::is_ascii_graphic) {
        return Err(Error::Refused(format!(
            "`{name}` cannot be sent in a header; use visible ASCII with no spaces"
        )));
    }
    Ok((!token.is_empty()).then(|| Digest::of(token)))
}

/// A browser marks what a page sends to another site, and a preflight too. A page whose own name has been
/// pointed at this machine is not marked, but sends that name as the host. `names` are the ones to take besides
/// `localhost`. A server on a network has none, since it cannot know what it is called there.
pub(super) fn keep_browsers_out(headers: &HeaderMap, names: Option<&[String]>) -> Result<(), Refusal> {
    let forbidden = |why: &str| Err(Refusal(StatusCode::FORBIDDEN, why.to_owned()));
    if headers.contains_key(ORIGIN) || headers.contains_key("sec-fetch-site") {
        return forbidden("a browser may not use this server; call it from your own server's code");
    }
    let (Some(names), Some(host)) = (names, headers.get(HOST)) else { return Ok(()) };
    let is_ours = |host: &str| {
        host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
            || names
                .iter()
                .map(String::as_str)
                .chain(["localhost"])
                .any(|name| name.eq_ignore_ascii_case(host))
    };
    match Authority::try_from(host.as_bytes()) {
        Ok(authority) if is_ours(authority.host()) => Ok(()),
        _ => forbidden(
            "the `Host` header names another server; behind a proxy, start this one with `--allow-host NAME`",
        ),
    }
}
