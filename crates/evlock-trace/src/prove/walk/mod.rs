//! The backward walk: from a value at a sink to all that it can come from. Each way ends in a reason
//! why it is harmless, in input that does harm, or in a doubt.

mod changes;
mod known;
mod layout;
mod limits;
mod origins;
mod witness;

use std::rc::Rc;

use layout::{Landing, Layout};
pub(super) use origins::{Lead, Resumed, Sighted, Trust};
use rustc_hash::{FxHashMap, FxHashSet};
use witness::Step;

use crate::{
    ir::Name,
    machine::{
        Exposure, Graph, Reading,
        value::{Change, Fact, Hop, IN_A_FIELD, Id, Kept, Kind, Origin, Question, Unread},
    },
    models::Class,
    project::Site,
    reason::Reason,
    strings::{Bound, Lexer, Setting, Syntax, Tail},
};

const MOST_VISITS: usize = 50_000;
/// Values visited and facts looked at, by all the walks of one trace.
const MOST_WORK: usize = 300_000;
const MOST_WAYS: usize = 24;
const DEEPEST: usize = 5000;
const MOST_SAFETIES: usize = 200;

/// Why the walk cannot say that a value is harmless, or that input does harm in it.
#[derive(Clone)]
pub(super) struct Doubt {
    pub reason: Reason,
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
    /// A guard, a sanitiser or a context.
    Defence,
}

/// What makes one way to the sink harmless.
#[derive(Clone)]
pub(super) struct Safety {
    pub node: Id,
    pub why: String,
    pub weight: Weight,
    /// The nodes from the sink back to it.
    pub trail: Vec<Id>,
}

/// A way on which input does harm.
pub(super) struct Breach {
    /// The nodes from the sink back to the input.
    pub trail: Vec<Id>,
    /// What gets through, and where it lands, if it is text.
    pub sign: Option<(&'static str, &'static str)>,
}

/// All that a walk found.
#[derive(Default)]
pub(super) struct Walked<'a> {
    pub path: Option<Breach>,
    pub doubt: Option<Doubt>,
    /// Files that would have to be entered, with the trail to each.
    pub needs: Vec<(Unread, Vec<Id>)>,
    /// A trail that ends at a parameter of the outermost function.
    pub parameter: Option<Vec<Id>>,
    /// Where the ways lead on to what other code writes.
    pub leads: Vec<Sighted<'a>>,
    /// Whether a way ends at a parameter that no lead stands for.
    pub has_stray_parameter: bool,
    pub safe: Vec<Safety>,
    /// The names of the settings that it trusts, where those are known.
    pub settings: Vec<Option<Name>>,
    pub granted: Vec<&'static str>,
    /// Whether the text of a resumed walk may leave its sink in another context than it found.
    pub shifts_context: bool,
    pub shared: Vec<Rc<Kept<'a>>>,
    /// Whether a command reads a variable of its environment.
    pub reads_environment: bool,
    /// Whether a URL may take its host from elsewhere.
    pub is_relative: bool,
    pub work: usize,
}

impl Walked<'_> {
    pub fn is_clean(&self) -> bool {
        self.path.is_none()
            && self.doubt.is_none()
            && self.needs.is_empty()
            && self.parameter.is_none()
            && self.leads.iter().all(|lead| lead.unless_constant.is_some())
    }

    pub fn sees_input(&self) -> bool {
        self.path.is_some() || self.doubt.as_ref().is_some_and(|doubt| doubt.from_input)
    }

    pub fn has_defence(&self) -> bool {
        self.safe.iter().any(|safety| safety.weight == Weight::Defence)
    }

    /// Keeps the first doubt, unless a later one is about input.
    pub fn note(&mut self, doubt: Doubt) {
        if self.doubt.as_ref().is_none_or(|known| doubt.from_input && !known.from_input) {
            self.doubt = Some(doubt);
        }
    }
}

/// What has happened to the data between the node being visited and the sink.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Mode {
    landing: Landing,
    /// Why input found from here may be harmless, as an index into the walker's doubts.
    doubt: Option<usize>,
    /// Whether nothing found from here can settle anything, since an unknown call lies between.
    hopeless: bool,
    needs_structure: bool,
    /// Whether no model says what the sink does with it.
    unmodelled: bool,
    /// Whether numbers are turned back into characters.
    from_numbers: bool,
    /// Whether it is parsed, which takes the quotes off a literal.
    parsed: bool,
    /// Whether a call on the way fails for anything but text.
    only_text: bool,
    /// Whether a field is taken from it.
    picked: bool,
    /// The fields that are taken from it with nothing else between, as an index into the walker's picks.
    picks: Option<usize>,
    /// Whether it is kept where other code reads it.
    kept: bool,
    /// Whether the trail has yet to pass through the reported place.
    astray: bool,
}

/// How the exposures of one sink are read.
#[derive(Clone, Copy, Default)]
pub(super) struct Scene<'g, 'a> {
    pub setting: Setting,
    /// What was written to the same stream before.
    pub written: Option<Id>,
    pub tail: Tail,
    pub trust: Trust,
    /// That of the trace's earlier walks.
    pub work_done: usize,
    /// Where the value lands, if the walk goes on from another.
    pub resumed: Option<&'g Resumed>,
    /// The reported place, if a path counts only by passing through it.
    pub through: Option<&'g dyn Fn(Site<'a>) -> bool>,
}

pub(super) struct Walker<'g, 'a> {
    graph: &'g Graph<'a>,
    class: &'g Class,
    scene: Scene<'g, 'a>,
    /// Additions made after this node do not reach the sink.
    moment: Id,
    layout: Layout<'g, 'a>,
    facts: known::Known<'a>,
    /// What is done to the text between the sink and here.
    steps: Vec<Step<'g, 'a>>,
    doubts: Vec<(Reason, String)>,
    seen: FxHashSet<(Id, Mode, u64)>,
    /// Under how many sets of facts each value was visited.
    ways: FxHashMap<Id, usize>,
    /// What each list that a value was compared with holds.
    lists: FxHashMap<Id, Rc<Walked<'a>>>,
    /// Whether a loop changes each value that a branch has tested.
    changing: FxHashMap<Id, bool>,
    picks: Vec<origins::Pick>,
    trail: Vec<Id>,
    depth: usize,
    found: Walked<'a>,
}

impl<'g, 'a> Walker<'g, 'a> {
    pub fn new(graph: &'g Graph<'a>, class: &'g Class, moment: Id, scene: Scene<'g, 'a>) -> Self {
        let (facts, steps, doubts, seen, lists, trail, found) = Default::default();
        Self {
            graph,
            class,
            scene,
            moment,
            layout: Layout::new(graph),
            facts,
            steps,
            doubts,
            seen,
            lists,
            trail,
            changing: FxHashMap::default(),
            picks: Vec::new(),
            ways: FxHashMap::default(),
            depth: 0,
            found,
        }
    }

    pub fn walk(mut self, exposures: &[Exposure], facts: &[Fact<'a>]) -> Walked<'a> {
        for exposure in exposures {
            let syntax = match exposure.reading {
                Reading::Text(syntax) => syntax.unwrap_or(self.class.syntax),
                _ if self.class.syntax == Syntax::Request => Syntax::Host,
                _ => Syntax::Any,
            };
            let is_text = matches!(exposure.reading, Reading::Text(_));
            for landing in self.landings(exposure.value, syntax, is_text) {
                let mut mode = Mode {
                    landing,
                    doubt: None,
                    hopeless: false,
                    needs_structure: exposure.reading == Reading::Structure,
                    unmodelled: !exposure.is_dangerous(),
                    from_numbers: false,
                    parsed: false,
                    only_text: false,
                    picked: false,
                    picks: None,
                    kept: false,
                    astray: self.scene.through.is_some(),
                };
                if let Some(resumed) = self.scene.resumed {
                    mode = self.resume(resumed, exposure.value, mode);
                }
                if let Some((reason, why)) = &exposure.doubt {
                    mode = self.doubting(mode, *reason, &**why);
                } else if mode.unmodelled {
                    mode = self.doubting(
                        mode,
                        Reason::UnmodelledArgument,
                        "it is in an argument whose role is not modelled",
                    );
                }
                self.visit_under(exposure.value, facts, mode);
            }
        }
        self.found
    }

    /// Where a sink's argument may begin.
    fn landings(&mut self, value: Id, syntax: Syntax, is_text: bool) -> Vec<Landing> {
        let mut lexer = Lexer::new(syntax, self.scene.setting);
        if is_text && matches!(syntax, Syntax::Shell | Syntax::Request) {
            let start = self.layout.start(lexer.clone(), Tail::End);
            for end in self.layout.ends(value, start) {
                let end = self.layout.lexer(end);
                self.found.reads_environment |= end.reads_environment();
                self.found.is_relative |=
                    syntax == Syntax::Request && !end.clone().fed("/").has_named_its_host();
                lexer = lexer.ending_in(end);
            }
        }
        let start = self.layout.start(lexer, self.scene.tail);
        match self.scene.written.filter(|_| is_text && self.graph[value].constant.is_none()) {
            Some(written) => self.layout.ends(written, start),
            None => vec![start],
        }
    }

    fn doubting(&mut self, mode: Mode, reason: Reason, why: impl Into<String>) -> Mode {
        if mode.doubt.is_some() {
            return mode;
        }
        self.doubts.push((reason, why.into()));
        Mode { doubt: Some(self.doubts.len() - 1), ..mode }
    }

    fn note_doubt(&mut self, reason: Reason, why: impl Into<String>, from_input: bool) {
        if self.found.doubt.as_ref().is_none_or(|known| from_input && !known.from_input) {
            self.found.note(Doubt { reason, why: why.into(), trail: self.trail.clone(), from_input });
        }
    }

    fn note_safe(&mut self, node: Id, why: impl Into<String>, weight: Weight) {
        let safe = &mut self.found.safe;
        if safe.len() < MOST_SAFETIES || weight == Weight::Defence && safe.len() < 2 * MOST_SAFETIES {
            safe.push(Safety { node, why: why.into(), weight, trail: self.trail.clone() });
        }
    }

    fn note_need(&mut self, file: &Unread, mode: Mode) {
        if !mode.hopeless && self.found.needs.iter().all(|(known, _)| known != file) {
            self.found.needs.push((file.clone(), self.trail.clone()));
        }
    }

    fn visit(&mut self, id: Id, mut mode: Mode) {
        if self.found.path.is_some() {
            return;
        }
        self.found.work += 1;
        if self.found.work + self.scene.work_done > MOST_WORK
            || self.seen.len() > MOST_VISITS
            || self.trail.len() > DEEPEST
        {
            return self.note_doubt(
                Reason::Imprecise,
                "the data has too many ways to the sink to follow",
                false,
            );
        }
        let value = &self.graph[id];
        mode.astray &=
            !value.site.zip(self.scene.through).is_some_and(|(site, is_reported)| is_reported(site));
        let way = |mode: Mode, digest| (id, Mode { doubt: mode.doubt.map(|_| 0), ..mode }, digest);
        if self.seen.contains(&way(mode, self.facts.digest)) {
            return;
        }
        // Branches multiply the ways. Past a limit, one visit with only what all of them know stands for the rest.
        let ways = self.ways.entry(id).or_default();
        *ways += 1;
        if *ways > MOST_WAYS && self.facts.len() > self.facts.common {
            let common = self.facts[..self.facts.common].iter().cloned().collect();
            self.found.work += self.facts.common;
            let all = std::mem::replace(&mut self.facts, common);
            let mode =
                self.doubting(mode, Reason::Imprecise, "it has too many ways to the sink to follow each");
            self.visit(id, mode);
            self.facts = all;
            return;
        }
        self.seen.insert(way(mode, self.facts.digest));
        self.trail.push(id);
        let steps = self.steps.len();
        if let Some(mode) = self.past_checks(id, mode) {
            self.expand(id, mode);
        }
        self.steps.truncate(steps);
        self.trail.pop();
    }

    fn visit_all(&mut self, inputs: &[Id], mode: Mode) {
        inputs.iter().for_each(|&input| self.visit(input, mode));
    }

    fn expand(&mut self, id: Id, mode: Mode) {
        let (graph, value) = (self.graph, &self.graph[id]);
        match &value.kind {
            _ if self.is_set_at_start_up(id, mode) => return,
            Kind::Setting(giver, key) => self.reach_setting(id, *giver, key.as_ref(), mode),
            Kind::Literal => self.note_constant(id, "a constant"),
            Kind::Trusted => self.note_constant(id, "not set by a client"),
            Kind::Library | Kind::Import(..)
                if mode.unmodelled
                    && value.path.as_ref().is_some_and(|path| is_constant_name(&path.segment)) =>
            {
                self.note_constant(id, "a library's constant");
            }
            Kind::Source(_)
            | Kind::Parameter
            | Kind::Library
            | Kind::Import(..)
            | Kind::Unknown(..)
            | Kind::Pending(..)
                if self.is_harmless(&Bound::ANY, mode) =>
            {
                let why =
                    format!("whatever it holds, it lands in {}", self.layout.lexer(mode.landing).place());
                return self.note_safe(id, why, Weight::Defence);
            }
            Kind::Source(origin) => self.reach_input(origin, mode),
            _ if graph.holders.contains_key(&id) => self.reach_holder(id, mode),
            Kind::Parameter if !mode.hopeless => {
                self.found.has_stray_parameter = true;
                self.found.parameter.get_or_insert_with(|| self.trail.clone());
            }
            Kind::Library | Kind::Import(..) => {
                let name = value.path.as_ref().map_or("a library", |path| &path.segment);
                self.note_unknown(&format!("`{name}`, which is not modelled"), mode);
            }
            Kind::Unknown(what, inputs) => {
                self.note_unknown(what, mode);
                let mode = self.doubting(mode, Reason::UnmodelledCall, format!("it passes through {what}"));
                self.visit_all(inputs, Mode { hopeless: true, picks: None, ..mode });
            }
            Kind::Pending(file, inputs) => {
                self.note_need(file, mode);
                let mode =
                    self.doubting(mode, Reason::UnreadCode, format!("it passes through {}", file.file));
                self.visit_all(inputs, Mode { hopeless: true, picks: None, ..mode });
            }
            Kind::Under(inner, facts) => self.visit_under(*inner, facts, mode),
            Kind::Shared(inner, kept) => {
                self.reach_kept(kept, mode);
                self.visit(*inner, mode);
            }
            Kind::Looping(all) => self.visit_earlier_turns(id, all, mode),
            Kind::Test(inputs, question) if matches!(**question, Question::Match(_)) => {
                self.note_doubt(Reason::UncertainStep, "the value comes from what a search found", false);
                let mode =
                    self.doubting(mode, Reason::UncertainStep, "only what a pattern matches in it goes on");
                inputs.iter().for_each(|&test| self.visit_all(graph[test].kind.inputs(), mode));
            }
            Kind::Test(inputs, _) if self.class.custom => {
                let mode =
                    self.doubting(mode, Reason::UncertainStep, "only the result of a test on it goes on");
                self.visit_all(inputs, mode);
            }
            Kind::Test(..) => self.note_no_text(id, "only the result of a test"),
            Kind::Part(whole) => self.part(id, *whole, mode),
            Kind::Derived(inputs, change) => self.derived(id, inputs, change, mode),
            kind => self.visit_all(kind.inputs(), mode),
        }
        if id == value.identity {
            self.visit_additions(id, None, mode);
        }
    }

    fn note_unknown(&mut self, what: &str, mode: Mode) {
        match mode.unmodelled {
            _ if what == crate::machine::LOST_OBJECT => {
                self.note_doubt(Reason::Imprecise, format!("the value comes from {what}"), false)
            }
            true => self.note_doubt(
                Reason::UnmodelledArgument,
                format!("an argument whose role is not modelled comes from {what}"),
                false,
            ),
            false => self.note_doubt(Reason::UnmodelledCall, format!("the value comes from {what}"), false),
        }
    }

    fn note_constant(&mut self, id: Id, why: &str) {
        if self.found.safe.len() >= MOST_SAFETIES {
            return;
        }
        let is_variable =
            |&&node: &&Id| matches!(self.graph[node].kind, Kind::Step(_, Hop::Assigned(_) | Hop::Returned));
        let variables = self.trail.iter().filter(is_variable).count();
        self.note_safe(id, why, Weight::Constant(variables));
    }

    fn note_no_text(&mut self, id: Id, why: impl Into<String>) {
        self.note_safe(
            id,
            why,
            if self.graph[id].constant.is_some() { Weight::Constant(0) } else { Weight::HoldsNoText },
        );
    }

    fn reach_input(&mut self, origin: &Origin, mode: Mode) {
        let outcome = match mode.doubt {
            Some(doubt) if mode.unmodelled => Err(self.doubts[doubt].clone()),
            _ if mode.needs_structure && !origin.structured => {
                Err((Reason::UncertainContext, "it is text, which this sink takes as data".into()))
            }
            _ if self.class.is_among(&origin.weak_for)
                && (origin.weak_for.fit("all") || !self.is_from_query()) =>
            {
                Err((
                    Reason::WeakSource,
                    "an attacker may not control enough of it, or middleware may validate it".into(),
                ))
            }
            Some(doubt) => Err(self.doubts[doubt].clone()),
            None if origin.giver == crate::models::Giver::Caller && !self.is_built_in(mode) => {
                Err((Reason::UnknownCallers, "it is all that the library's user asks it to act on".into()))
            }
            None if mode.astray => {
                Err((Reason::OtherSink, "it does not pass through the reported place".into()))
            }
            None if mode.needs_structure || self.class.custom => self.passes_as_it_is(mode).map(|()| None),
            None => self.witness(mode, origin.lacks).map(Some),
        };
        match outcome {
            Ok(sign) => self.found.path = Some(Breach { trail: self.trail.clone(), sign }),
            Err((reason, why)) => self.note_doubt(reason, why, true),
        }
    }

    fn visit_additions(&mut self, holder: Id, since: Option<Id>, mode: Mode) {
        let (graph, moment) = (self.graph, self.moment);
        for &addition in graph.additions.get(&holder).into_iter().flatten() {
            let is_in_a_field = matches!(graph[addition].kind, Kind::Derived(_, Change::Doubted(IN_A_FIELD)));
            if Some(addition) > since
                && addition < moment
                && !(is_in_a_field && self.takes_a_field(holder, mode))
            {
                let mode = match mode.picked && matches!(graph[holder].kind, Kind::Unknown(..)) {
                    true => self.doubting(
                        mode,
                        Reason::Imprecise,
                        "it may be in another field than the one that is used",
                    ),
                    false => mode,
                };
                // It goes after whatever the holder had.
                for landing in self.layout.ends(holder, mode.landing).into_iter().chain([mode.landing]) {
                    self.visit(addition, Mode { landing, ..mode });
                }
            }
        }
    }

    fn is_harmless(&mut self, bound: &Bound, mode: Mode) -> bool {
        !self.class.custom
            && !mode.needs_structure
            && !mode.unmodelled
            && self.layout.is_harmless(bound, mode.landing)
    }
}

/// A library's own constants, such as `PIPE`, are written in capitals. Its other values may hold anything.
fn is_constant_name(name: &str) -> bool {
    !name.contains(char::is_lowercase)
}
