//! Text that is made from a template, or from the items of a list.

use super::{
    Call, Machine,
    value::{Change, Form, Id, Kind, UNSET},
};
use crate::{
    ir::{Literal, Over},
    language::Language,
    project::Site,
    strings::{
        Charset, Edit, Escape,
        format::{Argument, Field, Style, Verb, fields},
    },
};

const MOST_TEMPLATES: usize = 4;

impl<'a> Machine<'a, '_> {
    /// A template that is filled by position.
    pub(super) fn printed(&mut self, template: Id, style: Style, values: &[Id], site: Site<'a>) -> Id {
        if let ([template, values @ ..], true) = (values, self.is_locale(template)) {
            return self.printed(*template, style, values, site);
        }
        let mut call = Call::with(site, values.into());
        match (values, self.language) {
            ([], Language::Python | Language::JavaScript) => return self.contents(template, site),
            // Java takes an array, and Python a tuple or a dictionary, for all the values.
            (&[only], Language::Java | Language::Python) => match self.as_object(only) {
                Some((_, all)) if all.form == Form::Map && style == Style::Percent => {
                    let named = |(key, value): &(Literal, Id)| {
                        if let Literal::Text(name) = key { Some((name.clone(), *value)) } else { None }
                    };
                    call.keywords.extend(all.fields.iter().filter_map(named));
                    call.rest = Some(self.run.graph.choice(all.rest.clone())).filter(|&rest| rest != UNSET);
                }
                Some((_, all)) if all.form == Form::List && style != Style::Braces => {
                    let list = self.items_of(only, Over::Items, site);
                    // A list is one value, and the trace does not tell it from a tuple.
                    let is_one = self
                        .run
                        .graph
                        .text(template)
                        .is_some_and(|text| text.matches(['%', '{']).count() == 1);
                    if !is_one || list.values().len() == 1 {
                        call.positional = list.items;
                        call.rest = Some(self.run.graph.choice(list.rest)).filter(|&rest| rest != UNSET);
                    }
                }
                _ if style != Style::Braces => call.rest = Some(only),
                _ => {}
            },
            _ => {}
        }
        self.formatted(template, style, &call, self.is_markup(template))
    }

    /// A tagged template of SQL. Each value is bound, unless it may be a piece of SQL itself.
    pub(super) fn statement(&mut self, fixed: Id, values: &[Id], site: Site<'a>) -> Id {
        let Some((_, fixed)) =
            self.as_object(fixed).filter(|(_, it)| it.rest.is_empty() && site.text().ends_with('`'))
        else {
            let all = self.contents_of([&[fixed], values].concat(), site);
            return self.run.graph.derived(all, Change::Copied, site);
        };
        let mut parts = fixed.items.clone();
        for each in values.iter().flat_map(|&value| self.run.graph.alternatives(value)).collect::<Vec<_>>() {
            let graph = &self.run.graph;
            let is_sql = graph[each]
                .path
                .as_ref()
                .is_some_and(|path| matches!(&*path.segment, "raw" | "sql" | "join") && path.rooted);
            if is_sql
                || graph[each].structural
                || matches!(graph[each].kind, Kind::Pending(..))
                || matches!(&graph[each].kind, Kind::Unknown(_, inputs) if !inputs.is_empty())
            {
                let piece = self.contents(each, site);
                parts.push(self.run.graph.derived(vec![piece], Change::Unplaced, site));
            }
        }
        self.run.graph.derived(parts, Change::Joined, site)
    }

    /// Java may put one before the template.
    pub(super) fn is_locale(&self, value: Id) -> bool {
        self.language == Language::Java
            && self.run.graph[value].path.as_ref().is_some_and(|path| &*path.root().segment == "Locale")
    }

    /// The text of each verb is kept in its place, since what stands before a value decides what it can do.
    pub(super) fn formatted(&mut self, template: Id, style: Style, call: &Call<'a>, escapes: bool) -> Id {
        let (site, graph) = (call.site, &self.run.graph);
        let texts = graph.alternatives(template);
        let parsed: Option<Vec<_>> = texts.iter().map(|&text| fields(&graph.text(text)?, style)).collect();
        let is_fixed =
            texts.len() == 1 || texts.len() <= MOST_TEMPLATES && graph.constants(template).is_some();
        let Some(parsed) = parsed.filter(|_| is_fixed) else {
            let values =
                call.all().into_iter().map(|value| self.shown(value, Verb::Text, escapes, site)).collect();
            let values = self.run.graph.derived(values, Change::Unplaced, site);
            let template = self.contents(template, site);
            return self.run.graph.derived(vec![template, values], Change::Joined, site);
        };
        let mut filled = Vec::new();
        for (text, fields) in texts.into_iter().zip(parsed) {
            let (written, mut parts, mut used) = (self.run.graph[text].site.unwrap_or(site), Vec::new(), 0);
            for field in fields {
                parts.push(match field {
                    Field::Text(text) => {
                        let piece = self.run.graph.literal(Literal::Text(text.into()), written);
                        self.shared_like(template, piece)
                    }
                    Field::Value(argument, verb) => {
                        let value = match argument {
                            Argument::At(index) => {
                                used = used.max(index + 1);
                                call.at(index)
                            }
                            Argument::Named(name) => call.keyword(&name).or(call.rest),
                        };
                        self.shown(value.unwrap_or(UNSET), verb, escapes, site)
                    }
                });
            }
            // Node, Go and Java's loggers add the values that no verb takes.
            for &extra in call
                .positional
                .iter()
                .skip(used)
                .filter(|_| matches!(style, Style::Node | Style::Go | Style::Message))
            {
                parts.extend([
                    self.run.graph.literal(Literal::Text(" ".into()), written),
                    self.contents(extra, site),
                ]);
            }
            let nothing = self.run.graph.literal(Literal::Text("".into()), written);
            parts.push(self.shared_like(template, nothing));
            filled.push(self.run.graph.derived(parts, Change::Joined, site));
        }
        let result = self.run.graph.choice(filled);
        self.keep_markup(result, template)
    }

    /// What a verb makes of a value.
    pub(super) fn shown(&mut self, value: Id, verb: Verb, escapes: bool, site: Site<'a>) -> Id {
        let text = self.contents(value, site);
        let is_number =
            matches!(self.run.graph[self.run.graph.core(text)].kind, Kind::Derived(_, Change::Scalar));
        let shown = match verb {
            Verb::Text => text,
            Verb::NumberOrText if is_number => text,
            Verb::NumberOrText => self.doubted(text, "it is formatted as a number", site),
            Verb::Part => self.run.graph.derived(vec![text], Change::Copied, site),
            Verb::Number => return self.run.graph.derived(vec![text], Change::Scalar, site),
            Verb::Character => self.run.graph.derived(vec![text], Change::Decoded, site),
            // An instance says for itself how it is shown.
            Verb::Quoted
                if self
                    .as_object(value)
                    .is_some_and(|(_, object)| matches!(object.form, Form::Instance(_))) =>
            {
                self.doubted(text, "its class decides how it is shown", site)
            }
            Verb::Quoted => {
                self.quoted(value, if self.language == Language::Python { '\'' } else { '"' }, site)
            }
        };
        if escapes && !self.is_markup(value) { self.escaped(shown, site) } else { shown }
    }

    /// A value as a literal. Whatever its structure, all of its text is in quotes.
    pub(super) fn quoted(&mut self, value: Id, quote: char, site: Site<'a>) -> Id {
        let special = Charset::between(0, 31).union(Charset::from_iter([quote, '\\']));
        let open = if self.run.graph[value].structural { format!("{{{quote}") } else { quote.into() };
        let text = self.contents(value, site);
        let text = self.run.graph.edited(text, Edit::escaping(special, Escape::Backslash), "quoting", site);
        let nowhere = Site { span: site.span.beginning(), ..site };
        let [open, close] =
            [open, quote.into()].map(|text| self.run.graph.literal(Literal::Text(text.into()), nowhere));
        self.run.graph.derived(vec![open, text, close], Change::Joined, site)
    }

    pub(super) fn is_markup(&self, value: Id) -> bool {
        let graph = &self.run.graph;
        let is_markup = |each: Id| {
            graph[each].path.as_ref().is_some_and(|path| self.rules.names(|library| &library.markup, path))
        };
        self.language == Language::Python && graph.alternatives(value).into_iter().all(is_markup)
    }

    fn escaped(&mut self, text: Id, site: Site<'a>) -> Id {
        self.run.graph.edited(
            text,
            Edit::escaping(Charset::of_text("<>&'\""), Escape::Entity),
            "Markup",
            site,
        )
    }

    fn keep_markup(&mut self, result: Id, operand: Id) -> Id {
        if self.is_markup(operand) {
            self.run.graph.edit(result).path = self.run.graph[operand].path.clone();
        }
        result
    }

    /// `left + right`, in which markup escapes the other side.
    pub(super) fn added(&mut self, operands: [Id; 2], site: Site<'a>) -> Id {
        let Some(markup) = operands.into_iter().find(|&operand| self.is_markup(operand)) else {
            return self.joined(operands.into(), site);
        };
        let parts = operands.map(|operand| self.shown(operand, Verb::Text, true, site));
        let sum = self.run.graph.derived(parts.into(), Change::Joined, site);
        self.keep_markup(sum, markup)
    }

    /// The items of a list, with `separator` between them.
    pub(super) fn items_joined(&mut self, list: Id, separator: Option<Id>, site: Site<'a>) -> Id {
        let escapes = separator.is_some_and(|separator| self.is_markup(separator));
        let (placed, others) = match self.run.graph[list].structural {
            true => {
                let items = self.items_of(list, Over::Items, site);
                (items.items, items.rest)
            }
            false => (Vec::new(), vec![list]),
        };
        let mut parts = Vec::new();
        for item in placed {
            parts.extend(separator.filter(|_| !parts.is_empty()));
            parts.push(self.shown(item, Verb::Text, escapes, site));
        }
        if !others.is_empty() {
            parts.extend(separator.filter(|_| !parts.is_empty()));
            let others = others
                .into_iter()
                .map(|item| self.shown(item, Verb::Text, escapes, site))
                .chain(separator)
                .collect();
            parts.push(self.run.graph.derived(others, Change::Repeated, site));
        }
        self.run.graph.derived(parts, Change::Joined, site)
    }
}
