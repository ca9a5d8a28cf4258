//! The places where credentials stand, and the shapes that they have anywhere.

use std::{
    cell::RefCell,
    hash::BuildHasher,
    ops::Range,
    sync::{LazyLock, OnceLock},
};

use regex::bytes::{Captures, Regex, RegexSet};
use rustc_hash::FxBuildHasher;

use super::{
    Syntax,
    names::{Holds, holds},
    values::{Assignment, argument, fits, is_placeholder, looks_chosen, looks_random, quoted},
};

/// How the secret is taken from a match.
#[derive(Clone, Copy)]
enum Take {
    /// The one group that takes part.
    Group,
    /// The same, unless it is all hexadecimal, and so a digest.
    Encoded,
    /// The same, if it looks like a password or a token, and not like a word or a user's name.
    Unusual,
    /// The word or string that follows.
    Argument,
    /// The string that follows.
    String,
    /// In the word or string that follows, what comes after the user's name and one of these.
    AfterUser(&'static [char]),
    /// What is assigned to the name in the first group.
    Assigned,
    /// The second group, if the first is a secret's name.
    Named,
    /// The first group, if the second is a secret's name.
    NamedAfter,
    /// In prose, the second group, if the first is a secret's name and the second looks like a password.
    Mentioned,
}

/// A hint is a cheap pattern that every match holds. Only a rule whose hint is found is compiled and run.
struct CredentialRule {
    hint: &'static str,
    pattern: &'static str,
    take: Take,
}

const NAMES: &str =
    "pass|pw|psk|pin|otp|jwt|cred|secret|token|key|auth|sess|sid|sig|code|ticket|saml|bearer|assertion";

/// The value that follows `pattern` on a command line.
const fn option(hint: &'static str, pattern: &'static str) -> CredentialRule {
    CredentialRule { hint, pattern, take: Take::Argument }
}

/// `NAME` in a pattern stands for a name with one of `NAMES` in it, and `ARGS` for a command's other arguments.
/// A pattern that may read to the end of a line and fail has a rule to itself: beside one that matches, it would be
/// read again for each match.
const RULES: &[CredentialRule] = &[
    CredentialRule {
        hint: r"A[KS]IA|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|k_live|k_test|sk-|AIza|npm_|pypi-|hf_|SG\.|hooks\.slack",
        pattern: r"\b((?:AKIA|ASIA)[0-9A-Z]{16} | gh[pousr]_[A-Za-z0-9]{20,} | github_pat_\w{20,} | glpat-[\w-]{20,}
            | xox[abeprs]-[\w-]{10,} | [sr]k_(?:live|test)_\w{12,} | sk-[\w-]{20,} | AIza[\w-]{30,}
            | (?:npm|hf)_[A-Za-z0-9]{30,} | pypi-[\w-]{50,} | SG\.[\w-]{16,}\.[\w-]{16,})
            | hooks\.slack\.com/services/([\w/]{20,})",
        take: Take::Group,
    },
    CredentialRule { hint: "eyJ", pattern: r"\b(eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)", take: Take::Group },
    CredentialRule {
        hint: "PRIVATE.KEY",
        pattern: r"-----BEGIN\ [A-Z\ ]*PRIVATE\ KEY(?:\ BLOCK)?-----\s*((?:[\w\s+/=:,\\]|-[^-])*[\w=])",
        take: Take::Group,
    },
    // The body of a key, whose header may be far above what is shown.
    CredentialRule {
        hint: r"(?m:^[a-z0-9+/]{60})",
        pattern: r"(?m)^([A-Za-z0-9+/]{60,76}={0,2})\r?$",
        take: Take::Encoded,
    },
    CredentialRule { hint: "@", pattern: r#"://[^\s/:@"']*:([^\s/"']+)@"#, take: Take::Group },
    CredentialRule { hint: "@", pattern: r#"://([^\s/:@"']+)@"#, take: Take::Unusual },
    // The connection strings of Go's MySQL driver and of Oracle.
    CredentialRule {
        hint: r"@tcp\(|jdbc:oracle",
        pattern: r#"\w:([^\s:"']+)@tcp\( | jdbc:oracle:\w+:\w+/([^\s@]+)@"#,
        take: Take::Group,
    },
    CredentialRule {
        hint: "bearer|basic",
        pattern: r"\b(?:Bearer|Basic)\ ([\w.~+/-]*\d[\w.~+/-]*=*)",
        take: Take::Unusual,
    },
    CredentialRule {
        hint: "authorization|bearer",
        pattern: r#"(?i) authorization\\?["']?\ ?[:=]\ ?\\?["']?(?:digest|aws4-[\w-]+|oauth)\ ([^\r\n]+)
            | authorization\\?["']?\ ?[:=]\ ?\[?\\?["']?
              (?:basic|bearer|token|negotiate|ntlm|api-?key|key|ssws|bot|sharedkey|splunk|jwt)\ ([\w.~+/=:|-]+)
            | authorization\\?["']?\ ?[:=]\ ?\\?["']?(?:[a-z-]+\ )?([\w.~+/=:|-]*[0-9=][\w.~+/=:|-]*)
            | (?m:^[<>\ ]*(?:proxy-)?authorization:\ ?(?:[a-z-]+\ )?(\S{8,})\r?$)
            | bearer\ ([\w.~+/=-]{16,})"#,
        take: Take::Group,
    },
    // The flags of a cookie that is set are what findings are about, and so stay.
    CredentialRule {
        hint: "cookie",
        pattern: r#"(?i) set-cookie\\?["']?:\ ?\[?\\?["']?([\w.-]+=(?:"[^"\r\n]*"|[^\s;"'`\\]+))
            | cookie\\?["']?:\ ?\\?["']?([\w.-]+=(?:="[^"\r\n]*"|[^\r\n"'`\\])+)
            | (?m:^[<>\ ]*cookie:\ ?([^\s=]{8,})\r?$)
            | \.cookie\ ?=\ ?["'][\w.-]+=([^\s;"']+)
            | cookie"\s*,\s*"value"\s*:\s*"((?:[^"\\]|\\.)+)"#,
        take: Take::Group,
    },
    CredentialRule {
        hint: "authorization",
        pattern: r#"(?i)authorization["']\s*,\s*(?:"value"\s*:\s*)?["'](?:[a-z]+\ )?([^"'\s]{6,})["']"#,
        take: Take::Group,
    },
    CredentialRule {
        hint: NAMES,
        pattern: r#"(NAME) (?:\\?["']|&quot;)?\]? ([\ \t]*(?::\ ?(?:str|string)\ ?=|=>|:=|[=!]==?|[:=])[\ \t]*)"#,
        take: Take::Assigned,
    },
    CredentialRule {
        hint: "<",
        pattern: r"<(?:\w+:)?(NAME)(?:\s[^<>]*)?>\s*(?:<!\[CDATA\[)?([^<>]*[^<>\s\]])(?:\]\]>)?\s*</",
        take: Take::Named,
    },
    CredentialRule {
        hint: "</",
        pattern: r#"(?: <(?i:property|entry|data|param\w*|setting|field)\ (?i:name|key)=["'](NAME)["'][^<>]*>
            | <key>(NAME)</key>\s*<string> ) ([^<>\r\n]+) </"#,
        take: Take::Named,
    },
    CredentialRule {
        hint: "value=",
        pattern: r#"\ value=["']([^"'\r\n]+)["'] (?:\ [^<>]{0,80}?)?? \ (?:name|type)=["'](NAME)["']"#,
        take: Take::NamedAfter,
    },
    // A value on the line below its name, or first in a list.
    CredentialRule {
        hint: r#":\ *(?:[|>][+-]?)?\r?\n|":\ ?\["#,
        pattern: r#"(?m) ^[\ -]*(NAME):\ *(?:[|>][+-]?)?\r?\n\ +([^\s:]+)\r?$ | "(NAME)":(?:\ *\r?\n|\ ?\[)\s*"([^"\s]+)""#,
        take: Take::Named,
    },
    CredentialRule { hint: "value:", pattern: r"name:\ (NAME)\r?\n\ +value:\ ([^\r\n]+)", take: Take::Named },
    // A parameter of a URL that is itself a parameter.
    CredentialRule {
        hint: "%3D",
        pattern: r#"(?:%3[Ff]|%26|=)(\w+)%3[Dd]((?:[^\s&"'%]|%[013-9A-Fa-f]\w|%2[^6\s])+)"#,
        take: Take::Named,
    },
    CredentialRule {
        hint: r#"\(["']"#,
        pattern: r#"\b(?:define|set[A-Z]\w*|setenv|put|putenv|add[A-Z]\w*)\(["'](NAME)["'],\s*["']([^"'\r\n]+)["']\s*\)"#,
        take: Take::Named,
    },
    CredentialRule {
        hint: r"(?:auth=?|credentials?|connection|login)\(",
        pattern: r#"(?:\bauth=|BasicAuth|Credentials?|getConnection|\.login)\((?:[^(),\r\n]+,\ *){1,2}["']([^"'\r\n]+)["']\)"#,
        take: Take::Group,
    },
    // Settings that have only a space before their value.
    CredentialRule {
        hint: r"ENV\ |setx\ |setenv\ |\ set\ |requirepass|masterauth",
        pattern: r#"(?m) (?:\b(?:ENV|setx|setenv)\ |\bconfig(?:ure)?\ set\ (?:\S*:)?)(NAME)\ +("[^"\r\n]+"|[^\s"'=]+)
            | ^\ *(requirepass|masterauth)\ +(\S+)"#,
        take: Take::Named,
    },
    CredentialRule {
        hint: r"enable\ |snmp-server",
        pattern: r"\benable\ (?:secret|password)\ \d\ (\S+) | \bsnmp-server\ community\ (\S+)",
        take: Take::Group,
    },
    // A sentence, a table or a log line, perhaps with a user's name before the value.
    CredentialRule {
        hint: "pass|pwd|secret|token|cred|key",
        pattern: r#"(NAME):?(?:\*\*)?:?(?:\ is|\ was|\ are|\ \|)?\ +(?:\*\*|["'`])?(?:[\w.@\\-]+[:/])?([\w!@\#$%^&+?]*\d[\w!@\#$%^&+?-]*)"#,
        take: Take::Mentioned,
    },
    // A name and its value as attributes, as keys of one object, or as a part of a form.
    CredentialRule {
        hint: "value",
        pattern: r#"(?i:name|key|type|id)["']?\s*[=:]\s*["'](NAME)["'][^<>{}]{0,80}?\b(?i:value)["']?\s*[=:]\s*["']([^"'\r\n]+)"#,
        take: Take::Named,
    },
    CredentialRule {
        hint: "form-data",
        pattern: r#"form-data;\ name="(NAME)"(?:\r?\n[^\r\n]+)*\r?\n\r?\n([^\r\n]+)"#,
        take: Take::Named,
    },
    CredentialRule {
        hint: r#"\s-|^-|"--"#,
        pattern: r#"(?:^|[\s"'`])--?(NAME)(?:\ +|["'],\s*)("[^"\r\n]+"|'[^'\r\n]+'|[^\s"'`<|&-][^\s"'`]*)"#,
        take: Take::Named,
    },
    CredentialRule {
        hint: "curl|wget|http",
        pattern: r"\b(?:curl|https?)(?:\.exe)? ARGS \ (?:-[A-Za-z]*[uUa]\ ?|--(?:proxy-)?user[\ =]|--auth[\ =])",
        take: Take::AfterUser(&[':']),
    },
    option("curl|sqlmap", r"\b(?:curl|sqlmap)(?:\.exe|\.py)? ARGS \ (?:-b\ |--cookie[\ =])"),
    CredentialRule {
        hint: "smb|rpcclient|winexe",
        pattern: r"\b(?:smbclient|rpcclient|smbget|winexe) ARGS \ (?:-U\ ?|--user[\ =])",
        take: Take::AfterUser(&['%']),
    },
    CredentialRule { hint: "lftp", pattern: r"\blftp ARGS \ -u\ ", take: Take::AfterUser(&[',']) },
    CredentialRule { hint: "sqlplus", pattern: r"\bsqlplus(?:\ -\w+)*\ \w+/([^\s@]+)", take: Take::Group },
    option("mysql|mariadb|7z|rar\\b", r"\b(?:mysql\w*|mariadb[\w-]*|7za?|rar|unrar)(?:\.exe)? ARGS \ -p"),
    option(
        r"\ -p",
        r"\b(?:sshpass|(?:docker|podman|az|oc|helm|cf)(?:\ registry)?\ login|mongo\w*|(?i:psexec\w*)|hydra|medusa|smbmap
            |crackmapexec|netexec|nxc|evil-winrm|rdesktop|cqlsh|user(?:add|mod))(?:\.exe)? ARGS \ -p\ ?",
    ),
    option("crackmapexec|netexec|nxc|evil-winrm", r"\b(?:crackmapexec|netexec|nxc|evil-winrm) ARGS \ -H\ "),
    option("redis-cli", r"\bredis-cli ARGS \ -a\ "),
    option(r"\ -w", r"\bldap[a-z]+ ARGS \ -w\ ?"),
    option(r"\ (?-i:-P)", r"\b(?:sqlcmd|osql|bcp|zip|unzip|ipmitool|mosquitto_\w+)(?:\.exe)? ARGS \ -P\ ?"),
    CredentialRule { hint: r"vault\ login", pattern: r"\bvault\ login\ (\S+)", take: Take::Unusual },
    option("plink", r"\bplink(?:\.exe)? ARGS \ -pw\ "),
    option("snmp", r"\bsnmp(?:walk|get|set|bulk\w+) ARGS \ -[cAX]\ "),
    option("openssl", r"\bopenssl\ (?:enc|aes\S*) ARGS \ -[kK]\ "),
    option("schtasks", r"(?i)\bschtasks ARGS \ /rp\ "),
    option("freerdp", r"\bx?freerdp ARGS \ /p:"),
    option(
        r"net1?(?:.exe)?.?.use|securestring|htpasswd|pass:",
        r#"(?i) \bnet1?(?:\.exe)?"?\ +(?:user\ +[^\s/]+ | use\ +(?:\S:\ +)?\\\\\S+(?:\ +/u(?:ser)?:\S+)?)\ +
            | convertto-securestring\ +(?:-\w+\ +)* | \bhtpasswd\ +-\w*b\w*\ +\S+\ +\S+\ + | \ (?:-\w+\ +|/)pass:"#,
    ),
    CredentialRule {
        hint: "chpasswd",
        pattern: r#"echo\ +["']?[\w.-]+:([^\s"'|]+)["']?\ *\|\ *(?:sudo\ +)?chpasswd"#,
        take: Take::Group,
    },
    CredentialRule {
        hint: r"sudo\ -S|--password-stdin",
        pattern: r#"echo\ +["']?([^\s"'|]+)["']?\ *\|\ *(?:sudo\ -S|[^|\r\n]*--password-stdin)"#,
        take: Take::Group,
    },
    // `DOMAIN/user:password@host`, as Impacket's tools take it.
    CredentialRule {
        hint: "@",
        pattern: r#"(?:\.py|impacket-\w+) ARGS \ ["']?[\w./$-]+:([^\s/"']+)@[\w.-]+"#,
        take: Take::Group,
    },
    CredentialRule {
        hint: "identified|password",
        pattern: r"(?i)\bidentified(?:\ with\ \w+)?\ by\ | \b(?:with|encrypted|login|(?:user|role)\ \w+)\ password\ | \bset_?password\(",
        take: Take::String,
    },
    CredentialRule {
        hint: r"PASS\ |login\s|AUTH\ |\[\+\]",
        pattern: r"(?m) ^[<>\ ]*(?:PASS|AUTH|\w+\ LOGIN\ \S+)\ (\S+)\r?$ | \[\+\]\ [\w.-]+\\[\w.$-]+:(\S+)
            | \bmachine\s+\S+\s+login\s+\S+\s+password\s+(\S+)",
        take: Take::Group,
    },
];

static HINTS: LazyLock<RegexSet> = LazyLock::new(|| {
    RegexSet::new(RULES.iter().map(|rule| format!("(?ix-u){}", rule.hint))).expect("valid patterns")
});
static PATTERNS: [OnceLock<Regex>; RULES.len()] = [const { OnceLock::new() }; RULES.len()];

fn compiled(rule: &CredentialRule) -> Regex {
    let pattern = (rule.pattern.replace("NAME", &format!(r"[\w.%\[\]-]*(?i:{NAMES})[\w%\[\]-]*")))
        .replace("ARGS", r"(?:\ (?:[^\r\n|]|\\\r?\n)*?)??");
    Regex::new(&format!("(?x-u){pattern}")).expect("a valid pattern")
}

/// A run's claims repeat most of their sentences, so each thread remembers some that held nothing.
pub(super) fn find(text: &str, syntax: Syntax) -> Vec<Range<usize>> {
    const LONGEST_REMEMBERED: usize = 512;
    const SLOTS: usize = 1024;
    thread_local!(static CLEAN: RefCell<Vec<String>> = RefCell::new(vec![String::new(); SLOTS]));
    if syntax != Syntax::Data || text.len() > LONGEST_REMEMBERED {
        return search(text, syntax);
    }
    CLEAN.with_borrow_mut(|clean| {
        let remembered = &mut clean[FxBuildHasher.hash_one(text) as usize % SLOTS];
        if remembered == text {
            return Vec::new();
        }
        let found = search(text, syntax);
        if found.is_empty() {
            text.clone_into(remembered);
        }
        found
    })
}

fn search(text: &str, syntax: Syntax) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    for index in HINTS.matches(text.as_bytes()) {
        let (rule, mut at) = (&RULES[index], 0);
        let pattern = PATTERNS[index].get_or_init(|| compiled(rule));
        while let Some(groups) = pattern.captures_at(text.as_bytes(), at) {
            let secret = secret(text, &groups, rule.take, syntax);
            // The search goes on after the value, so that no stretch of text is read twice.
            at = groups.get_match().end().max(secret.as_ref().map_or(0, |secret| secret.end));
            found.extend(secret);
        }
    }
    found
}

fn secret(text: &str, groups: &Captures<'_>, take: Take, syntax: Syntax) -> Option<Range<usize>> {
    let whole_characters =
        |range: Range<usize>| text.floor_char_boundary(range.start)..text.ceil_char_boundary(range.end);
    let mut taking_part = groups.iter().skip(1).flatten().map(|group| whole_characters(group.range()));
    let is_unusual = |value| looks_chosen(value) || looks_random(value);
    let end = text.ceil_char_boundary(groups.get_match().end());
    let range = match take {
        Take::Group => taking_part.next()?,
        Take::Unusual => taking_part.next().filter(|value| is_unusual(&text[value.clone()]))?,
        Take::Encoded => taking_part
            .next()
            .filter(|line| !text[line.clone()].bytes().all(|byte| byte.is_ascii_hexdigit()))?,
        // Another option follows one that asks for its value.
        Take::Argument => Some(argument(text, end)).filter(|_| !text[end..].starts_with(['-', '/']))?,
        Take::String => quoted(text, end)?,
        Take::AfterUser(separators) => {
            let pair = argument(text, end);
            pair.start + text[pair.clone()].find(separators)? + 1..pair.end
        }
        Take::Assigned => {
            let (name, separator) = (taking_part.next()?, &text[taking_part.next()?]);
            return Assignment { text, name, separator, at: end }.secret(syntax);
        }
        Take::Named | Take::NamedAfter => {
            let (first, second) = (taking_part.next()?, taking_part.next()?);
            let (name, value) = if matches!(take, Take::Named) { (first, second) } else { (second, first) };
            let value = quoted(text, value.start).unwrap_or(value);
            fits(holds(&text[name])?, &text[value.clone()]).then_some(value)?
        }
        Take::Mentioned => {
            let (name, value) = (taking_part.next()?, taking_part.next()?);
            let is_secret = holds(&text[name]) == Some(Holds::Secret) && looks_chosen(&text[value.clone()]);
            (is_secret && syntax == Syntax::Data).then_some(value)?
        }
    };
    (!is_placeholder(&text[range.clone()])).then_some(range)
}
