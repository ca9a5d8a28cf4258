//! Follows the reported value forward, where no sink of the finding's class takes it. Each use of it is
//! then harmless by what it does, or must be given nothing that could do harm.

use std::sync::LazyLock;

use regex::Regex;

use super::{Tracer, account::may_be_input};
use crate::{
    ir::{Node, Op},
    language::is_test,
    machine::{
        Exposure, Fate, Hit, Reading, Release, RouteSite, Run,
        value::{Change, Hop, Id, Kind, UNSET, Unread},
    },
    models::{DefaultType, Sink},
    project::{Caller, Site},
    reason::Reason,
    strings::Syntax,
};

/// The classes in which harm needs a call that takes the text. A framework acts on a returned URL by itself.
const FOLLOWED: [&str; 8] = ["sql", "nosql", "ldap", "xpath", "command", "code", "path", "xss"];
const QUERIES: [&str; 4] = ["sql", "nosql", "ldap", "xpath"];
pub(super) const LOGGER: &str = "that the project's logger does nothing with a message but write it";

/// A call that runs text into which a caught error is built.
const RUNS_AN_ERROR: &str =
    r"\b(query|execute|exec|execSync|system|run|raw)\([^\n]*(\+ *|% *\(?|\{)(str\()?(e|ex|exc|err|error)\b";

static STATEMENT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?is)select\s.+\sfrom\s|insert into|update \S+ set|delete from|(=|\slike) *'")
        .expect("a valid pattern")
});
static MARKUP: LazyLock<Regex> = LazyLock::new(|| Regex::new("</?[a-z]+[ >]").expect("a valid pattern"));
static USE: LazyLock<Sink> =
    LazyLock::new(|| Sink { class: "use".into(), default_type: DefaultType::Document, ..Sink::default() });

impl<'a> Tracer<'a, '_> {
    /// Why a value that leaves so does no harm of this class.
    pub(super) fn harmless_fate(
        &self,
        run: &Run<'a>,
        release: &Release<'a>,
        class: &str,
    ) -> Option<&'static str> {
        let is_written_as = |form: &Regex| {
            run.graph.stems_from(release.value, |it| {
                matches!(it.kind, Kind::Derived(_, Change::Joined))
                    && it.site.is_some_and(|it| form.is_match(it.text()))
            })
        };
        let uses_errors =
            || self.program.first_match(release.site.unit.language, &[], RUNS_AN_ERROR).is_some();
        match release.fate {
            Fate::Logged => Some("it is only written to the log"),
            Fate::Compared => Some("the ORM only compares a column with it"),
            // Markup is sent to be shown, and a statement is stored to be run.
            Fate::Sent if class != "xss" || !is_written_as(&MARKUP) => {
                Some("it is sent to the client as data")
            }
            Fate::Saved if QUERIES.contains(&class) && !is_written_as(&STATEMENT) => {
                Some("the library takes it as a value")
            }
            Fate::Thrown if class != "xss" && !uses_errors() => Some("it is only the message of an error"),
            Fate::Returned if run.in_handler && QUERIES.contains(&class) && self.returns_to_client() => {
                Some("it is the reply to the request")
            }
            _ => None,
        }
    }

    /// Why a sink of another class does no harm of this one.
    pub(super) fn harmless_hit(&self, hit: &Hit<'a>, class: &str) -> Option<&'static str> {
        let callee = hit.site.text().split('(').next().unwrap_or_default().to_lowercase();
        match hit.class {
            "log" if class != "log" && (callee.contains("log") || callee.contains("console")) => {
                Some("it is only written to the log")
            }
            "redirect" if !hit.sink.assigned && hit.name.to_lowercase().contains("redirect") => {
                Some("it is only where the client is sent")
            }
            "xss"
                if QUERIES.contains(&class)
                    && if &*hit.name == "return" { self.returns_to_client() } else { !hit.sink.loose } =>
            {
                Some("it is the reply to the request")
            }
            _ => None,
        }
    }

    /// A helper takes a request too, and a decorator may use what a view returns.
    fn returns_to_client(&self) -> bool {
        let RouteSite { site: Site { unit, .. }, root: Some(function), .. } = self.plan.outermost() else {
            return true;
        };
        let takes_result = |caller: &Caller| {
            let before = self.program.site(&caller.address).map(|it| it.unit.source.before(it.span));
            !is_test(&caller.address.file)
                && (caller.is_call || before.is_none_or(|it| it.ends_with("Depends(")))
        };
        let callers = self.program.callers(unit, function);
        let is_route =
            |it: &Node| matches!(&it.op, Op::Call { callee, .. } if matches!(callee.op, Op::Member(..)));
        callers.are_all_found
            && !callers.sites.iter().any(takes_result)
            && function.decorators.iter().all(is_route)
    }

    /// The class to follow the reported value for, if the place looks like what a scanner takes for a sink of it.
    pub(super) fn followed_class(&self, run: &Run<'a>) -> Option<&'static str> {
        let (target, [class]) = (self.target, &self.plan.claimed[..]) else { return None };
        let is_lookalike = |id: Id| {
            let value = &run.graph[id];
            value.site.filter(|&site| target.is_at(site)).is_some_and(|site| match &value.kind {
                Kind::Derived(_, Change::Joined) => value.constant.is_none(),
                Kind::Test(..) => *class == "command" && site.text().contains(".exec("),
                _ => false,
            })
        };
        let is_given = |it: &Release<'a>| {
            let (value, is_there) = (&run.graph[it.value], |site| target.is_at(site));
            matches!(it.fate, Fate::Compared | Fate::Sent)
                && value.constant.is_none()
                && (is_there(it.site) && it.site.unit.function_at(it.site.span).is_none()
                    || value.site.is_some_and(is_there))
        };
        // What a CGI script prints is a page.
        let prints_page =
            *class == "xss" && target.site.unit.source.text.to_lowercase().contains("content-type:");
        (FOLLOWED.contains(class)
            && !prints_page
            && (run.nodes().any(is_lookalike) || run.released.iter().any(is_given)))
        .then_some(class)
    }

    /// A hit for each use of the reported value, and the files that have yet to be entered to see them all.
    pub(super) fn uses(&self, run: &Run<'a>, class: &'a str) -> (Vec<Hit<'a>>, Vec<Unread>) {
        let (graph, target) = (&run.graph, self.target);
        let holds_it = target.reach(run);
        // With no columns, the finding may be about any input that its function hands on.
        let holds_input = graph.descendants(|value| {
            !target.exact && may_be_input(value) && !matches!(value.kind, Kind::Pending(..))
        });
        let matters = |value: Id| holds_it(value) || holds_input(value);
        let made = |name: &str, site: Site<'a>, exposure, facts| Hit {
            sink: &USE,
            class,
            name: name.into(),
            site,
            exposures: vec![exposure],
            written: None,
            media: UNSET,
            loader: None,
            result: None,
            facts,
            conditions: Vec::new(),
            stack: Vec::new(),
            is_certain: false,
            moment: graph.next(),
            uses: Vec::new(),
        };
        let exposure = |value: Id, harmless: Option<&'static str>, onward: &str| match harmless {
            Some(why) => Exposure::new(value, Reading::Data(why)),
            None => {
                let is_text = matches!(graph[graph.core(value)].kind, Kind::Derived(_, Change::Joined))
                    && matches!(class, "xss" | "sql" | "path");
                Exposure {
                    doubt: Some((Reason::NoSink, onward.into())),
                    ..Exposure::new(value, Reading::Text((!is_text).then_some(Syntax::Any)))
                }
            }
        };

        let (mut uses, mut files) =
            (vec![made("it", target.site, Exposure::new(UNSET, Reading::Data("")), Vec::new())], Vec::new());
        for hit in &run.hits {
            let values = hit.exposures.iter().map(|exposure| exposure.value).filter(|&value| matters(value));
            match hit.class == class {
                // The finding may mean a sink that input reaches by another way.
                true if values.clone().count() > 0 || self.account(run, hit, None).walked.path.is_some() => {
                    uses.push(hit.clone())
                }
                true => {}
                false => uses.extend(values.map(|value| {
                    let onward = format!("`{}` takes it, and is no sink of that kind", hit.name);
                    made(
                        &hit.name,
                        hit.site,
                        exposure(value, self.harmless_hit(hit, class), &onward),
                        hit.facts.clone(),
                    )
                })),
            }
        }
        for release @ Release { value, fate, site, facts } in
            run.released.iter().filter(|it| matters(it.value))
        {
            let name = site
                .text()
                .split(['(', '\n'])
                .next()
                .filter(|name| name.len() < 40 && *fate != Fate::Returned)
                .unwrap_or("return")
                .trim();
            let onward = if *fate == Fate::Returned {
                "it is returned"
            } else {
                "no model says what is done with it there"
            };
            let used = made(
                name,
                *site,
                exposure(*value, self.harmless_fate(run, release, class), onward),
                facts.clone(),
            );
            if let Fate::Unread(file) = fate
                && !self.account(run, &used, None).walked.is_clean()
            {
                files.push(file.clone());
            }
            uses.push(used);
        }
        uses.extend(self.unrun_reader(run, &holds_it).into_iter().map(|(site, value)| {
            made(
                "a function",
                site,
                exposure(value, None, "a function that was not run may use it"),
                Vec::new(),
            )
        }));
        (uses, files)
    }

    /// A function that was not run, and a value in a variable whose name it has.
    pub(super) fn unrun_reader(&self, run: &Run<'a>, holds_it: &impl Fn(Id) -> bool) -> Vec<(Site<'a>, Id)> {
        let mut found = Vec::new();
        for id in run.nodes().filter(|&id| holds_it(id)) {
            let (Kind::Step(_, Hop::Assigned(name)), Some(Site { unit, span })) =
                (&run.graph[id].kind, run.graph[id].site)
            else {
                continue;
            };
            let Some(outer) = unit.around(span).next().map(|outline| outline.function.span) else { continue };
            let inner = unit.index.functions.iter().map(|outline| Site { unit, span: outline.function.span });
            let mut readers =
                inner.filter(|it| it.span != outer && outer.contains(it.span) && it.text().contains(&**name));
            found.extend(readers.find(|it| !run.invoked.contains(it)).map(|site| (site, id)));
        }
        found
    }
}
