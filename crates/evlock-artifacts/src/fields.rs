//! Fills records, so that a field has one spelling whichever reader gave it.

use std::{borrow::Cow, net::IpAddr};

use evlock_core::text::among;
use jiff::Timestamp;
use url::Url;

use crate::{Field, Kind, Position, Record, Whole};

const EXTENSIONS: [&str; 9] = [".exe", ".dll", ".sys", ".bat", ".cmd", ".com", ".scr", ".ps1", ".vbs"];
/// Keeps the search for repeats short, however many links a mail holds.
pub(crate) const MOST_FIELDS: usize = 2000;

/// What tools write where they have no value.
pub(crate) fn is_blank(value: &str) -> bool {
    matches!(value, "" | "-" | "--" | "?" | "N/A" | "n/a" | "NULL" | "null" | "(null)" | "(empty)" | "(none)")
        || value == "<unknown process>"
}

pub(crate) fn is_redacted(value: &str) -> bool {
    let is_mark = |bytes: &[u8]| bytes.get(..8).is_some_and(|word| word.eq_ignore_ascii_case(b"redacted"));
    let bytes = value.as_bytes();
    value.len() >= 8
        && (value.len() == 8 && is_mark(bytes)
            || value.starts_with("REDACTED")
            || memchr::memchr3_iter(b'[', b'<', b'*', bytes).any(|at| is_mark(&bytes[at + 1..])))
}

/// An indicator without the marks that keep it from being clicked.
pub fn refanged(value: &str) -> Cow<'_, str> {
    let is_defanged = value.get(..4).is_some_and(|scheme| scheme.eq_ignore_ascii_case("hxxp"));
    if !is_defanged && memchr::memchr3(b'[', b'(', b'{', value.as_bytes()).is_none() {
        return Cow::Borrowed(value);
    }
    let mut plain = if is_defanged { format!("http{}", &value[4..]) } else { value.into() };
    for dot in ["[.]", "(.)", "{.}", "[dot]", "(dot)"] {
        plain = plain.replace(dot, ".");
    }
    plain.replace("[:]", ":").replace("[://]", "://").replace("[@]", "@").replace("[at]", "@").into()
}

pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

/// Volatility's CSV and many logs escape each backslash of a path with another.
pub fn undoubled(path: &str) -> Cow<'_, str> {
    let is_doubled =
        path.trim_start_matches('\\').contains(r"\\") && path.split(r"\\").all(|part| !part.contains('\\'));
    if is_doubled { path.replace(r"\\", r"\").into() } else { path.into() }
}

pub(crate) fn is_same_machine(a: &str, b: &str) -> bool {
    a.split('.').next().zip(b.split('.').next()).is_some_and(|(a, b)| a.eq_ignore_ascii_case(b))
}

pub(crate) fn address(text: &str) -> Option<IpAddr> {
    let text = text.trim_start_matches('[').split(['%', ']']).next()?;
    text.parse::<IpAddr>().ok().map(|ip| ip.to_canonical())
}

/// The host and the port of `host:port`, `[v6]:port`, or a host alone.
pub(crate) fn host_and_port(text: &str) -> (&str, Option<&str>) {
    match text.rsplit_once(':') {
        Some((host, port))
            if host.starts_with('[') == host.ends_with(']')
                && (host.ends_with(']') || !host.contains(':')) =>
        {
            (host, Some(port))
        }
        _ => (text, None),
    }
}

/// A link as a browser reads it. One that begins with its host, as proxies log them, is taken for HTTP.
pub fn parse_url(text: &str) -> Option<Url> {
    let as_written = Url::parse(text).ok().filter(Url::has_host);
    as_written.or_else(|| {
        let names_a_scheme = text.split_once('/').is_some_and(|(start, _)| start.ends_with(':'));
        Url::parse(&format!("http://{text}"))
            .ok()
            .filter(|_| !names_a_scheme && !text.starts_with(['/', '\\']))
    })
}

/// The server that a browser would ask. A bare word, as in `about:blank` or `mailto:`, names none.
fn url_host(text: &str) -> Option<String> {
    let url = parse_url(text).filter(|url| among("http https ftp ftps sftp ws wss", url.scheme()))?;
    let start = text.split([':', '/']).next()?;
    let is_link = start.contains('.') || start.eq_ignore_ascii_case(url.scheme());
    Some(url.host_str().filter(|_| is_link)?.trim_matches(['[', ']']).into())
}

/// The program that a command line starts.
pub(crate) fn program_of(command: &str) -> &str {
    let command = command.trim();
    if let Some(rest) = command.strip_prefix('"') {
        return rest.split('"').next().unwrap_or(rest);
    }
    // Windows lets a path with spaces go unquoted; but an option or a second path is an argument.
    let first = command.split(' ').next().unwrap_or(command);
    let mut end = 0;
    for word in command.split(' ') {
        if !first.contains('\\')
            || end > 0 && (word.starts_with(['/', '-', '"', '\\', '%']) || word.contains(':'))
        {
            break;
        }
        end += word.len() + 1;
        if EXTENSIONS.iter().any(|extension| word.to_ascii_lowercase().ends_with(extension)) {
            return if end == first.len() + 1 || word.contains('\\') { &command[..end - 1] } else { first };
        }
    }
    first
}

pub(crate) fn hash_field(hash: &str) -> Option<Field> {
    let field = match hash.len() {
        64 => Field::Sha256,
        40 => Field::Sha1,
        32 => Field::Md5,
        _ => return None,
    };
    hash.bytes().all(|byte| byte.is_ascii_hexdigit()).then_some(field)
}

/// A protocol's one name, whether it is given by number or with its version of IP.
pub fn protocol(text: &str) -> String {
    match text.to_ascii_lowercase().as_str() {
        "1" => "icmp",
        "6" | "tcp4" | "tcp6" | "tcpv4" | "tcpv6" => "tcp",
        "17" | "udp4" | "udp6" | "udpv4" | "udpv6" => "udp",
        other => other,
    }
    .into()
}

fn number(text: &str) -> Option<u64> {
    match text.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => text.strip_suffix(".0").unwrap_or(text).parse().ok().or_else(|| {
            let mut groups = text.split([',', ' ', '\u{a0}', '\u{202f}', '\'']);
            let first = groups.next()?.parse::<u64>().ok()?;
            groups.try_fold(first, |total, group| {
                total.checked_mul(1000)?.checked_add(group.parse().ok().filter(|_| group.len() == 3)?)
            })
        }),
    }
}

impl Record {
    pub(crate) fn new(kind: Kind) -> Self {
        let fields = Vec::with_capacity(10);
        let (position, whole) = (Position::default(), Whole::default());
        Self { kind, position, locator: None, time: None, fields, whole, number: None }
    }

    /// One that is understood, and of no other kind.
    pub(crate) fn routine() -> Self {
        let mut record = Self::new(Kind::Other);
        record.set(Field::Outcome, "routine");
        record
    }

    pub(crate) fn has(&self, field: Field) -> bool {
        self.get(field).is_some()
    }

    pub(crate) fn remove(&mut self, fields: &[Field]) {
        self.fields.retain(|(field, _)| !fields.contains(field));
    }

    /// Adds a value in its one spelling. The first value wins, and one that does not fit is left out.
    /// Gives false for the latter.
    pub(crate) fn set<'a>(&mut self, field: Field, value: impl Into<Option<&'a str>>) -> bool {
        let Some(value) = value.into().map(str::trim).filter(|value| !is_blank(value)) else { return true };
        if is_redacted(value) {
            self.redact(field, value);
            return true;
        }
        self.spell(field, value).is_some()
    }

    fn spell(&mut self, field: Field, value: &str) -> Option<()> {
        let spelled = match field {
            Field::Path | Field::Name => return self.set_file(Field::Path, Field::Name, value),
            Field::ParentPath | Field::ParentName => {
                return self.set_file(Field::ParentPath, Field::ParentName, value);
            }
            Field::Sha256 | Field::Sha1 | Field::Md5 => {
                hash_field(value).filter(|found| *found == field).map(|_| value.to_ascii_lowercase())?
            }
            Field::Pid | Field::ParentPid | Field::BytesOut => number(value)?.to_string(),
            Field::Port | Field::SourcePort => u16::try_from(number(value)?).ok()?.to_string(),
            Field::Guid | Field::ParentGuid => {
                let guid = value.trim_matches(['{', '}']);
                guid.contains(|c| c != '0' && c != '-').then(|| guid.to_ascii_lowercase())?
            }
            Field::Ip | Field::SourceIp if value.parse::<std::net::Ipv4Addr>().is_ok() => value.into(),
            Field::Ip | Field::SourceIp => address(&refanged(value))?.to_string(),
            Field::Domain => {
                let name = refanged(value);
                let is_name =
                    name != "*" && !name.contains(|c: char| c.is_whitespace() || "/\\@".contains(c));
                is_name.then(|| name.trim_end_matches('.').to_lowercase())?
            }
            Field::Url => {
                let url = refanged(value);
                self.set_url_host(&url);
                url.into_owned()
            }
            Field::Referrer | Field::Sender | Field::Recipient => refanged(value).into_owned(),
            Field::Protocol => protocol(value),
            // Windows' SID of nobody, and Linux's uid of no login.
            Field::UserId | Field::Actor if among("S-1-0-0 4294967295 -1 unset", value) => return Some(()),
            _ => value.into(),
        };
        self.push(field, spelled);
        Some(())
    }

    fn push(&mut self, field: Field, value: String) {
        let repeats = matches!(
            field,
            Field::Url
                | Field::Domain
                | Field::Ip
                | Field::Recipient
                | Field::Mention
                | Field::Actor
                | Field::Action
        );
        let is_taken = self.fields.iter().any(|(name, held)| *name == field && (!repeats || *held == value));
        if !is_taken && !value.is_empty() && (!repeats || !self.is_full()) {
            self.fields.push((field, value));
        }
    }

    pub(crate) fn is_full(&self) -> bool {
        self.fields.len() >= MOST_FIELDS
    }

    fn set_url_host(&mut self, url: &str) {
        self.set(Field::Domain, url_host(url).as_deref().filter(|host| !host.split('.').any(is_redacted)));
    }

    /// A path and a name that disagree are of two files, so only the first is kept.
    fn set_file(&mut self, path: Field, name: Field, value: &str) -> Option<()> {
        let value = &*undoubled(value.trim_matches('"'));
        let value = value.strip_prefix(r"\??\").or(value.strip_prefix(r"\\?\")).unwrap_or(value);
        let last = file_name(value.trim_end_matches(['/', '\\']));
        if last.is_empty() || self.get(name).is_some_and(|held| !held.eq_ignore_ascii_case(last)) {
            return None;
        }
        if last.len() < value.len() {
            self.push(path, value.into());
        }
        self.push(name, last.into());
        Some(())
    }

    /// Keeps the parts that a redaction spared: a file's name, or a link's domain.
    fn redact(&mut self, field: Field, value: &str) {
        match self.fields.iter_mut().find(|(name, _)| *name == Field::Redacted) {
            Some((_, names)) if names.split(", ").any(|name| name == field.as_str()) => {}
            Some((_, names)) => names.extend([", ", field.as_str()]),
            None => self.push(Field::Redacted, field.as_str().into()),
        }
        match field {
            Field::Path | Field::ParentPath if !is_redacted(file_name(value)) => {
                self.spell(field, file_name(value));
            }
            Field::Url => self.set_url_host(&refanged(value)),
            _ => {}
        }
    }

    /// Hashes of any length, alone or as in `SHA1=…,MD5=…`. An import hash is no hash of the file.
    pub(crate) fn set_hashes<'a>(&mut self, hashes: impl Into<Option<&'a str>>) {
        for entry in hashes.into().unwrap_or_default().split([',', ';', '|']) {
            let (label, hash) = entry.split_once(['=', ':']).unwrap_or(("", entry));
            let (label, hash) = (crate::text::squashed(label), hash.trim());
            match hash_field(hash) {
                Some(field) if label.is_empty() || label == field.as_str() => {
                    self.push(field, hash.to_ascii_lowercase())
                }
                None if is_redacted(hash) => self.redact(Field::Sha256, hash),
                _ => {}
            }
        }
    }

    /// The other side, as an address, a name or a link, with or without a port.
    pub(crate) fn set_peer<'a>(&mut self, peer: impl Into<Option<&'a str>>) {
        let peer = refanged(peer.into().unwrap_or_default().trim());
        if peer.contains("://") {
            self.set(Field::Url, &*peer);
            return;
        }
        let (host, port) = host_and_port(&peer);
        if !self.set(Field::Ip, host) {
            self.set(Field::Domain, host);
        }
        self.set(Field::Port, port);
    }

    /// One answer to a look-up: an address, or else an alias, which was looked up in turn.
    pub(crate) fn set_answer(&mut self, answer: &str) {
        if !self.set(Field::Ip, answer) && answer.contains('.') {
            self.set(Field::Mention, answer);
        }
    }

    /// An address is a whole name already, whatever domain Windows writes beside it.
    pub(crate) fn set_account(&mut self, field: Field, domain: Option<&str>, name: Option<&str>) {
        match (domain.filter(|domain| !is_blank(domain)), name.filter(|name| !is_blank(name))) {
            (Some(domain), Some(name)) if !name.contains(['@', '\\']) => {
                self.set(field, &*format!("{domain}\\{name}"))
            }
            (_, name) => self.set(field, name),
        };
    }

    pub(crate) fn set_command(&mut self, command: Option<&str>) {
        self.set(Field::Path, command.map(program_of));
        self.set(Field::CommandLine, command);
    }

    pub(crate) fn set_time(&mut self, field: Field, at: Option<Timestamp>) {
        self.set(field, at.map(|at| at.to_string()).as_deref());
    }

    /// Marks a connection that came in, and whose local end was taken for its source.
    pub(crate) fn turn_inbound(&mut self) {
        self.remove(&[Field::Domain]);
        for (field, _) in &mut self.fields {
            *field = match *field {
                Field::Ip => Field::SourceIp,
                Field::SourceIp => Field::Ip,
                Field::Port => Field::SourcePort,
                Field::SourcePort => Field::Port,
                other => other,
            };
        }
        self.set(Field::Direction, "inbound");
    }

    /// Marks a name that is as long as its tool lets it be, unless a path gives it whole.
    pub(crate) fn mark_cut(&mut self, longest: usize) {
        if !self.has(Field::Path) && self.get(Field::Name).is_some_and(|name| name.chars().count() >= longest)
        {
            self.push(Field::NameCut, "true".into());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_has_the_host_that_a_browser_would_ask() {
        for (link, host) in [
            ("https://bank.example@Evil.example:8443/a", "evil.example"),
            (r"https://evil.example\@bank.example/", "evil.example"),
            ("https://[REDACTED]@a.example/[REDACTED]", "a.example"),
            ("a.example:443", "a.example"),
            ("a.example/go?to=http://b.example/", "a.example"),
            ("http://[2001:db8::1]:80/", "2001:db8::1"),
            ("http://0x7f.1/", "127.0.0.1"),
            ("http://bücher.example/", "xn--bcher-kva.example"),
        ] {
            assert_eq!(url_host(link).as_deref(), Some(host), "{link}");
        }
        for link in
            ["about:blank", "mailto:a@b.example", "file:///C:/a.exe", "/a.example", "chrome://a.b/", "word"]
        {
            assert_eq!(url_host(link), None, "{link}");
        }
    }
}
