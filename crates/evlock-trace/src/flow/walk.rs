//! The backward walk: from a value at a sink to all that it can come from.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::{
    command_line::{first_reread, starts_command},
    placement::{Placement, placement},
};
use crate::{
    charset::Charset,
    ir::Name,
    machine::{
        Exposure, Graph,
        value::{Change, Fact, Hop, Id, Kept, Kind, Limit, Question},
    },
    models::Class,
    program::Site,
};

const MOST_VISITS: usize = 200_000;
const DEEPEST: usize = 5000;
/// Sanitisers that make markup safe between tags, and leave its quotes.
const MARKUP_CLEANERS: [&str; 7] =
    ["clean", "filterXSS", "forHtmlContent", "sanitize", "Sanitize", "sanitize-html", "xss"];

/// Why the walk cannot say that a value is safe, or that input reaches it.
#[derive(Clone)]
pub(super) struct Doubt {
    pub why: String,
    /// The nodes from the sink back to where the walk stopped.
    pub trail: Vec<Id>,
    /// Whether the trail ends at untrusted input.
    pub from_input: bool,
}

/// How much a reason for safety explains, least first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Weight {
    /// A constant, with the number of variables that it passes through.
    Constant(usize),
    HoldsNoText,
    /// A guard or a sanitiser.
    Defence,
}

/// What makes one way to the sink safe.
#[derive(Clone)]
pub(super) struct Safety {
    pub node: Id,
    pub why: String,
    pub weight: Weight,
}

/// All that a walk found.
#[derive(Default)]
pub(super) struct Walked<'a> {
    /// The nodes from the sink back to untrusted input.
    pub path: Option<Vec<Id>>,
    pub doubt: Option<Doubt>,
    /// Files that would have to be entered, with the trail to each.
    pub needs: Vec<(Name, Vec<Id>)>,
    /// A trail that ends at a parameter of the outermost function.
    pub parameter: Option<Vec<Id>>,
    pub safe: Vec<Safety>,
    pub shared: Vec<Rc<Kept<'a>>>,
}

impl Walked<'_> {
    pub fn is_clean(&self) -> bool {
        self.path.is_none() && self.doubt.is_none() && self.needs.is_empty() && self.parameter.is_none()
    }

    pub fn sees_input(&self) -> bool {
        self.path.is_some() || self.doubt.as_ref().is_some_and(|doubt| doubt.from_input)
    }
}

/// What has happened to the data between the node being visited and the sink.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Mode {
    /// Why input found from here may be harmless, as an index into the walker's reasons.
    doubt: Option<usize>,
    /// Whether nothing found from here can settle anything, since an unknown call lies between.
    hopeless: bool,
    needs_structure: bool,
    decoded: bool,
    /// Whether numbers are turned back into characters.
    from_numbers: bool,
    /// Whether escaping would not be enough where the data lands.
    unescapable: bool,
    in_attribute: bool,
    /// Whether the data names a program, so that even a plain word does harm.
    starts_command: bool,
    /// Whether a program runs the data once the shell has taken its quotes off.
    reread: bool,
    /// Whether the data comes after the host of a URL.
    after_host: bool,
    /// Whether the trail has yet to pass through the reported place.
    astray: bool,
}

/// How much a fact protects against this class.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Strength {
    None,
    Doubt,
    Pending(Name),
    /// The characters are harmless as they stand, though they may spell a program or an encoding.
    PlainText,
    /// The user's models say so, which holds until it is decoded.
    Vouched,
    Safe,
}

impl Mode {
    fn strength_needed(self) -> Strength {
        match self {
            Self { decoded: true, .. } => Strength::Safe,
            Self { starts_command: true, .. } | Self { reread: true, .. } => Strength::Vouched,
            _ => Strength::PlainText,
        }
    }
}

pub(super) struct Walker<'g, 'a> {
    graph: &'g Graph<'a>,
    class: &'g Class,
    metacharacters: Charset,
    /// The reported place, if a path counts only by passing through it.
    through: Option<&'g dyn Fn(Site<'a>) -> bool>,
    /// Additions made after this node do not reach the sink.
    moment: Id,
    facts: Vec<(Id, Id, Strength)>,
    reasons: Vec<String>,
    seen: FxHashSet<(Id, Mode, u64)>,
    trail: Vec<Id>,
    depth: usize,
    found: Walked<'a>,
}

impl<'g, 'a> Walker<'g, 'a> {
    pub fn new(
        graph: &'g Graph<'a>,
        class: &'g Class,
        moment: Id,
        through: Option<&'g dyn Fn(Site<'a>) -> bool>,
    ) -> Self {
        let (facts, reasons, seen, trail, found) = Default::default();
        Self {
            graph,
            class,
            metacharacters: Charset::of_text(&class.metacharacters),
            through,
            moment,
            facts,
            reasons,
            seen,
            trail,
            depth: 0,
            found,
        }
    }

    pub fn walk(mut self, exposures: &[Exposure], facts: &[Fact<'a>]) -> Walked<'a> {
        self.add_facts(facts);
        for exposure in exposures {
            let mode = Mode {
                needs_structure: exposure.needs_structure,
                starts_command: exposure.starts_command,
                reread: exposure.reread || self.class.options_harm,
                astray: self.through.is_some(),
                ..Mode::default()
            };
            let mode = exposure.doubt.map_or(mode, |why| self.doubting(mode, why));
            self.visit(exposure.value, mode);
        }
        self.found
    }

    fn doubting(&mut self, mode: Mode, why: impl Into<String>) -> Mode {
        if mode.doubt.is_some() {
            return mode;
        }
        self.reasons.push(why.into());
        Mode { doubt: Some(self.reasons.len() - 1), ..mode }
    }

    fn add_facts(&mut self, facts: &[Fact<'a>]) {
        for fact in facts {
            let strength = self.strength(&fact.limit);
            if strength != Strength::None
                && !self
                    .facts
                    .iter()
                    .any(|known| (known.0, known.1) == (fact.subject, fact.by) && known.2 >= strength)
            {
                self.facts.push((fact.subject, fact.by, strength));
            }
        }
    }

    fn strength(&mut self, limit: &Limit<'a>) -> Strength {
        let doubt_if = |doubted| if doubted { Strength::Doubt } else { Strength::None };
        match limit {
            Limit::Empty | Limit::Among(_) if self.class.custom => Strength::Doubt,
            Limit::Empty => Strength::Safe,
            Limit::Among(other) if self.depth < 2 => {
                let mut inner = Walker::new(self.graph, self.class, self.moment, None);
                inner.depth = self.depth + 1;
                let list = inner.walk(&[Exposure::plain(*other)], &[]);
                match (list.is_clean(), list.needs.first()) {
                    (true, _) => {
                        self.found.shared.extend(list.shared);
                        Strength::Safe
                    }
                    // A value that an attacker also chooses limits nothing.
                    _ if list.path.is_some() => Strength::None,
                    (_, Some((file, _))) => Strength::Pending(file.clone()),
                    (_, None) => Strength::Doubt,
                }
            }
            Limit::Only(allowed) if self.class.safe_without && !allowed.meets(self.metacharacters) => {
                Strength::PlainText
            }
            Limit::SafeFor(guard) if self.class.is_among(&guard.classes) => {
                if guard.added {
                    Strength::Vouched
                } else {
                    Strength::PlainText
                }
            }
            Limit::Lacks(excluded) => doubt_if(excluded.meets(self.metacharacters)),
            Limit::Text => doubt_if(self.class.name == "nosql"),
            Limit::Prefixed => doubt_if(self.class.prefix_defends),
            Limit::Among(_) | Limit::Only(_) | Limit::SafeFor(_) | Limit::Checked => doubt_if(true),
            Limit::Pending(file) => Strength::Pending(file.clone()),
            Limit::Either(both) => self.strength(&both.0).min(self.strength(&both.1)),
        }
    }

    fn note_doubt(&mut self, why: String, from_input: bool) {
        if self.found.doubt.as_ref().is_none_or(|known| from_input && !known.from_input) {
            self.found.doubt = Some(Doubt { why, trail: self.trail.clone(), from_input });
        }
    }

    fn note_safe(&mut self, node: Id, why: String, weight: Weight) {
        if self.found.safe.len() < 200 {
            self.found.safe.push(Safety { node, why, weight });
        }
    }

    fn note_need(&mut self, file: &Name, mode: Mode) {
        if !mode.hopeless && self.found.needs.iter().all(|(known, _)| known != file) {
            self.found.needs.push((file.clone(), self.trail.clone()));
        }
    }

    fn visit(&mut self, id: Id, mut mode: Mode) {
        if self.found.path.is_some() {
            return;
        }
        if self.seen.len() > MOST_VISITS || self.trail.len() > DEEPEST {
            return self.note_doubt("the data has too many ways to the sink to follow".into(), false);
        }
        let value = &self.graph[id];
        mode.astray &= !value.site.zip(self.through).is_some_and(|(site, is_reported)| is_reported(site));
        let guards = self.facts.iter().fold(0u64, |hash, fact| {
            hash.wrapping_mul(31).wrapping_add(u64::from(fact.0.0) << 32 | u64::from(fact.1.0))
        });

        if !self.seen.insert((id, Mode { doubt: mode.doubt.map(|_| 0), ..mode }, guards)) {
            return;
        }
        self.trail.push(id);
        let guard =
            self.facts.iter().filter(|fact| fact.0 == value.identity).max_by_key(|fact| &fact.2).cloned();
        match guard.filter(|_| value.constant.is_none()) {
            Some((_, by, strength)) if strength >= mode.strength_needed() => {
                self.note_safe(by, "this check lets only harmless values through".into(), Weight::Defence);
                // The check has not seen what was put into the value, or into its whole, after it.
                self.visit_additions(value.identity, Some(by), mode);
                if let Kind::Part(whole) = self.graph[self.graph.core(id)].kind {
                    self.visit_additions(self.graph[whole].identity, Some(by), mode);
                }
            }
            Some((_, by, strength)) => {
                if let Strength::Pending(file) = &strength {
                    self.note_need(file, mode);
                }
                let place =
                    self.graph[by].site.map(|site| format!(" in {}", site.place())).unwrap_or_default();
                let mode = self.doubting(mode, format!("it passes a check{place} that may reject an attack"));
                self.expand(id, mode);
            }
            None => self.expand(id, mode),
        }
        self.trail.pop();
    }

    fn visit_all(&mut self, inputs: &[Id], mode: Mode) {
        inputs.iter().for_each(|&input| self.visit(input, mode));
    }

    fn expand(&mut self, id: Id, mode: Mode) {
        let (graph, value) = (self.graph, &self.graph[id]);
        match &value.kind {
            Kind::Literal | Kind::Trusted => {
                let variables = self
                    .trail
                    .iter()
                    .filter(|&&node| {
                        matches!(graph[node].kind, Kind::Step(_, Hop::Assigned(_) | Hop::Returned))
                    })
                    .count();
                let why =
                    if matches!(value.kind, Kind::Literal) { "a constant" } else { "not set by a client" };
                self.note_safe(id, why.into(), Weight::Constant(variables));
            }
            Kind::Source(origin) => match mode.doubt {
                _ if mode.needs_structure && !origin.structured => {
                    self.note_doubt("it is text, which this sink takes as data".into(), true)
                }
                _ if self.class.is_among(&origin.weak_for) => self.note_doubt(
                    "an attacker may not control enough of it, or middleware may validate it".into(),
                    true,
                ),
                Some(why) => self.note_doubt(self.reasons[why].clone(), true),
                None if mode.astray => {
                    self.note_doubt("it does not pass through the reported place".into(), true)
                }
                None => self.found.path = Some(self.trail.clone()),
            },
            Kind::Parameter if !mode.hopeless => {
                self.found.parameter.get_or_insert_with(|| self.trail.clone());
            }
            Kind::Library | Kind::Import(..) => {
                let name = value.path.as_ref().map_or("a library", |path| &path.segment);
                self.note_doubt(format!("the value comes from `{name}`, which is not modelled"), false);
            }
            Kind::Unknown(what, inputs) => {
                self.note_doubt(format!("the value comes from {what}"), false);
                let mode = self.doubting(mode, format!("it passes through {what}"));
                self.visit_all(inputs, Mode { hopeless: true, ..mode });
            }
            Kind::Pending(file, inputs) => {
                self.note_need(file, mode);
                let mode = self.doubting(mode, format!("it passes through {file}"));
                self.visit_all(inputs, Mode { hopeless: true, ..mode });
            }
            Kind::Under(inner, facts) => {
                let before = self.facts.len();
                self.add_facts(facts);
                self.visit(*inner, mode);
                self.facts.truncate(before);
            }
            Kind::Shared(inner, kept) => {
                self.found.shared.push(kept.clone());
                self.visit(*inner, mode);
            }
            // What a check showed in one turn says nothing of the value from the turn before.
            Kind::Looping(all) => {
                let facts = std::mem::take(&mut self.facts);
                self.visit_all(all, mode);
                self.facts = facts;
            }
            Kind::Test(inputs, question) if matches!(**question, Question::Match(_)) => {
                self.note_doubt("the value comes from what a search found".into(), false);
                let mode = self.doubting(mode, "only what a pattern matches in it goes on");
                inputs.iter().for_each(|&test| self.visit_all(graph[test].kind.inputs(), mode));
            }
            Kind::Test(inputs, _) => {
                let mode = self.doubting(mode, "only the result of a test on it goes on");
                self.harmless(id, inputs, "only the result of a test", mode);
            }
            Kind::Derived(inputs, change) => self.derived(id, inputs, change, mode),
            kind => self.visit_all(kind.inputs(), mode),
        }
        if id == value.identity {
            self.visit_additions(id, None, mode);
        }
    }

    fn visit_additions(&mut self, holder: Id, since: Option<Id>, mode: Mode) {
        let (graph, moment) = (self.graph, self.moment);
        let added = graph.additions.get(&holder).into_iter().flatten();
        added
            .filter(|&&addition| Some(addition) > since && addition < moment)
            .for_each(|&addition| self.visit(addition, mode));
    }

    /// A user's class has no built-in sanitisers: for it, a number is still the input.
    fn harmless(&mut self, id: Id, inputs: &[Id], why: &str, mode: Mode) {
        if self.class.custom {
            self.visit_all(inputs, mode)
        } else {
            self.note_safe(
                id,
                why.into(),
                if self.graph[id].constant.is_some() { Weight::Constant(0) } else { Weight::HoldsNoText },
            )
        }
    }

    fn derived(&mut self, id: Id, inputs: &[Id], change: &Change<'a>, mut mode: Mode) {
        if mode.needs_structure && !matches!(change, Change::Gathered | Change::Parsed) {
            mode = self.doubting(mode, "it is text, which this sink takes as data");
        }
        let mode = match change {
            // A list's items are often joined, or written one after another.
            Change::Gathered if !self.class.needs_start => return self.joined(inputs, true, mode),
            Change::Gathered | Change::Copied => mode,
            Change::Parsed => Mode { needs_structure: false, decoded: true, ..mode },
            Change::Decoded => Mode { decoded: true, from_numbers: true, ..mode },
            Change::Scalar if mode.from_numbers && !self.class.custom => {
                self.doubting(mode, "it is a number that is turned back into text")
            }
            Change::Scalar => {
                return self.harmless(id, inputs, "a number, or something else that holds no text", mode);
            }
            Change::Joined => return self.joined(inputs, false, mode),
            Change::Limited(left)
                if self.class.safe_without
                    && !left.meets(self.metacharacters)
                    && mode.strength_needed() == Strength::PlainText =>
            {
                return self.note_safe(
                    id,
                    "every character that an attack needs is removed".into(),
                    Weight::Defence,
                );
            }
            Change::Filtered(removed) if *removed != Charset::ALL && !removed.meets(self.metacharacters) => {
                mode
            }

            // Escaping that came before is made of the same characters, and may be undone.
            Change::Filtered(_) | Change::Limited(_) => self.doubting(
                Mode { unescapable: true, ..mode },
                "characters that an attack needs may be removed from it",
            ),
            Change::Doubted(why) => self.doubting(mode, *why),
            Change::Sanitised(rule, _) if rule.reversible && mode.decoded => mode,
            Change::Sanitised(rule, name) if rule.weakens.iter().any(|class| class == self.class.name) => {
                self.doubting(mode, format!("`{name}` may make it safe"))
            }
            Change::Sanitised(rule, _)
                if self.class.name == "ssrf"
                    && !mode.after_host
                    && !rule.added
                    && self.class.is_among(&rule.classes) =>
            {
                self.doubting(
                    mode,
                    "it is converted, but a number or an address can still choose the host or the port",
                )
            }
            Change::Sanitised(rule, name) if self.class.is_among(&rule.classes) => {
                let escapes_only = !rule.classes.iter().any(|class| class == "all");
                let misses_here = mode.in_attribute && MARKUP_CLEANERS.contains(&&**name)
                    || mode.starts_command && !self.has_fixed_program(inputs)
|| mode.reread
// Taking operators out of an object does nothing to the text of a `$where`.
|| self.class.name == "nosql" && !mode.needs_structure;
                if !escapes_only || !mode.decoded && !mode.unescapable && (rule.added || !misses_here) {
                    return self.note_safe(
                        id,
                        format!("`{name}` makes it safe for {}", self.class.sink),
                        Weight::Defence,
                    );
                }
                self.doubting(mode, format!("`{name}` escapes it, which may not be enough where it lands"))
            }
            Change::Sanitised(rule, name) if self.class.is_among(&rule.weakens) => {
                self.doubting(mode, format!("`{name}` may make it safe"))
            }
            Change::Sanitised(..) => mode,
        };
        self.visit_all(inputs, mode);
    }

    /// Whether `inputs` are one list of words, of which the first is a constant and none runs the rest.
    fn has_fixed_program(&self, inputs: &[Id]) -> bool {
        let graph = self.graph;
        let [list] = inputs else { return false };
        let Kind::Derived(words, Change::Gathered) = &graph[graph.core(*list)].kind else { return false };
        words.first().is_some_and(|&first| graph.text(first).is_some())
            && first_reread(graph, words, true).is_none()
    }

    fn joined(&mut self, parts: &[Id], are_words: bool, mode: Mode) {
        let is_command = self.class.name == "command";
        let reread_from = is_command.then(|| first_reread(self.graph, parts, mode.starts_command)).flatten();
        for (index, &part) in parts.iter().enumerate() {
            let mode = Mode {
                starts_command: is_command
                    && starts_command(self.graph, parts, index, are_words, mode.starts_command),
                reread: mode.reread || reread_from.is_some_and(|from| from <= index),
                ..mode
            };
            let mode = match placement(self.graph, self.class, &parts[..index]) {
                Placement::Plain => mode,
                Placement::Unescapable => Mode { unescapable: true, ..mode },
                Placement::Attribute => Mode { in_attribute: true, ..mode },
                Placement::AfterHost => self.doubting(
                    Mode { after_host: true, ..mode },
                    "it comes after the part of the URL that fixes the host",
                ),
            };
            self.visit(part, mode);
        }
    }
}
