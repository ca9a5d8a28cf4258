//! Evaluates IR abstractly, to build the graph of values that a trace walks backward.
//!
//! Both sides of a branch are run and their states merged, unless the condition is a constant.
//! Calls are followed only into files that the trace has entered; any other gives a `Pending`
//! value, and the backward walk decides whether that file is worth entering.

mod assign;
mod callbacks;
mod calls;
mod classes;
mod collections;
mod commands;
mod conditions;
mod containers;
mod control;
mod dependencies;
mod entry;
mod exceptions;
mod exports;
mod expressions;
mod facts;
mod formats;
mod graph;
mod guards;
mod handlers;
mod hit;
mod holders;
mod invoke;
mod library;
mod loops;
mod members;
mod middleware;
mod names;
mod operators;
mod origins;
mod overrides;
mod paths;
mod pollution;
mod propagators;
mod releases;
mod replacements;
mod response;
mod roles;
mod routes;
mod rows;
mod sanitisers;
mod schemas;
mod sinks;
mod slice;
mod state;
mod statics;
mod templates;
mod unknown;
mod uses;
pub(crate) mod value;

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

pub(crate) use graph::Graph;
pub(crate) use hit::{Exposure, Fate, Hit, OpaqueCall, Reading, Release};
pub(crate) use holders::Probe;
pub(crate) use response::Media;
use rustc_hash::{FxHashMap, FxHashSet};
use state::State;
use value::{ClassId, Declared, Id, Kept, Object, ScopeId, Slot, Unread};

use crate::{
    ir::{Function, Literal, Name, Node, Span, Unit},
    language::Language,
    models::Rules,
    project::{Program, Site},
    scope::Scope as Reach,
};

/// The one unknown value that no model would explain.
pub(crate) const LOST_OBJECT: &str = "an object that the trace lost";

/// The reported place, or a call site that leads to it.
#[derive(Clone, Copy)]
pub(crate) struct RouteSite<'a> {
    pub site: Site<'a>,
    /// The function that it lies in, or none for the top level of its file.
    pub root: Option<&'a Function>,
    /// Whether it may be taken to call the function of the site before, when its callee is unknown.
    pub assumed: bool,
    /// Whether the routes to its function, and their middleware, are run before it.
    pub routed: bool,
}

impl<'a> RouteSite<'a> {
    pub fn new(site: Site<'a>, root: Option<&'a Function>) -> Self {
        Self { site, root, assumed: false, routed: false }
    }
}

/// Who calls the code that a run starts in.
pub(crate) enum Start<'a> {
    /// A framework, or callers that are yet to be found.
    Within,
    /// A library's user.
    Exported,
    /// A user calls all that these files export, or what the finding names of that.
    Exports(Vec<&'a Unit>),
}

/// What one run is to do.
pub(crate) struct Plan<'a> {
    /// The reported place, and then each call site that leads to it. Never empty.
    pub route: Vec<RouteSite<'a>>,
    /// The files whose functions may be run.
    pub entered: Vec<Name>,
    /// The functions of those files that are run when another file calls them. A call is run only if its result matters.
    pub called: FxHashSet<Unread>,
    /// Functions that the finding names as entry points.
    pub entry_points: &'a [String],
    pub steps: usize,
    pub start: Start<'a>,
    pub scope: &'a Reach,
    /// The classes that the finding claims. What only one class needs is done only for it.
    pub claimed: Vec<&'static str>,
    /// What is written at the reported place, if the run is to show that, and no sink.
    pub probe: Option<Probe>,
}

impl<'a> Plan<'a> {
    /// How many callers up from the reported place the run starts.
    pub fn level(&self) -> usize {
        self.route.len() - 1
    }

    pub fn claims(&self, class: &str) -> bool {
        self.claimed.contains(&class)
    }

    /// The site around which the run starts.
    pub fn outermost(&self) -> RouteSite<'a> {
        self.route[self.level()]
    }
}

/// What a run saw.
#[derive(Default)]
pub(crate) struct Run<'a> {
    pub graph: Graph<'a>,
    pub hits: Vec<Hit<'a>>,
    /// Constant conditions, each with the code that it keeps from running.
    pub pruned: Vec<(Site<'a>, Span)>,
    /// Whether the last site of the route was evaluated.
    pub reached: bool,
    /// The first node made by the function under study.
    pub first: u32,
    pub steps: usize,
    pub out_of_steps: bool,
    /// Why the run may have missed something, so that nothing can be refuted.
    pub imprecise: Option<&'static str>,
    /// Whether it knew too much to keep, so that nothing can be supported.
    pub forgot_checks: bool,
    /// Sites at which a callee was assumed.
    pub assumptions: Vec<Site<'a>>,
    /// Files that were not entered, and may change which object is which: they made one that is
    /// stored in, or were given one that holds another.
    pub may_rearrange: Vec<Unread>,
    /// Functions that were run.
    pub invoked: Vec<Site<'a>>,
    /// The calls that may do anything with what they are given.
    pub opaque_calls: Vec<OpaqueCall<'a>>,
    /// Values that left the code that was run.
    pub released: Vec<Release<'a>>,
    /// Whether it ran a function that a framework gives a request to.
    pub in_handler: bool,
    /// Whether it started in a handler whose route may restrict its input.
    pub has_routes: bool,
    /// Whether the probed place writes, for certain, to something else.
    pub writes_elsewhere: bool,
    /// What the run took for granted, for a proof to say.
    pub granted: BTreeSet<&'static str>,
    /// What the function under study returns.
    pub returned: Option<Id>,
    /// The library functions that were taken for defences, each with its module.
    pub defences: BTreeSet<(Name, Name)>,
    /// Variables that were taken as constant though other code could set them, by file and name.
    pub conventions: BTreeMap<(&'a str, Name), Rc<Kept<'a>>>,
}

impl Run<'_> {
    /// The nodes that the function under study made, and those that it called.
    pub fn nodes(&self) -> impl Iterator<Item = Id> + use<> {
        (self.first..self.graph.next().0).map(Id)
    }
}

struct Scope<'a> {
    parent: Option<ScopeId>,
    names: FxHashMap<Name, Slot>,
    unit: &'a Unit,
    /// The number of the activation that it belongs to.
    frame: usize,
    is_function: bool,
    /// Whether its variables outlive a request.
    lasting: bool,
    this: Option<Id>,
    class: Option<ClassId>,
    /// Modules all of whose names it has.
    wildcards: Vec<Id>,
}

#[derive(Default)]
struct Variable<'a> {
    constant: bool,
    declared: Option<Declared<'a>>,
    writes: u32,
    /// Whether it lives on after the turn of a loop that made it.
    outlives_block: bool,
    /// Whether it lives on after a request.
    lasting: bool,
}

/// A `break` or `continue` that is waiting for its target.
struct Jump<'a> {
    label: Option<Name>,
    continues: bool,
    state: State<'a>,
    value: Id,
}

struct Frame<'a> {
    number: usize,
    unit: &'a Unit,
    scope: ScopeId,
    function: Option<&'a Function>,
    call: Option<Site<'a>>,
    returns: Vec<(State<'a>, Id)>,
    jumps: Vec<Jump<'a>>,
    /// The label that the next loop takes.
    label: Option<Name>,
    deferred: Vec<(&'a Node, ScopeId)>,
    yielded: Option<Id>,
    returns_html: bool,
}

/// The arguments of a call.
#[derive(Clone)]
struct Call<'a> {
    site: Site<'a>,
    positional: Vec<Id>,
    keywords: Vec<(Name, Id)>,
    /// What a spread of unknown length or keys may give any other parameter.
    rest: Option<Id>,
    constructs: bool,
}

pub(crate) struct Machine<'a, 'p> {
    program: &'p Program<'a>,
    rules: &'p Rules<'a>,
    plan: &'p Plan<'a>,
    language: Language,
    run: Run<'a>,
    state: State<'a>,
    /// What module initialisation and set-up have left; the state holds only what differs from it.
    settled_slots: FxHashMap<Slot, Id>,
    settled_objects: FxHashMap<usize, Rc<Object>>,
    object_count: usize,
    variables: Vec<Variable<'a>>,
    scopes: Vec<Scope<'a>>,
    frame: Frame<'a>,
    outer_frames: Vec<Frame<'a>>,
    frame_count: usize,
    catchers: Vec<exceptions::Catcher<'a>>,
    classes: Vec<classes::ClassValue<'a>>,
    modules: FxHashMap<&'a str, ScopeId>,
    /// The deferred definitions that have been run, by their file's scope and their number.
    defining: FxHashSet<(ScopeId, usize)>,
    /// The latest value of each function and class, by where it is written.
    defined: FxHashMap<(&'a str, Span), Id>,
    /// Members of values that are not objects of the program, by identity and key.
    parts: FxHashMap<(Id, Literal), (Id, Option<Slot>)>,
    /// How often each object has been changed, and what was read from it at each time and key.
    versions: FxHashMap<usize, usize>,
    picked: FxHashMap<(Id, usize, Literal), Id>,
    /// The values that are not objects of the program, and have had a field set.
    overwritten: FxHashSet<Id>,
    /// The lists that a command goes on reading from, each with its hit.
    kept_lists: Vec<(usize, usize)>,
    /// The hit that each result of a dangerous call came from, by identity.
    results: FxHashMap<Id, usize>,
    /// Callbacks to run once the function under study has returned.
    postponed: Vec<callbacks::Postponed<'a>>,
    /// Above 0 inside a callback that may run again with other arguments.
    repeating: usize,
    /// The first of each test that is made again of the same values.
    tests: FxHashMap<(Name, Vec<Result<Literal, Id>>), Id>,
    /// What the program has put in the place of a library's members, by module and name.
    redefined: FxHashMap<(Name, Name), Id>,
    /// Above 0 while surroundings are being evaluated only for what they define.
    setting_up: usize,
    /// Whether the handler is registered behind middleware that may validate the request.
    filtered_request: bool,
    routing: middleware::Routing<'a>,
    /// The values that are rows of a table, or a query for them, by identity.
    rows: FxHashMap<Id, rows::Rows>,
    schemas: FxHashMap<Id, schemas::Schema>,
    page: templates::Page<'a>,
    /// The fields that pointers stand for: each object and key.
    pointed_at: FxHashMap<Slot, (Id, Id)>,
    slice: Option<Rc<slice::Slice<'a>>>,
    /// How many loops are being run.
    looping: usize,
    /// The objects that outlive the function under study and that it has changed.
    changed: BTreeSet<usize>,
    lasting_objects: FxHashSet<usize>,
}

impl<'a, 'p> Machine<'a, 'p> {
    pub fn run(program: &'p Program<'a>, rules: &'p Rules<'a>, plan: &'p Plan<'a>) -> Run<'a> {
        let RouteSite { site, root, .. } = plan.outermost();
        let mut machine = Self {
            program,
            rules,
            plan,
            language: site.unit.language,
            run: Run::default(),
            state: State::entry(),
            settled_slots: FxHashMap::default(),
            settled_objects: FxHashMap::default(),
            object_count: 0,
            variables: Vec::new(),
            scopes: Vec::new(),
            frame: Frame::new(0, site.unit, 0),
            outer_frames: Vec::new(),
            frame_count: 0,
            catchers: Vec::new(),
            classes: Vec::new(),
            modules: FxHashMap::default(),
            defining: FxHashSet::default(),
            defined: FxHashMap::default(),
            parts: FxHashMap::default(),
            results: FxHashMap::default(),
            postponed: Vec::new(),
            setting_up: 0,
            repeating: 0,
            versions: FxHashMap::default(),
            picked: FxHashMap::default(),
            overwritten: FxHashSet::default(),
            kept_lists: Vec::new(),
            tests: FxHashMap::default(),
            redefined: FxHashMap::default(),
            filtered_request: false,
            routing: Default::default(),
            rows: FxHashMap::default(),
            schemas: FxHashMap::default(),
            page: Default::default(),
            pointed_at: FxHashMap::default(),
            looping: 0,
            slice: plan.probe.as_ref().zip(root.and_then(|root| root.body.as_ref())).map(|(probe, body)| {
                let argument = if let crate::project::Holder::Parameter { index, .. } = probe.holder {
                    Some(index).filter(|_| !probe.takes_rest)
                } else {
                    None
                };
                Rc::new(slice::Slice::of(body, site.span, argument, &probe.picks))
            }),
            changed: BTreeSet::new(),
            lasting_objects: FxHashSet::default(),
        };
        machine.open_reply();
        machine.heed_hooks(site.unit);
        match &plan.start {
            Start::Exports(files) => machine.call_exports(files),
            _ => machine.start(site.unit, root),
        }
        machine.run
    }

    fn site(&self, span: Span) -> Site<'a> {
        Site { unit: self.frame.unit, span }
    }

    /// Counts work, and ends the run when there has been too much.
    fn spend(&mut self, steps: usize) -> bool {
        let before = self.run.steps;
        self.run.steps += steps;
        if self.run.steps > self.plan.steps
            || before >> 13 != self.run.steps >> 13 && !self.program.keep_going()
        {
            self.run.out_of_steps = true;
        }
        if self.run.out_of_steps {
            self.state = State::default();
        }
        self.state.live
    }

    /// Whether `code` holds or touches a site of the route.
    fn is_on_route(&self, code: Site<'a>) -> bool {
        self.plan
            .route
            .iter()
            .any(|RouteSite { site, .. }| site.is_in(code.unit) && site.span.overlaps(code.span))
    }
}

impl<'a> Frame<'a> {
    fn new(number: usize, unit: &'a Unit, scope: ScopeId) -> Self {
        let (returns, jumps, deferred) = Default::default();
        Self {
            number,
            unit,
            scope,
            function: None,
            call: None,
            returns,
            jumps,
            label: None,
            deferred,
            yielded: None,
            returns_html: false,
        }
    }
}

impl<'a> Call<'a> {
    fn with(site: Site<'a>, positional: Vec<Id>) -> Self {
        Self { site, positional, keywords: Vec::new(), rest: None, constructs: false }
    }

    /// The last name before its arguments.
    fn callee(&self) -> &'a str {
        let text = self.site.text();
        let mut depth = 0;
        let opens = text.rfind(|c| {
            depth += i32::from(c == ')') - i32::from(c == '(');
            depth <= 0
        });
        let callee = &text[..opens.filter(|_| text.ends_with(')')).unwrap_or(text.len())];
        callee.rsplit(|c: char| !c.is_alphanumeric() && !"_$#".contains(c)).next().unwrap_or_default()
    }

    fn at(&self, index: usize) -> Option<Id> {
        self.positional.get(index).copied().or(self.rest)
    }

    fn keyword(&self, name: &str) -> Option<Id> {
        self.keywords.iter().find(|(known, _)| known.as_ref() == name).map(|&(_, value)| value)
    }

    fn all(&self) -> Vec<Id> {
        self.positional
            .iter()
            .chain(self.keywords.iter().map(|(_, value)| value))
            .chain(&self.rest)
            .copied()
            .collect()
    }

    /// The arguments that a model names.
    fn select(&self, receiver: Option<Id>, names: impl Iterator<Item = &'a str>) -> Vec<Id> {
        let mut selected = Vec::new();
        for name in names {
            match (name, name.trim_end_matches('.').parse::<usize>()) {
                ("receiver", _) => selected.extend(receiver),
                ("all", _) => selected.extend(self.all()),
                ("last", _) => selected.extend(self.rest.or(self.positional.last().copied())),
                (_, Ok(from)) if name.ends_with("..") => {
                    selected.extend(self.positional.iter().skip(from).chain(&self.rest))
                }
                (_, Ok(index)) => selected.extend(self.at(index)),
                (keyword, _) => selected.extend(self.keyword(keyword)),
            }
        }
        selected
    }
}
