//! What the text before a value means for what the value can do.

use crate::{
    ir::Literal,
    machine::{
        Graph,
        value::{Change, Id, Kind},
    },
    models::Class,
};

/// Stands for text that is not known.
const UNKNOWN: char = '\u{1}';
const LONGEST: usize = 2000;

pub(super) enum Placement {
    Plain,
    /// In a script, an event handler, a URL attribute or an unquoted one; or inside quotes.
    Unescapable,
    /// In a plain quoted attribute, which only a quote can end.
    Attribute,
    /// After the host of a URL, or after text that may hold one.
    AfterHost,
}

pub(super) fn placement(graph: &Graph<'_>, class: &Class, before: &[Id]) -> Placement {
    if before.is_empty() || !class.needs_start && !matches!(class.name.as_str(), "xss" | "command" | "sql") {
        return Placement::Plain;
    }
    let mut text = String::new();
    let nearest = if class.needs_start {
        &before[..before.len().min(8)]
    } else {
        &before[before.len().saturating_sub(32)..]
    };
    nearest.iter().for_each(|&part| spell(graph, part, &mut text, &mut 200));
    match class.needs_start {
        true if fixes_host(&text) => Placement::AfterHost,
        false if class.name == "xss" && is_unescapable(&text.to_lowercase()) => Placement::Unescapable,
        false if class.name == "xss" && text.rfind('<') > text.rfind('>') => Placement::Attribute,
        // These escapers add their own quotes, which other quotes around them undo.
        false
            if class.name != "xss"
                && ['"', '\''].iter().any(|&quote| text.matches(quote).count() % 2 == 1) =>
        {
            Placement::Unescapable
        }
        _ => Placement::Plain,
    }
}

pub(super) fn spell(graph: &Graph<'_>, id: Id, text: &mut String, visits: &mut usize) {
    let core = &graph[graph.core(id)];
    *visits = visits.saturating_sub(1);
    match (&core.constant, &core.kind) {
        (Some(Literal::Text(part)), _) if text.len() < LONGEST => *text += part,
        (None, Kind::Derived(parts, Change::Joined)) if *visits > 0 => {
            parts.iter().for_each(|&part| spell(graph, part, text, visits))
        }
        _ => text.push(UNKNOWN),
    }
}

fn fixes_host(start: &str) -> bool {
    match start.split_once("//") {
        Some((_, host)) => host.contains(['/', '?', '#', UNKNOWN]),
        // `/` and then `/example.com` is another host; `/home/` and anything is not.
        None => !matches!(start, "" | "/") && !start.starts_with("http"),
    }
}

fn is_unescapable(html: &str) -> bool {
    let is_open = |tag: &str| html.rfind(&format!("<{tag}")) > html.rfind(&format!("</{tag}"));
    let Some(tag) = html.rfind('<').map(|start| &html[start..]).filter(|tag| !tag.contains('>')) else {
        return is_open("script") || is_open("style");
    };
    // Within a tag, only a plain attribute in double quotes is safe with every escaper.
    let Some((before, value)) = tag.rsplit_once("=\"").filter(|(_, value)| !value.contains('"')) else {
        return true;
    };
    let name = before.rsplit(char::is_whitespace).next().unwrap_or_default();
    name.starts_with("on")
        || matches!(name, "style" | "srcdoc")
        || matches!(name, "href" | "src" | "action" | "formaction" | "data")
            && !value.contains(['/', '?', '#'])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_is_fixed_only_once_it_has_ended() {
        assert!(
            ["https://api.test/", "https://api.test?q=", "/home/", "page?x=", "\u{1}"]
                .into_iter()
                .all(fixes_host)
        );
        assert!(!["", "/", "//", "http://", "https://api.test", "https://api."].into_iter().any(fixes_host));
    }

    #[test]
    fn escaping_is_enough_only_in_text_and_plain_quoted_attributes() {
        assert!(
            ["<script>var a = '", "<a href=\"", "<p onclick=\"go(", "<p title=", "<p title='", "<"]
                .into_iter()
                .all(is_unescapable)
        );
        assert!(
            !["Hello ", "<p>", "<script></script>", "<p title=\"", "<a href=\"/user/"]
                .into_iter()
                .any(is_unescapable)
        );
    }
}
