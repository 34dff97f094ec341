//! Tokens that their issuers mark with a prefix.

use crate::scan::{LONG_RUN, Search};
use crate::words::{is_alphanumeric, is_break, is_url_safe, looks_random, run_end};

pub struct Shape {
    pub prefix: &'static str,
    body: Body,
    /// The least length after the prefix.
    least: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Body {
    Alphanumeric,
    /// Capitals and digits, of exactly the least length.
    Capitals,
    /// Also `-` and `_`.
    UrlSafe,
    /// The same, after a prefix that also starts ordinary names.
    Random,
    /// URL-safe parts joined by dots.
    Dotted,
    /// The rest of a URL's path. The prefix is no secret, and stays.
    Path,
}

const fn shape(prefix: &'static str, body: Body, least: usize) -> Shape {
    Shape { prefix, body, least }
}

pub const SHAPES: &[Shape] = &[
    // Model providers: Anthropic, OpenAI and those who copy it, Groq, Hugging Face, NVIDIA, Perplexity,
    // Replicate, xAI, LangSmith, Tavily.
    shape("sk-ant-", Body::UrlSafe, 20),
    shape("sk-proj-", Body::UrlSafe, 20),
    shape("sk-", Body::Random, 20),
    shape("gsk_", Body::Alphanumeric, 40),
    shape("hf_", Body::Alphanumeric, 30),
    shape("nvapi-", Body::Random, 40),
    shape("pplx-", Body::Alphanumeric, 40),
    shape("r8_", Body::Alphanumeric, 35),
    shape("xai-", Body::Alphanumeric, 40),
    shape("lsv2_", Body::Random, 30),
    shape("tvly-", Body::Random, 24),
    // Clouds: AWS, Google, DigitalOcean, Databricks, Supabase, Tailscale.
    shape("AKIA", Body::Capitals, 16),
    shape("ASIA", Body::Capitals, 16),
    shape("AIza", Body::UrlSafe, 35),
    shape("GOCSPX-", Body::UrlSafe, 24),
    shape("ya29.", Body::Dotted, 30),
    shape("dop_v1_", Body::Alphanumeric, 40),
    shape("doo_v1_", Body::Alphanumeric, 40),
    shape("dapi", Body::Random, 32),
    shape("sbp_", Body::Alphanumeric, 40),
    shape("sb_secret_", Body::UrlSafe, 20),
    shape("tskey-", Body::Random, 20),
    // Code and packages: GitHub, GitLab, Atlassian, Docker, npm, PyPI, RubyGems.
    shape("ghp_", Body::Alphanumeric, 20),
    shape("gho_", Body::Alphanumeric, 20),
    shape("ghu_", Body::Alphanumeric, 20),
    shape("ghs_", Body::Dotted, 30),
    shape("ghr_", Body::Alphanumeric, 20),
    shape("github_pat_", Body::UrlSafe, 30),
    shape("glpat-", Body::Dotted, 20),
    shape("glrt-", Body::Dotted, 20),
    shape("gldt-", Body::UrlSafe, 20),
    shape("ATATT3", Body::UrlSafe, 40),
    shape("dckr_pat_", Body::UrlSafe, 20),
    shape("npm_", Body::Alphanumeric, 36),
    shape("pypi-AgE", Body::UrlSafe, 40),
    shape("rubygems_", Body::Alphanumeric, 48),
    // Payments: Stripe, Shopify, Square.
    shape("sk_live_", Body::Alphanumeric, 16),
    shape("sk_test_", Body::Alphanumeric, 16),
    shape("rk_live_", Body::Alphanumeric, 16),
    shape("rk_test_", Body::Alphanumeric, 16),
    shape("whsec_", Body::Alphanumeric, 24),
    shape("shpat_", Body::Alphanumeric, 32),
    shape("shpss_", Body::Alphanumeric, 32),
    shape("sq0atp-", Body::UrlSafe, 22),
    shape("sq0csp-", Body::UrlSafe, 40),
    // Messages and work: Slack, Discord, SendGrid, Linear, Notion, Figma, Postman, Grafana, Sentry.
    shape("xoxb-", Body::UrlSafe, 20),
    shape("xoxp-", Body::UrlSafe, 20),
    shape("xoxa-", Body::UrlSafe, 20),
    shape("xoxe-", Body::UrlSafe, 20),
    shape("xoxc-", Body::UrlSafe, 20),
    shape("xapp-", Body::Random, 30),
    shape("slack.com/services/", Body::Path, 40),
    shape("webhooks/", Body::Path, 70),
    shape("SG.", Body::Dotted, 60),
    shape("lin_api_", Body::Alphanumeric, 32),
    shape("ntn_", Body::Alphanumeric, 40),
    shape("figd_", Body::UrlSafe, 32),
    shape("PMAK-", Body::UrlSafe, 50),
    shape("glsa_", Body::UrlSafe, 32),
    shape("sntryu_", Body::Alphanumeric, 40),
    // Keepers of secrets: Vault, Doppler, age.
    shape("hvs.", Body::Random, 24),
    shape("dp.pt.", Body::Alphanumeric, 40),
    shape("dp.st.", Body::Dotted, 40),
    shape("AGE-SECRET-KEY-1", Body::Alphanumeric, 50),
];

impl Shape {
    pub fn find(&self, search: &mut Search, at: usize) {
        let (before, rest) = search.text.split_at(at);
        // In `\npm_…` the first letter belongs to the escape.
        let escaped = || before.ends_with(b"\\") && b"bfnrtu".contains(&rest[0]);
        if !rest.starts_with(self.prefix.as_bytes()) || !is_break(before) || escaped() {
            return;
        }
        let start = at + self.prefix.len();
        let end = match self.body {
            Body::Alphanumeric | Body::Capitals => run_end(search.text, start, is_alphanumeric),
            Body::UrlSafe | Body::Random => run_end(search.text, start, is_url_safe),

            Body::Dotted => joined_end(search.text, start, b'.', 4),
            Body::Path => joined_end(search.text, start, b'/', 3),
        };
        let body = &search.text[start..end];
        let fits = match self.body {
            Body::Capitals => body.len() == self.least && !body.iter().any(u8::is_ascii_lowercase),
            Body::Random | Body::Path => {
                looks_random(body) || body.split(|&byte| !is_alphanumeric(byte)).any(|part| part.len() >= 20)
            }
            _ => true,
        };
        if fits && body.len() >= self.least {
            search.found.push(if self.body == Body::Path { start } else { at }..end);
        }
        if body.len() > LONG_RUN {
            search.resume = search.resume.max(end);
        }
    }
}

/// The end of at most `parts` URL-safe parts with `joint` between them.
fn joined_end(text: &[u8], start: usize, joint: u8, parts: usize) -> usize {
    (1..parts).fold(run_end(text, start, is_url_safe), |end, _| match text[end..] {
        [between, next, ..] if between == joint && is_url_safe(next) => run_end(text, end + 1, is_url_safe),
        _ => end,
    })
}

/// A JSON Web Token, signed or encrypted. `after` follows the `eyJ` with which its header starts.
pub fn web_token(search: &mut Search, after: usize) {
    let start = after - "eyJ".len();
    if is_break(&search.text[..start]) {
        let end = joined_end(search.text, start, b'.', 5);
        let parts = search.text[start..end].split(|&byte| byte == b'.');
        if parts.filter(|part| part.len() >= 8).count() >= 3 {
            search.found.push(start..end);
        }
        search.resume = search.resume.max(end);
    }
}
