//! The packages that a lock file pins. Tools write these files, so a pattern reads each.

use std::{collections::HashMap, ops::Range, sync::LazyLock};

use evlock_core::text::Decoded;
use regex::Regex;

struct LockFormat {
    names: Regex,
    /// A match has the groups `name` and `version`, or `replaced` for a package whose other entries do not count.
    entries: Vec<Regex>,
    lists_all: bool,
}

/// A file's name, whether it lists every package that is installed, and its entries.
const FORMATS: [(&str, bool, &[&str]); 14] = [
    (
        r"(?:Cargo|poetry|uv|pdm)\.lock|pylock.*\.toml",
        true,
        &[r#"^name = "(?<name>[^"]+)"\s+version = "(?<version>[^"]+)""#],
    ),
    (
        r".*\.txt",
        false,
        &[r"^[ \t]*(?<name>[A-Za-z0-9][\w.-]*)(?:\[[^\]]*\])? *===? *(?<version>[\w.+!-]+)(?:[\s;\\#]|\z)"],
    ),
    (r"Pipfile\.lock", true, &[r#""(?<name>[\w.-]+)": \{[^{}]*?"version": "==(?<version>[^"]+)""#]),
    (
        r"package-lock\.json|npm-shrinkwrap\.json",
        true,
        &[
            r#""(?:[^"]*node_modules/)?(?<name>(?:@[^"/]+/)?[^"/]+)": ?\{[^{}]*?"version": ?"(?<version>[0-9][^"]*)""#,
            r#""name": ?"(?<name>[^"]+)",\s*"version": ?"(?<version>[^"]+)""#,
            r#""version": ?"npm:(?<name>.[^"@]*)@(?<version>[^"]+)""#,
        ],
    ),
    (
        r"yarn\.lock",
        true,
        &[
            r#"^"?(?<name>@?[^\s"@#]+)@[^\n]*\n\s+version:? "?(?<version>[^\s"]+)"#,
            r#"@npm:(?<name>@?[^\s"@]+)@[^\n]*\n\s+version:? "?(?<version>[^\s"]+)"#,
        ],
    ),
    (
        r"pnpm-lock\.yaml",
        true,
        &[r#"^  ['"]?/?(?<name>(?:@[^\s/]+/)?[^\s/@'"]+)[@/](?<version>[0-9][^\s:(_'"]*)\S*:(?: \{\})?\r?$"#],
    ),
    (r"composer\.lock", true, &[r#""name": "(?<name>[^"]+)",\s*"version": "(?<version>[^"]+)""#]),
    (
        r"Gemfile\.lock|gems\.locked",
        true,
        &[
            r"^    (?<name>[\w.-]+) \((?<version>[0-9][\w.]*)[^)]*\)",
            r"^    (?<name>[\w.-]+) \((?<version>[0-9][\w.]*-[^)]+)\)",
        ],
    ),
    (
        r"go\.mod",
        false,
        &[
            r"^exclude (?:\([^)]*\)|.*)|(?<replaced>[\w./~-]+)(?: v\S+)? =>|(?<name>[\w.~-]+\.[\w./~-]+) (?<version>v[0-9]\S*)",
        ],
    ),
    (r".*\.lockfile", true, &[r"^(?<name>[\w.-]+:[\w.-]+):(?<version>[^=\s]+)"]),
    (r"packages\.lock\.json", true, &[r#""(?<name>[\w.-]+)": \{[^{}]*?"resolved": "(?<version>[^"]+)""#]),
    (
        r"pom\.xml",
        false,
        &[
            r"<groupId>(?<group>[^<]+)</groupId>\s*<artifactId>(?<name>[^<]+)</artifactId>\s*<version>(?<version>[0-9][^<$]*)</version>",
        ],
    ),
    (r"mix\.lock", true, &[r#"\{:hex, :(?<name>\w+), "(?<version>[^"]+)""#]),
    (r"pubspec\.lock", true, &[r#"^  (?<name>\w+):\r?\n(?:    [^\n]*\n)*?    version: "(?<version>[^"]+)""#]),
];

static COMPILED: LazyLock<Vec<LockFormat>> = LazyLock::new(|| {
    let compiled = |pattern: String| Regex::new(&pattern).expect("a valid pattern");
    let kind = |&(names, lists_all, entries): &(&str, bool, &[&str])| LockFormat {
        names: compiled(format!("(?:^|/)(?:{names})$")),
        entries: entries.iter().map(|entry| compiled(format!("(?m){entry}"))).collect(),
        lists_all,
    };
    FORMATS.iter().map(kind).collect()
});

pub(super) struct Pinned {
    pub version: String,
    pub range: Range<u64>,
}

pub(super) struct LockFile {
    packages: HashMap<String, Vec<Pinned>>,
    pub lists_all: bool,
}

/// PyPI takes these for one name, and no other registry has two that differ only so in one project.
fn folded(name: &str) -> String {
    name.trim().to_lowercase().replace(['_', '.'], "-")
}

/// `v1.2.0`, `1.2` and `1.2.0+incompatible` are one version.
pub(super) fn is_same_version(one: &str, other: &str) -> bool {
    let [one, other] =
        [one, other].map(|version| version.trim().trim_start_matches('v').trim_end_matches("+incompatible"));
    one.trim_end_matches(".0").eq_ignore_ascii_case(other.trim_end_matches(".0"))
}

impl LockFile {
    pub fn is_known(path: &str) -> bool {
        COMPILED.iter().any(|kind| kind.names.is_match(path))
    }

    pub fn read(path: &str, decoded: &Decoded<'_>) -> Self {
        let (kind, mut packages) =
            (COMPILED.iter().find(|kind| kind.names.is_match(path)), HashMap::<_, Vec<_>>::new());
        for entry in
            kind.iter().flat_map(|kind| &kind.entries).flat_map(|entry| entry.captures_iter(&decoded.text))
        {
            entry.name("replaced").into_iter().for_each(|name| _ = packages.remove(&folded(name.as_str())));
            let (Some(name), Some(version)) = (entry.name("name"), entry.name("version")) else { continue };
            let whole = entry
                .name("group")
                .map_or(name.as_str().into(), |group| format!("{}:{}", group.as_str(), name.as_str()));
            let pinned = Pinned {
                version: version.as_str().into(),
                range: decoded.stored_offset(name.start())..decoded.stored_offset(version.end()),
            };
            packages.entry(folded(&whole)).or_default().push(pinned);
        }
        // A file of which nothing was read may be of a form that is not known.
        Self { lists_all: kind.is_some_and(|kind| kind.lists_all) && !packages.is_empty(), packages }
    }

    pub fn versions_of(&self, name: &str) -> &[Pinned] {
        self.packages.get(&folded(name)).map_or(&[], Vec::as_slice)
    }
}
