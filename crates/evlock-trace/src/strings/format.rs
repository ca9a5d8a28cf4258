//! The templates of `printf` and its like.

use std::sync::LazyLock;

use regex::Regex;

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Style {
    /// Python's `%`.
    Percent,
    /// Python's `str.format`.
    Braces,
    /// Java's `Formatter`.
    Java,
    /// `MessageFormat`, and the `{}` of Java's loggers.
    Message,
    Go,
    /// Node's `util.format`.
    Node,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Argument {
    At(usize),
    Named(String),
}

/// What a verb makes of its value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Verb {
    Text,
    /// Some part of its text.
    Part,
    Number,
    /// A number if it is given one, and otherwise its text.
    NumberOrText,
    /// The character with that code.
    Character,
    /// As a literal of the language.
    Quoted,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Field {
    Text(String),
    Value(Argument, Verb),
}

/// The fields of `template`, unless it has a verb that is not known.
pub(crate) fn fields(template: &str, style: Style) -> Option<Vec<Field>> {
    static PATTERNS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        [
            r"%(?:\((?<name>[^)]*)\)|(?<place>[0-9]+)\$)?(?<flags>[-+ #0-9,(*]*)(?<cut>\.[0-9*]*)?(?:\[(?<index>[0-9]+)\])?(?<verb>[ -~]?)",
            r"\{\{|\}\}|\{(?<name>[0-9A-Za-z_]*)(?<cut>[.\[][^!:{}]*)?(?:!(?<verb>[a-z]))?(?:[:,](?<flags>[^{}]*))?\}|\{",
        ]
        .map(|pattern| Regex::new(pattern).expect("a valid pattern"))
    });
    let has_braces = matches!(style, Style::Braces | Style::Message);
    // `MessageFormat` takes quotes off, and leaves alone what is between them.
    if style == Style::Message && template.contains('\'') && !template.contains("{}") {
        return None;
    }
    let (mut fields, mut from, mut next) = (Vec::new(), 0, 0);
    for found in PATTERNS[usize::from(has_braces)].captures_iter(template) {
        let (whole, part) = (found.get(0)?, |name| found.name(name).map_or("", |part| part.as_str()));
        fields.push(Field::Text(template[from..whole.start()].into()));
        from = whole.end();
        let verb = match (whole.as_str(), has_braces) {
            ("{{" | "}}" | "%%", _) => Err(&whole.as_str()[..1]),
            ("%n", _) if style == Style::Java => Err("\n"),
            ("{", _) => return None,
            (_, true) => Ok(brace_verb(part("verb"), part("flags"))),
            (text, false) if style == Style::Node && text.len() != 2 => return None,
            ("%#v", _) if style == Style::Go => Ok(Verb::Quoted),
            (_, false) => Ok(percent_verb(part("verb").chars().next()?, style)?),
        };
        // A star takes a width from the arguments.
        next += if has_braces { 0 } else { whole.as_str().matches('*').count() };
        let place = [part("place"), part("index")].concat().parse::<usize>().ok();
        let argument = match (verb, part("name"), place) {
            (Err(_), ..) | (_, "", None) => Argument::At(next),
            (_, "", Some(place)) => Argument::At(place.checked_sub(1)?),
            (_, name, _) => {
                name.parse().ok().filter(|_| has_braces).map_or(Argument::Named(name.into()), Argument::At)
            }
        };
        match (&argument, verb) {
            (Argument::At(at), Ok(_)) if place.is_none() || style == Style::Go => next = at + 1,
            _ => {}
        }
        fields.push(match verb {
            Err(text) => Field::Text(text.into()),
            Ok(Verb::Text) if !part("cut").is_empty() => Field::Value(argument, Verb::Part),
            Ok(verb) => Field::Value(argument, verb),
        });
    }
    fields.push(Field::Text(template[from..].into()));
    fields.retain(|field| *field != Field::Text(String::new()));
    Some(fields)
}

fn percent_verb(verb: char, style: Style) -> Option<Verb> {
    Some(match (style, verb) {
        (_, 's') | (Style::Java, 'S') | (Style::Go, 'v' | 'w') => Verb::Text,
        (Style::Percent, 'r' | 'a') | (Style::Go, 'q') | (Style::Node, 'j' | 'o' | 'O') => Verb::Quoted,
        (Style::Node, 'd' | 'i' | 'f') | (Style::Go, 'x' | 'X' | 'T') | (Style::Java, 'b' | 'h') => {
            Verb::Number
        }
        (Style::Node, _) => return None,
        (_, 'c') => Verb::Character,
        // Go prints a value of the wrong type all the same.
        (Style::Go, 'd' | 'e' | 'f' | 'g' | 'o' | 'b' | 't') => Verb::NumberOrText,
        (_, 'd' | 'i' | 'e' | 'f' | 'g' | 'o' | 'x' | 'X') => Verb::Number,
        _ => return None,
    })
}

/// The verb of a field of Python's `str.format`, or of an f-string.
pub(crate) fn brace_verb(conversion: &str, specification: &str) -> Verb {
    match (conversion, specification.chars().last()) {
        ("r" | "a", _) if !specification.contains('.') => Verb::Quoted,
        ("", Some('c')) => Verb::Character,
        ("", Some('d' | 'e' | 'f' | 'g' | 'o' | 'x' | 'X' | '%')) => Verb::Number,
        _ if specification.contains('.') => Verb::Part,
        _ => Verb::Text,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_verb_gets_its_own_argument() {
        let shown = |template, style| {
            let show = |field| match field {
                Field::Text(text) => text,
                Field::Value(argument, verb) => format!("<{argument:?} {verb:?}>"),
            };
            fields(template, style).map(|fields| fields.into_iter().map(show).collect::<String>())
        };
        for (template, style, expected) in [
            ("%*d%% %.3s", Style::Percent, Some("<At(1) Number>% <At(2) Part>")),
            ("%(a)r", Style::Percent, Some("<Named(\"a\") Quoted>")),
            ("%d {{{1}{0:d}{a.b}", Style::Braces, Some("%d {<At(1) Text><At(0) Number><Named(\"a\") Part>")),
            ("%2$s %s%n", Style::Java, Some("<At(1) Text> <At(0) Text>\n")),
            ("%[2]q %d", Style::Go, Some("<At(1) Quoted> <At(2) NumberOrText>")),
            ("%<s", Style::Java, None),
            ("{:{width}}", Style::Braces, None),
        ] {
            assert_eq!(shown(template, style).as_deref(), expected);
        }
    }
}
