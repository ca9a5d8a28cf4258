//! Accounts for one dangerous call: each of its operands, the reply that it writes to, and the other
//! calls at its place.

use super::{
    Tracer,
    outcome::Mark,
    walk::{Doubt, Safety, Scene, Trust, Walked, Walker, Weight},
};
use crate::{
    ir::Literal,
    language::Language,
    machine::{
        Exposure, Hit, Media, OpaqueCall, Reading, Run,
        value::{Change, Id, Kind, Value},
    },
    models::{Class, DefaultType},
    project::Site,
    reason::Reason,
    strings::{Setting, Syntax, Tail, placeholders},
};

/// What was found of every operand of a call.
pub(super) struct Account<'h, 'a> {
    pub hit: &'h Hit<'a>,
    pub class: Class,
    pub walked: Walked<'a>,
    /// The operands that are harmless by their role alone.
    pub data: Vec<Mark<'a>>,
}

pub(super) fn may_be_input(value: &Value<'_>) -> bool {
    matches!(value.kind, Kind::Source(_) | Kind::Parameter | Kind::Pending(..))
}

/// Whether `inner` lies in a function that is written inside `outer`.
pub(super) fn is_in_callback(outer: Site<'_>, inner: Site<'_>) -> bool {
    outer.contains(inner)
        && inner
            .unit
            .around(inner.span)
            .any(|around| around.function.span != outer.span && outer.span.contains(around.function.span))
}

impl<'a> Tracer<'a, '_> {
    /// `through` is the place that a path must pass, if the call is not itself there.
    pub(super) fn account<'h>(
        &self,
        run: &Run<'a>,
        hit: &'h Hit<'a>,
        through: Option<&dyn Fn(Site<'a>) -> bool>,
    ) -> Account<'h, 'a> {
        let class = Class::named(hit.class);
        let setting = Setting {
            options_harm: self.target.claims_options,
            folder: hit.sink.folder || hit.sink.builds,
            sniffed: None,
            by_tag: hit.sink.default_type == DefaultType::Detected,
            enters_functions: class.syntax == Syntax::Key && takes_functions(&hit.site.unit.source.text),
        };
        let tail = if hit.sink.builds { Tail::Open } else { Tail::End };
        let scene = Scene {
            setting,
            written: hit.written,
            tail,
            through,
            trust: self.trust(run, hit),
            resumed: self.resumed,
            work_done: self.walk_work.get(),
        };
        let walk = |exposures: &[Exposure], scene| {
            let walked = Walker::new(&run.graph, &class, hit.moment, scene).walk(exposures, &hit.facts);
            self.walk_work.update(|done| done + walked.work);
            walked
        };
        let (mut exposures, mut data) = (Vec::new(), Vec::new());
        for exposure in &hit.exposures {
            let why = match exposure.reading {
                Reading::Data(why) => why,
                Reading::Bound if self.binds_values(run, hit) => {
                    exposures.extend(made_into_sql(run, exposure.value, hit.sink.expands_objects));
                    "a bound value, which the driver keeps apart from the statement"
                }
                Reading::Receiver if !walk(std::slice::from_ref(exposure), Scene::default()).sees_input() => {
                    ""
                }
                _ if hit.loader.is_some() => "",
                _ => {
                    exposures.push(exposure.clone());
                    continue;
                }
            };
            let site = run.graph[exposure.value]
                .site
                .filter(|_| !why.is_empty() && run.graph.stems_from(exposure.value, may_be_input));
            data.extend(site.map(|site| Mark::safe(site, why)));
        }
        let mut walked = walk(&exposures, scene);
        if let Some(breach) = walked.path.take_if(|_| run.forgot_checks) {
            let why = "its way has too many checks to keep them all in mind".into();
            walked.note(Doubt { reason: Reason::Imprecise, why, trail: breach.trail, from_input: true });
        }
        walked.leads.iter_mut().for_each(|lead| lead.is_raw &= !run.forgot_checks);
        let has_base = || {
            hit.exposures.iter().any(|exposure| exposure.reading == Reading::Receiver)
                || !self.program.mentions(hit.site.unit.language, &["defaults", "baseURL"], None).is_empty()
        };
        if walked.is_relative && has_base() {
            let why = "the URL may be relative to one that its client was given".into();
            walked.note(Doubt { reason: Reason::UncertainSink, why, trail: Vec::new(), from_input: false });
        }
        if class.syntax == Syntax::Html && !hit.is_write() && (walked.has_defence() || !walked.is_clean()) {
            self.heed_reply(run, hit, &mut walked, |sniffed| {
                walk(&exposures, Scene { setting: Setting { sniffed, ..setting }, ..scene })
            });
        }
        if let Some(loader) = hit.loader {
            walked.shared.extend(run.graph.kept(loader).cloned());
            let why = "this loader builds only plain data".into();
            walked.safe.push(Safety { node: loader, why, weight: Weight::Defence, trail: Vec::new() });
        }
        Account { hit, class, walked, data }
    }

    fn trust(&self, run: &Run<'a>, hit: &Hit<'a>) -> Trust {
        Trust {
            is_environment_accused: self.target.accuses_environment,
            serves: hit.class == "path" && !run.in_handler && self.program.package(hit.site.unit).serves,
            in_handler: run.in_handler,
            at_start_up: run.graph[Id(hit.moment.0 - 1)].at_start_up,
        }
    }

    /// Values are bound only by a statement with a placeholder, and one in quotes undoes the driver's.
    fn binds_values(&self, run: &Run<'a>, hit: &Hit<'a>) -> bool {
        let pieces = hit.dangerous().flat_map(|statement| run.graph.ancestry(statement));
        let found = Vec::from_iter(pieces.filter_map(|piece| {
            if let Some(Literal::Text(text)) = &piece.constant {
                Some(placeholders(text, hit.sink.expands_objects))
            } else {
                None
            }
        }));
        (!hit.sink.loose || found.iter().any(|found| found.0)) && !found.iter().any(|found| found.1)
    }

    /// Markup does harm only in a reply that a browser renders. `walk_as` reads one whose start decides that.
    fn heed_reply(
        &self,
        run: &Run<'a>,
        hit: &Hit<'a>,
        walked: &mut Walked<'a>,
        walk_as: impl Fn(Option<bool>) -> Walked<'a>,
    ) {
        let (graph, default) = (&run.graph, hit.sink.default_type);
        let given = graph.alternatives(hit.media);
        let types = Vec::from_iter(given.iter().map(|&each| Media::of(graph, each)));
        let is_html =
            |media: &Media| *media == Media::Html || *media == Media::Default && default == DefaultType::Html;
        // Middleware may set a type, but not that of HTML if no file of the project names it.
        let is_never_html = || self.program.mentions(hit.site.unit.language, &["html"], None).is_empty();
        let unread = types
            .iter()
            .find_map(|media| if let Media::Unread(file) = media { Some(file.clone()) } else { None });
        let is_default = types.iter().all(|media| *media == Media::Default);
        match () {
            () if default == DefaultType::Document => {}
            () if is_default
                && walked.path.is_some()
                && self.has_middleware_for_data(hit.site.unit.language) =>
            {
                doubt_reply(walked);
            }
            () if unread.is_none() && (types.contains(&Media::Chosen) || types.iter().all(is_html)) => {}
            () if is_default && matches!(default, DefaultType::Sniffed | DefaultType::Detected) => {
                *walked = walk_as(Some(is_never_html()))
            }
            () if unread.is_none() && walked.is_clean() => {}
            () if types.iter().all(|media| *media == Media::Inert) || is_default && is_never_html() => {
                let why = "the reply has a type that no browser renders";
                let safety =
                    |node| Safety { node, why: why.into(), weight: Weight::Defence, trail: Vec::new() };
                let kept = graph.ancestry(hit.media).filter_map(|value| {
                    if let Kind::Shared(_, kept) = &value.kind { Some(kept.clone()) } else { None }
                });
                *walked = Walked {
                    safe: given.into_iter().map(safety).collect(),
                    shared: kept.collect(),
                    ..Walked::default()
                };
            }
            () => {
                walked.needs.extend(unread.map(|file| (file, Vec::new())));
                doubt_reply(walked);
            }
        }
    }

    /// Whether some middleware of the project makes replies JSON or plain text. Which routes it serves is not traced.
    fn has_middleware_for_data(&self, language: Language) -> bool {
        const SETS_TYPE: &str =
            r#"(?i:(content-?type["']?\s*[,(]|\.type\s*[(=])\s*["'](application/json|json|text/plain))"#;
        let finds = |word, pattern: String| self.program.first_match(language, &[word], &pattern).is_some();
        let then_calls = |method| finds(method, format!(r"{SETS_TYPE}[^}}]*\.{method}\("));
        match language {
            Language::JavaScript => {
                finds("use", format!(r"\.use\([^{{}}]*\{{[^}}]*{SETS_TYPE}[^}}]*\b\w+\(\);?\s*\}}"))
            }
            Language::Go => then_calls("ServeHTTP") || then_calls("Next"),
            Language::Java => then_calls("doFilter"),
            _ => false,
        }
    }

    /// The calls at the place that no model covers, and that no operand of a sink accounts for.
    pub(super) fn other_calls<'r>(
        &self,
        run: &'r Run<'a>,
        accounts: &[Account<'_, 'a>],
    ) -> Vec<&'r OpaqueCall<'a>> {
        let is_there = |call: &&OpaqueCall<'a>| {
            let is_chained = |hit: &Hit<'a>| {
                hit.site.contains(call.site) || call.site.contains(hit.site) && hit.uses.contains(&call.site)
            };
            let hits = || accounts.iter().map(|account| account.hit);
            let is_operand = |exposure: &Exposure| {
                exposure.reading != Reading::Receiver
                    && call.result <= exposure.value
                    && run.graph.descends_from(exposure.value, call.result)
            };
            (self.target.is_at(call.site) || hits().any(is_chained))
                && !hits().any(|hit| hit.site == call.site && hit.dangerous().next().is_none())
                && !hits()
                    .any(|hit| is_in_callback(hit.site, call.site) || is_in_callback(call.site, hit.site))
                && !hits().any(|hit| hit.exposures.iter().any(is_operand))
        };
        run.opaque_calls.iter().filter(is_there).collect()
    }

    /// Such a call is harmless only if it is given nothing but constants, and what the sinks gave.
    pub(super) fn account_for_call(
        &self,
        run: &Run<'a>,
        call: &OpaqueCall<'a>,
        account: &Account<'_, 'a>,
    ) -> Walked<'a> {
        let is_own = |hit: &&Hit<'a>| call.site.contains(hit.site);
        let results = Vec::from_iter(run.hits.iter().filter(is_own).filter_map(|hit| hit.result));
        let is_other_input = |value: &Value<'a>| {
            may_be_input(value)
                && !results.iter().any(|&result| run.graph.descends_from(result, value.identity))
        };
        let is_given = |&&argument: &&Id| {
            !results.iter().any(|&result| run.graph.descends_from(argument, result))
                || run.graph.stems_from(argument, is_other_input)
        };
        let why = format!("`{}` at the same place is given it, and is not modelled", call.name);
        let exposure = |&value: &Id| Exposure {
            doubt: Some((Reason::UnmodelledCall, why.as_str().into())),
            ..Exposure::new(value, Reading::Unmodelled)
        };
        let exposures = Vec::from_iter(call.arguments.iter().filter(is_given).map(exposure));
        let mut walked = Walker::new(
            &run.graph,
            &account.class,
            run.graph.next(),
            Scene { trust: self.trust(run, account.hit), ..Scene::default() },
        )
        .walk(&exposures, &account.hit.facts);
        walked.needs.splice(0..0, call.file.clone().map(|file| (file, vec![call.result])));
        walked.safe.clear();
        walked
    }
}

/// The bound values that may become SQL: what a call with no model has made of input, and for some drivers an object.
fn made_into_sql(run: &Run<'_>, values: Id, expands_objects: bool) -> Vec<Exposure> {
    let (graph, mut pending, mut found) = (&run.graph, vec![values], Vec::new());
    let takes_input = |call: &OpaqueCall<'_>| {
        call.arguments.iter().any(|&argument| graph.stems_from(argument, may_be_input))
    };
    let mut seen = rustc_hash::FxHashSet::default();
    while let Some(next) = pending.pop() {
        for each in graph.alternatives(next).into_iter().filter(|&each| seen.insert(each)) {
            match &graph[each].kind {
                Kind::Derived(items, Change::Gathered) => pending.extend(items),
                _ if run.opaque_calls.iter().any(|call| call.result == each && takes_input(call)) => {
                    found.push(Exposure::new(each, Reading::Unmodelled));
                }
                _ if expands_objects && graph.may_be_sent_object(each) => {
                    let doubt = Some((
                        Reason::UncertainSink,
                        "it may be an object, which the driver writes as SQL".into(),
                    ));
                    found.push(Exposure { doubt, ..Exposure::new(each, Reading::Structure) });
                }
                _ => {}
            }
        }
    }
    found
}

/// Whether code that walks down into objects goes into functions too, or never asks.
fn takes_functions(source: &str) -> bool {
    let names =
        |kind: &str| ['\'', '"'].iter().any(|quote| source.contains(&format!("{quote}{kind}{quote}")));
    names("function") || !names("object") && !source.contains("isObject") && !source.contains("isPlainObject")
}

fn doubt_reply(walked: &mut Walked<'_>) {
    if let Some(path) = walked.path.take() {
        let why = "the response may not be sent as HTML".into();
        walked.doubt =
            Some(Doubt { reason: Reason::UncertainReply, why, trail: path.trail, from_input: true });
    }
}
