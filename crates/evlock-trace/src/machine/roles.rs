//! Gives each operand of a dangerous call the role that its model names, and no role to the rest.

use super::{
    Call, Exposure, Machine, Reading,
    value::{Change, Declared, Form, Id, Kind},
};
use crate::{
    ir::{Literal, Name},
    language::Language,
    models::{Shape, Sink, Words},
    project::Site,
    reason::Reason,
    strings::format::Style,
};

/// The keys of a query document whose text is code.
const CODE_OPERATORS: [&str; 4] = ["$where", "$function", "$accumulator", "$regex"];
const DEEPEST_DOCUMENT: usize = 8;

/// Where a call is given a value.
#[derive(Clone)]
pub(super) enum Operand {
    Receiver,
    At {
        index: usize,
        is_last: bool,
    },
    Named(Name),
    /// What a spread may put at this position, at a later one, or under any name.
    From(usize),
}

impl Operand {
    /// Whether `words` name it for certain. A spread is named only by a range that covers it.
    pub fn is_in(&self, words: &Words) -> bool {
        words.iter().any(|word| {
            let from = word.strip_suffix("..").and_then(|from| from.parse::<usize>().ok());
            match self {
                Self::Receiver => word == "receiver",
                _ if word == "all" => true,
                Self::At { index, is_last } => {
                    word.parse() == Ok(*index)
                        || from.is_some_and(|from| from <= *index)
                        || *is_last && word == "last"
                }
                Self::Named(name) => word == &**name || word == "keywords",
                Self::From(index) => from.is_some_and(|from| from <= *index),
            }
        })
    }

    fn may_be_in(&self, words: &Words) -> bool {
        let is_later = |word: &str| matches!(self, Self::From(index) if word == "last" || word.trim_end_matches('.').parse().is_ok_and(|at: usize| at >= *index));
        self.is_in(words) || words.iter().any(is_later)
    }
}

impl Call<'_> {
    pub(super) fn operands(&self) -> Vec<(Operand, Id)> {
        let count = self.positional.len();
        let placed = (self.positional.iter().enumerate()).map(|(index, &value)| {
            (Operand::At { index, is_last: index + 1 == count && self.rest.is_none() }, value)
        });
        let named = self.keywords.iter().map(|(name, value)| (Operand::Named(name.clone()), *value));
        placed.chain(named).chain(self.rest.map(|rest| (Operand::From(count), rest))).collect()
    }
}

impl<'a> Machine<'a, '_> {
    /// The operands of the call, with each object of options opened into its keys.
    pub(super) fn opened_operands(
        &mut self,
        sink: &Sink,
        arguments: &Words,
        receiver: Option<Id>,
        call: &Call<'a>,
    ) -> Vec<(Operand, Id)> {
        let mut operands = Vec::from_iter(receiver.map(|receiver| (Operand::Receiver, receiver)));
        for (operand, value) in call.operands() {
            let has_role = [&sink.data, &sink.bound]
                .into_iter()
                .chain(sink.read_as.values())
                .any(|words| operand.is_in(words))
                || operand.is_in(arguments) && !matches!(sink.shape, Shape::Url | Shape::Argv);
            let is_named = matches!(operand, Operand::Named(_));
            let Some((_, options)) =
                self.as_object(value).filter(|(_, it)| it.form == Form::Map && !has_role && !is_named)
            else {
                operands.push((operand, value));
                continue;
            };
            for (key, inner) in &options.fields {
                let name = if let Literal::Text(name) = key { name.clone() } else { Name::default() };
                operands.push((Operand::Named(name), self.shared_like(value, *inner)));
            }
            // Other code may add a key to options that are shared.
            let added = self.run.graph.add(Kind::Trusted, None);
            let added = Some(self.shared_like(value, added)).filter(|&shared| shared != added);
            let unnamed = options.items.iter().chain(&options.rest).chain(&options.inherits).chain(&added);
            operands.extend(unnamed.map(|&inner| (Operand::Named(Name::default()), inner)));
        }
        operands
    }

    /// An exposure for every operand, or none if the call has none that does harm.
    pub(super) fn exposures(
        &mut self,
        sink: &'a Sink,
        receiver: Option<Id>,
        result: Option<Id>,
        call: &Call<'a>,
    ) -> Vec<Exposure> {
        let (site, first) = (call.site, Words(vec!["0".into()]));
        let arguments = if sink.arguments.is_empty() { &first } else { &sink.arguments };
        let operands = self.opened_operands(sink, arguments, receiver, call);
        let is_confined = operands.iter().any(|(operand, value)| {
            operand.is_in(&sink.confined_by)
                && self.run.graph.truth(*value) != Some(false)
                && self.run.graph.text(*value).as_deref() != Some("/")
        });
        let (mut dangerous, mut others, mut shell) = (Vec::from_iter(result), Vec::new(), None);
        for (operand, value) in operands {
            let syntax =
                sink.read_as.iter().find(|(_, words)| operand.is_in(words)).map(|(&syntax, _)| syntax);
            let reading = match &operand {
                _ if self.is_callable(value) => continue,
                Operand::Named(name) if &**name == "shell" && sink.shape == Shape::Argv => {
                    shell = Some(value);
                    Reading::Unmodelled
                }
                _ if syntax.is_some() => Reading::Text(syntax),
                _ if is_confined && operand.is_in(arguments) => {
                    Reading::Data("the library keeps it below the folder that it is given")
                }
                _ if operand.may_be_in(arguments) || operand.is_in(&sink.confined_by) => {
                    dangerous.push(value);
                    continue;
                }
                _ if result.is_some() => Reading::Data(""),
                _ if operand.is_in(&sink.unsure) => Reading::Unmodelled,
                _ if operand.is_in(&sink.options) => Reading::Structure,
                _ if operand.is_in(&sink.bound) => Reading::Bound,
                _ if operand.is_in(&sink.data) || operand.is_in(&sink.media) => {
                    Reading::Data("the call takes this argument as data")
                }
                Operand::Receiver => Reading::Receiver,
                _ => Reading::Unmodelled,
            };
            others.push(Exposure::new(self.contents(value, site), reading));
        }
        if dangerous.is_empty() && !others.iter().any(Exposure::is_dangerous) {
            return Vec::new();
        }
        let mut exposures = match (sink.shape, &dangerous[..]) {
            (Shape::Argv, _) => self.command_words(&dangerous, shell, site),
            (Shape::Format, [template, values @ ..]) => {
                let style = sink.style.unwrap_or(self.language.format_style());
                // Python shows a collection, or bytes, as a literal.
                let is_bytes = |machine: &Self, value: Id| {
                    machine.run.graph[value]
                        .path
                        .as_ref()
                        .is_some_and(|path| matches!(&*path.segment, "encode" | "data"))
                };
                let mut values = values.to_vec();
                for value in values.iter_mut().filter(|_| style == Style::Percent) {
                    let is_list = self.as_object(*value).is_some_and(|(_, object)| object.form == Form::List);
                    if is_list || is_bytes(self, *value) || self.is_parsed_input(*value) {
                        *value = self.doubted(
                            *value,
                            "it is inside an object, which may be written in quotes",
                            site,
                        );
                    }
                }
                vec![Exposure::text(self.printed(*template, style, &values, site))]
            }
            (Shape::Tagged, [fixed, values @ ..]) => {
                vec![Exposure::text(self.statement(*fixed, values, site))]
            }
            (Shape::Joined, _) => vec![Exposure::text(self.joined(dangerous, site))],
            (shape, _) => {
                dangerous.iter().flat_map(|&argument| self.exposed(shape, argument, site, 0)).collect()
            }
        };
        for exposure in exposures.iter_mut().filter(|exposure| exposure.reading == Reading::Text(None)) {
            exposure.reading = Reading::Text(sink.syntax);
        }
        exposures.append(&mut others);
        exposures
    }

    pub(super) fn exposed(&mut self, shape: Shape, value: Id, site: Site<'a>, depth: usize) -> Vec<Exposure> {
        let whole = self.contents(value, site);
        let doubted = |why| {
            vec![
                Exposure::new(whole, Reading::Text(Some(Default::default())))
                    .doubted(Reason::UncertainSink, why),
            ]
        };
        match (shape, self.as_object(value).filter(|_| depth < DEEPEST_DOCUMENT)) {
            (Shape::Text, Some((_, object)))
                if self.language == Language::JavaScript
                    && !matches!(object.form, Form::Instance(_))
                    && site.text().split('(').any(|callee| callee.ends_with(".send"))
                    && self.run.graph.is_null(self.reply_media()) =>
            {
                vec![Exposure::new(whole, Reading::Data("an object is sent as JSON"))]
            }
            (Shape::Text, _)
                if self.run.graph[value].structural
                    || self.is_parsed_input(value)
                    || self.is_list_or_buffer(value) =>
            {
                doubted("an object is not sent as it is")
            }
            (Shape::Query, None) if depth > 0 && self.run.graph.is_text(value) => {
                vec![Exposure::new(whole, Reading::Data("it is text, which carries no operator"))]
            }
            (Shape::Query, None) => vec![Exposure::new(whole, Reading::Structure)],
            (Shape::Query, Some((_, document))) => {
                let as_text = |value| Exposure::new(value, Reading::Text(Some(Default::default())));
                let mut exposures = Vec::from_iter(document.keys.iter().copied().map(as_text));
                for (key, inner) in &document.fields {
                    exposures.extend(match key {
                        Literal::Text(key) if CODE_OPERATORS.contains(&&**key) => {
                            vec![Exposure::text(self.contents(*inner, site))]
                        }
                        Literal::Text(key) if matches!(&**key, "$eq" | "$set") => {
                            vec![
                                as_text(self.contents(*inner, site))
                                    .doubted(Reason::UncertainSink, "it is compared or stored as a value"),
                            ]
                        }
                        _ => self.exposed(shape, *inner, site, depth + 1),
                    });
                }
                for &inner in document.items.iter().chain(&document.rest) {
                    exposures.extend(self.exposed(shape, inner, site, depth + 1));
                }
                // The whole stands beside its parts, for what other code may add to it.
                if self.run.graph.kept(value).next().is_some()
                    || document.inherits.is_some()
                    || exposures.is_empty()
                {
                    exposures.extend(doubted("it is only a value in the query"));
                }
                exposures
            }
            _ => vec![Exposure::text(whole)],
        }
    }

    fn is_list_or_buffer(&self, value: Id) -> bool {
        let made_by =
            self.run.graph[self.run.graph.core(value)].path.as_ref().filter(|_| !self.language.is_typed());
        made_by.is_some_and(|path| {
            matches!(&*path.segment, "split" | "getlist")
                && matches!(self.run.graph[self.run.graph.core(value)].kind, Kind::Derived(..))
                || &*path.segment == "from" && &*path.root().segment == "Buffer"
        })
    }

    /// Whether `value` is a request's whole parsed body or query, which is an object and not text.
    fn is_parsed_input(&self, value: Id) -> bool {
        let graph = &self.run.graph;
        let Kind::Source(origin) = &graph[graph.core(value)].kind else { return false };
        matches!(&*origin.name, "args" | "form")
            || origin.structured
                && match graph[value].declared {
                    Some(Declared::Type(declared, _)) => {
                        !matches!(declared.last_segment(), "String" | "string" | "str")
                    }
                    _ if self.language == Language::JavaScript => matches!(&*origin.name, "body" | "query"),
                    _ => origin.name.ends_with("json"),
                }
    }

    /// A value that is given to the result of a dangerous call, where the facts of this point hold.
    pub(super) fn as_given_now(&mut self, value: Id, site: Site<'a>) -> Id {
        let contents = self.contents(value, site);
        let given = self.run.graph.under(contents, &self.state.facts.as_slice().into());
        self.run.graph.derived(vec![given], Change::Converted, site)
    }
}
