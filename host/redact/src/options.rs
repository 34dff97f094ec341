//! Secrets that programs take in an option whose name does not say so, or on standard input.

use crate::logins::{self, is_login_byte, password_in};
use crate::names::Class;
use crate::scan::{Nature, Search};
use crate::values::{Slot, Style, word_end};
use crate::words::{after_quote, contains_word, is_blank, is_break, run_end};

/// How far after a program's name its options are read.
const COMMAND_REACH: usize = 400;

pub struct SecretOption {
    /// The program's name, or the start of it, or its name and subcommand.
    pub command: &'static str,
    /// Each spelling, up to where the value starts.
    spellings: &'static [&'static str],
    holds: Holds,
}

#[derive(Clone, Copy)]
enum Holds {
    Password,
    /// A user's name, this separator and the password.
    Login(u8),
    /// The password comes after this many other words.
    Later(usize),
    Cookies,
}

const fn password(command: &'static str, spellings: &'static [&'static str]) -> SecretOption {
    SecretOption { command, spellings, holds: Holds::Password }
}

pub const OPTIONS: &[SecretOption] = &[
    SecretOption {
        command: "curl ",
        spellings: &["-u ", "--user ", "-U ", "--proxy-user "],
        holds: Holds::Login(b':'),
    },
    SecretOption { command: "curl ", spellings: &["-b "], holds: Holds::Cookies },
    SecretOption { command: "http ", spellings: &["-a ", "--auth "], holds: Holds::Login(b':') },
    SecretOption {
        command: "skopeo ",
        spellings: &["--creds ", "--src-creds ", "--dest-creds "],
        holds: Holds::Login(b':'),
    },
    SecretOption { command: "smbclient ", spellings: &["-U "], holds: Holds::Login(b'%') },
    SecretOption { command: "lftp ", spellings: &["-u "], holds: Holds::Login(b',') },
    SecretOption {
        command: "htpasswd ",
        spellings: &["-b ", "-bc ", "-cb ", "-bB ", "-Bb "],
        holds: Holds::Later(2),
    },
    SecretOption {
        command: "htpasswd ",
        spellings: &["-nb ", "-bn ", "-nbB ", "-Bbn "],
        holds: Holds::Later(1),
    },
    // For these, a word after `-p` and a space is the name of a database or archive.
    password("mysql", &["-p"]),
    password("mariadb", &["-p"]),
    password("7z ", &["-p"]),
    password("sshpass ", &["-p ", "-p"]),
    // Of docker, podman, helm, az, oc and others.
    password("login ", &["-p "]),
    password("redis-cli ", &["-a "]),
    password("valkey-cli ", &["-a "]),
    password("mongo", &["-p "]),
    password("cqlsh ", &["-p "]),
    password("cypher-shell ", &["-p "]),
    password("twine ", &["-p "]),
    password("sqlcmd ", &["-P "]),
    password("mosquitto_", &["-P "]),
    password("ipmitool ", &["-P "]),
    password("zip ", &["-P "]),
    password("unzip ", &["-P "]),
    password("security add-", &["-w "]),
    password("ldap", &["-w "]),
    password("ssh-keygen ", &["-N ", "-P "]),
    password("openssl ", &["-k ", "-pass pass:", "-passin pass:", "-passout pass:", "-password pass:"]),
    password("secret set ", &["--body ", "--body=", "-b ", "--value "]),
    password("secretsmanager ", &["--secret-string "]),
];

/// What reads a secret from a pipe.
const READERS: &[&str] =
    &["--password-stdin", "--with-token", "sudo -S", "chpasswd", "secret set", "secret put", "secret create"];

impl SecretOption {
    pub fn search(&self, search: &mut Search, at: usize) {
        let text = search.text;
        if !text[at..].starts_with(self.command.as_bytes()) || !is_break(&text[..at]) {
            return;
        }
        let from = at + self.command.len();
        let is_option = |&at: &usize| text[at] == b'-' && text[at - 1] == b' ';
        let value = (from..command_end(text, from)).filter(is_option).find_map(|at| {
            self.spellings.iter().find(|it| text[at..].starts_with(it.as_bytes())).map(|it| at + it.len())
        });
        let Some(value) = value else { return };
        let start = after_quote(text, value);
        match self.holds {
            Holds::Cookies => logins::cookies(search, start),
            Holds::Login(separator) => login(search, value, separator),
            Holds::Later(words) => {
                let reach = &text[..command_end(text, value)];
                let next = |at, _| run_end(reach, run_end(reach, at, |byte| !is_blank(byte)), is_blank);
                Slot::at(text, (0..words).fold(value, next), Class::Password, Style::Setting).search(search);
            }
            // In `docker run --name mongo -p 27017:27017`, these are ports.
            Holds::Password if is_ports(&text[start..word_end(text, start, false)]) => {}
            Holds::Password => Slot::at(text, value, Class::Password, Style::Setting).search(search),
        }
    }
}

/// `echo secret | reader`. `after` follows `echo `.
pub fn piped(search: &mut Search, after: usize) {
    let text = search.text;
    let value = after + if text[after..].starts_with(b"-n ") { "-n ".len() } else { 0 };
    let reach = &text[..text.len().min(value + COMMAND_REACH)];
    let pipe = run_end(reach, run_end(reach, value, |byte| byte > b' '), is_blank);
    if text.get(pipe) != Some(&b'|') {
        return;
    }
    let reader = &text[pipe..command_end(text, pipe + 1)];
    match READERS.iter().find(|sign| contains_word(reader, sign)) {
        Some(&"chpasswd") => login(search, value, b':'),
        Some(_) => Slot::at(text, value, Class::Password, Style::Setting).search(search),
        None => {}
    }
}

fn login(search: &mut Search, value: usize, separator: u8) {
    let start = after_quote(search.text, value);
    let nature = if start > value { search.nature } else { Nature::Code };
    let text = &search.text[..search.text.len().min(start + COMMAND_REACH)];
    search.found.extend(password_in(
        text,
        start..run_end(text, start, |byte| is_login_byte(byte, nature)),
        separator,
    ));
}

/// The end of the command whose arguments start at `from`. A backslash continues it on the next line.
fn command_end(text: &[u8], from: usize) -> usize {
    let reach = text.len().min(from + COMMAND_REACH);
    let ends = |&at: &usize| match text[at..] {
        [b'\n', ..] | [b'\\', b'n', ..] => text[at - 1] != b'\\',
        [b';' | b'|', ..] | [b'&', b'&' | b' ', ..] => true,
        _ => false,
    };
    (from..reach).find(ends).unwrap_or(reach)
}

fn is_ports(word: &[u8]) -> bool {
    word.contains(&b':') && word.iter().all(|byte| byte.is_ascii_digit() || b":.".contains(byte))
}
