//! Regular expressions, as each language reads them.

use std::cell::OnceCell;

use regex::{Regex, RegexBuilder};
use regex_syntax::hir::{Class, Hir, HirKind, Look};

use super::Charset;

const LONGEST: usize = 1000;
const LARGEST_COMPILED: usize = 1 << 20;
const LONGEST_EXAMPLE: usize = 200;

/// How much of the subject a matching function requires to match.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Anchored {
    #[default]
    Nowhere,
    Start,
    Whole,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dialect {
    JavaScript,
    Python,
    Java,
    Go,
}

/// It is compiled only if a walk comes to it.
pub(crate) struct Pattern {
    /// In the `regex` crate's syntax, unless it uses what that lacks.
    translated: Option<String>,
    /// Whether its end also matches before a last newline.
    allows_final_newline: bool,
    compiled: OnceCell<Option<(Hir, Regex)>>,
}

impl Pattern {
    /// `flags` are letters, as JavaScript writes them.
    pub fn new(source: &str, flags: &str, dialect: Dialect, anchored: Anchored) -> Self {
        let (start, end) = match anchored {
            Anchored::Nowhere if !flags.contains('y') => ("", ""),
            Anchored::Whole => (r"\A", r"\z"),
            _ => (r"\A", ""),
        };
        let kept: String = flags.chars().filter(|&flag| "ims".contains(flag)).collect();
        let is_known = source.len() <= LONGEST && flags.chars().all(|flag| "dgimsuy".contains(flag));
        let body = translated(source, dialect).filter(|_| is_known);
        let has_lax_end = body.as_ref().is_some_and(|body| body.1);
        Self {
            translated: body.map(|(body, _)| format!("{start}(?{kept}:{body}){end}")),
            allows_final_newline: has_lax_end && anchored != Anchored::Whole,
            compiled: OnceCell::new(),
        }
    }

    pub fn literal(text: &str) -> Self {
        Self { translated: Some(regex::escape(text)), allows_final_newline: false, compiled: OnceCell::new() }
    }

    fn compiled(&self) -> Option<&(Hir, Regex)> {
        let compile = |text: &String| {
            Some((
                regex_syntax::parse(text).ok()?,
                RegexBuilder::new(text).size_limit(LARGEST_COMPILED).build().ok()?,
            ))
        };
        self.compiled.get_or_init(|| self.translated.as_ref().and_then(compile)).as_ref()
    }

    pub fn regex(&self) -> Option<&Regex> {
        self.compiled().map(|compiled| &compiled.1)
    }

    pub fn allows_final_newline(&self) -> bool {
        self.allows_final_newline
    }

    pub fn is_match(&self, text: &str) -> Option<bool> {
        let regex = self.regex()?;
        let shorter = text.strip_suffix('\n').filter(|_| self.allows_final_newline);
        Some(regex.is_match(text) || shorter.is_some_and(|text| regex.is_match(text)))
    }

    /// All that a match can hold.
    pub fn alphabet(&self) -> Charset {
        self.compiled().map_or(Charset::ALL, |(tree, _)| alphabet(tree))
    }

    /// Whether a match is always the whole subject, but for a last newline.
    pub fn covers_subject(&self) -> bool {
        self.compiled().is_some_and(|(tree, _)| {
            tree.properties().look_set_prefix().contains(Look::Start)
                && tree.properties().look_set_suffix().contains(Look::End)
        })
    }

    /// Whether every subject that holds `part` has a match.
    pub fn finds_any(&self, part: &str) -> bool {
        self.compiled()
            .is_some_and(|(tree, regex)| tree.properties().look_set().is_empty() && regex.is_match(part))
    }

    /// Whether replacing every match leaves nothing that [`Self::finds_any`].
    pub fn consumes(&self) -> bool {
        self.compiled().is_some_and(|(tree, _)| tree.properties().minimum_len() > Some(0))
    }

    pub fn matches_one_character(&self) -> bool {
        fn is_one(tree: &Hir) -> bool {
            match tree.kind() {
                HirKind::Class(_) => true,
                HirKind::Literal(literal) => literal.0.len() == 1,
                HirKind::Capture(group) => is_one(&group.sub),
                HirKind::Alternation(branches) => branches.iter().all(is_one),
                _ => false,
            }
        }
        self.compiled().is_some_and(|(tree, _)| is_one(tree))
    }

    /// A short text that matches.
    pub fn example(&self) -> String {
        fn shortest(tree: &Hir) -> String {
            match tree.kind() {
                HirKind::Literal(literal) => String::from_utf8_lossy(&literal.0).into(),
                HirKind::Class(_) => {
                    let set = alphabet(tree);
                    "x1".chars().find(|&c| set.has(c)).or(set.chars().last()).into_iter().collect()
                }
                HirKind::Repetition(repeated) => {
                    let once = shortest(&repeated.sub);
                    once.repeat((repeated.min as usize).min(LONGEST_EXAMPLE / (once.len() + 1)))
                }
                HirKind::Alternation(branches) => branches.first().map(shortest).unwrap_or_default(),
                other => other.subs().iter().map(shortest).collect(),
            }
        }
        self.compiled().map(|(tree, _)| shortest(tree)).unwrap_or_default()
    }
}

fn alphabet(tree: &Hir) -> Charset {
    let all = |sets: &mut dyn Iterator<Item = Charset>| sets.fold(Charset::NONE, Charset::union);
    match tree.kind() {
        HirKind::Literal(literal) => literal.0.iter().map(|&byte| char::from(byte)).collect(),
        HirKind::Class(Class::Unicode(class)) => {
            all(&mut class.iter().map(|part| Charset::between(part.start().into(), part.end().into())))
        }
        HirKind::Class(Class::Bytes(class)) => {
            all(&mut class.iter().map(|part| Charset::between(part.start().into(), part.end().into())))
        }
        other => all(&mut other.subs().iter().map(alphabet)),
    }
}

/// The pattern in the `regex` crate's syntax, and whether it has an end that allows a last newline.
fn translated(source: &str, dialect: Dialect) -> Option<(String, bool)> {
    let (mut text, mut lax_end, mut class_depth) = (String::new(), false, 0);
    let mut chars = source.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '\\' => {
                let escaped = chars.next()?;
                lax_end |= (escaped, dialect) == ('Z', Dialect::Java);
                let follows_class =
                    class_depth > 0 && "wdsWDS".contains(escaped) && chars.peek() == Some(&'-');
                text += &escape(escaped, dialect, class_depth > 0)?;
                // After a class such as `\w`, a dash is only a dash.
                if follows_class {
                    text += r"\";
                    text.extend(chars.next());
                }
            }
            // Brackets inside a class nest in Java, and name a class in Go.
            '[' if class_depth == 0
                || dialect == Dialect::Java
                || dialect == Dialect::Go && chars.peek() == Some(&':') =>
            {
                class_depth += 1;
                text.extend([Some('['), chars.next_if_eq(&'^')].into_iter().flatten());
                if chars.next_if_eq(&']').is_some() {
                    (dialect != Dialect::JavaScript).then_some(())?;
                    text += r"\]";
                }
            }
            ']' if class_depth > 0 => {
                class_depth -= 1;
                text.push(c);
            }
            '&' if dialect == Dialect::Java => text.push(c),
            '[' | '&' | '~' if class_depth > 0 => text.extend(['\\', c]),
            '-' if class_depth > 0 && chars.peek() == Some(&'-') => return None,
            '{' if class_depth == 0 && chars.peek() == Some(&',') => return None,
            '{' if !chars.peek().is_some_and(char::is_ascii_digit) && !text.ends_with(['p', 'P']) => {
                text += r"\{"
            }
            // Java's `a*+` never gives back, and would be read as a repetition of a repetition.
            '*' | '+' | '?' if class_depth == 0 && chars.peek() == Some(&'+') => return None,
            _ => {
                lax_end |= c == '$' && class_depth == 0 && matches!(dialect, Dialect::Python | Dialect::Java);
                text.push(c);
            }
        }
    }
    Some((text, lax_end))
}

fn escape(c: char, dialect: Dialect, in_class: bool) -> Option<String> {
    let negated = if c.is_ascii_uppercase() { "^" } else { "" };
    Some(match (c, dialect) {
        ('w' | 'W', _) => format!("[{negated}0-9A-Za-z_]"),
        ('d' | 'D', _) => format!("[{negated}0-9]"),
        ('s' | 'S', Dialect::Python) => format!(r"[{negated}\t-\r \x1c-\x1f]"),
        ('s' | 'S', Dialect::Go) => format!(r"[{negated}\t\n\f\r ]"),
        ('s' | 'S', _) => format!(r"[{negated}\t-\r ]"),
        ('b', _) if in_class => r"\x08".into(),
        ('b' | 'B', _) => format!(r"(?-u:\{c})"),
        ('0', Dialect::JavaScript | Dialect::Python) => r"\x00".into(),
        ('A' | 'Z' | 'z' | 'a', Dialect::JavaScript) => c.into(),
        ('Z', _) => r"\z".into(),
        ('v', Dialect::Java) => return None,
        ('A' | 'z' | 'a' | 'f' | 'n' | 'r' | 't' | 'v' | 'x' | 'u' | 'p' | 'P', _) => format!(r"\{c}"),
        _ if c.is_alphanumeric() => return None,
        _ => regex::escape(&c.to_string()),
    })
}

#[cfg(test)]
mod tests {
    use super::{Dialect::*, *};

    #[test]
    fn each_language_reads_a_pattern_in_its_own_way() {
        for (dialect, source, anchored, subject, matches) in [
            (Python, r"^\w+$", Anchored::Start, "a\n", Some(true)),
            (Python, r"^\w+\Z", Anchored::Start, "a\n", Some(false)),
            (Python, r"^\w+$", Anchored::Whole, "a\n", Some(false)),
            (Java, r"^\w+\Z", Anchored::Nowhere, "a\n", Some(true)),
            (JavaScript, r"^\w+$", Anchored::Nowhere, "a\n", Some(false)),
            (Go, r"^[[:alpha:]]+$", Anchored::Nowhere, "a\n", Some(false)),
            (JavaScript, r"\Aa", Anchored::Nowhere, "Aa", Some(true)),
            (JavaScript, r"^[\w-.]+$", Anchored::Nowhere, "a-.", Some(true)),
            (Python, r"[[&&]", Anchored::Nowhere, "&", Some(true)),
            (Java, r"[a-z&&[^b]]", Anchored::Whole, "b", Some(false)),
            (Python, r"[A-z]", Anchored::Whole, "`", Some(true)),
            (Python, r"(?=a)a", Anchored::Whole, "a", None),
            (Java, r"a*+a", Anchored::Whole, "a", None),
        ] {
            assert_eq!(Pattern::new(source, "", dialect, anchored).is_match(subject), matches, "{source}");
        }
    }

    #[test]
    fn only_a_pattern_that_is_tied_to_both_ends_covers_its_subject() {
        let covers =
            |source, flags| Pattern::new(source, flags, JavaScript, Anchored::Nowhere).covers_subject();
        assert!(covers(r"^[\w-]+$", "i") && covers("^a$|^b$", ""));
        assert!(!covers(r"^\w+$", "m"));
        assert!(
            ![r"^\w+", r"\w+$", "^a|b$", r"(?m)^\w+$", "^(?=a)a$"].iter().any(|source| covers(source, ""))
        );
    }
}
