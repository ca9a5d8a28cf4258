//! What refutes a finding. Nothing outside this file can make a [`Proof`], and this file makes one
//! only of accounts in which nothing is left open.

use evlock_core::Role;

use super::{
    Tracer,
    account::Account,
    outcome::{Mark, Stop, hops},
    shared::may_change,
    walk::{Safety, Weight},
};
use crate::{
    ir::{Name, Span},
    language::is_word_break,
    machine::{Run, value::Kind},
    project::{Address, Site},
    reason::Reason,
};

/// A proof shows this many of the places that values come from, the most telling first.
const MOST_ORIGINS: usize = 12;

pub(crate) struct Proof<'a> {
    why: String,
    marks: Vec<Mark<'a>>,
    assumptions: Vec<&'static str>,
}

impl<'a> Proof<'a> {
    /// The sentence, each step from a constant or a defence to the sinks, and what is taken for granted.
    pub fn into_parts(self) -> (String, Vec<Mark<'a>>, Vec<&'static str>) {
        (self.why, self.marks, self.assumptions)
    }

    /// What is left of it when something else stands in the way.
    pub fn withheld(self, reason: Reason, because: &str) -> Stop<'a> {
        Stop { reason, why: format!("{}, but {because}", self.why), hops: self.marks, from_input: false }
    }

    /// The proof for all the callers of a function, or all the places of a finding, from that for each.
    pub fn and(mut self, other: Self) -> Self {
        let room = (4 * MOST_ORIGINS).saturating_sub(self.marks.len());
        let is_new = |mark: &Mark<'a>| self.marks.iter().all(|known| known.site != mark.site);
        let more = Vec::from_iter(other.marks.into_iter().filter(is_new).take(room));
        let sinks = self.marks.iter().position(|mark| mark.role == Role::Sink).unwrap_or(self.marks.len());
        self.marks.splice(sinks..sinks, more);
        other.assumptions.into_iter().fold(self, Self::assuming)
    }

    fn led_by(mut self, mut marks: Vec<Mark<'a>>) -> Self {
        marks.retain(|mark| self.marks.iter().all(|own| own.site != mark.site));
        self.marks.splice(0..0, marks);
        self
    }

    pub fn assuming(mut self, assumption: &'static str) -> Self {
        self.assumptions.extend((!self.assumptions.contains(&assumption)).then_some(assumption));
        self
    }

    pub(super) fn reworded(self, why: impl FnOnce(String) -> String) -> Self {
        Self { why: why(self.why), ..self }
    }
}

/// That one place writes only harmless values, but for those that it has from leads. It outlives its finding.
pub(super) struct Written {
    marks: Vec<(Address, Role, String)>,
    assumptions: Vec<&'static str>,
}

impl<'a> Tracer<'a, '_> {
    pub(super) fn prove_written(
        &self,
        run: &Run<'a>,
        accounts: &[Account<'_, 'a>],
        note: &str,
    ) -> Result<Written, Stop<'a>> {
        let is_open = accounts.iter().any(|account| account.walked.has_stray_parameter);
        let leads =
            (!is_open).then(|| Proof { why: String::new(), marks: Vec::new(), assumptions: Vec::new() });
        let Proof { marks, assumptions, .. } = self.prove(run, accounts, leads)?;
        let mark = |Mark { site, role, note: own }| {
            if role == Role::Sink { (site.into(), Role::Step, note.into()) } else { (site.into(), role, own) }
        };
        Ok(Written { marks: marks.into_iter().map(mark).collect(), assumptions })
    }

    /// The proof for some leads, from that for every place that writes to any of them.
    pub(super) fn prove_closed<'w>(&self, all: impl Iterator<Item = &'w Written>) -> Proof<'a> {
        let empty = Proof { why: String::new(), marks: Vec::new(), assumptions: Vec::new() };
        all.fold(empty, |proof, written| {
            let room = if proof.marks.len() < 3 * MOST_ORIGINS { MOST_ORIGINS } else { 0 };
            let mark = |(address, role, note): &(Address, Role, String)| {
                Some(Mark { site: self.program.site(address)?, role: *role, note: note.clone() })
            };
            let marks = written.marks.iter().take(room).filter_map(mark).collect();
            proof.and(Proof { why: String::new(), marks, assumptions: written.assumptions.clone() })
        })
    }

    /// `callers` is the proof for the parameters and the leads that the accounts end in, if they end in any.
    pub(super) fn prove(
        &self,
        run: &Run<'a>,
        accounts: &[Account<'_, 'a>],
        callers: Option<Proof<'a>>,
    ) -> Result<Proof<'a>, Stop<'a>> {
        for Account { hit, class, walked, .. } in accounts {
            let is_closed = walked.path.is_none()
                && walked.needs.is_empty()
                && (callers.is_some()
                    || walked.parameter.is_none() && self.leads_of(walked).next().is_none());
            match &walked.doubt {
                Some(doubt) => return Err(Stop::doubting(run, hit, class, doubt)),
                None if !is_closed => {
                    return Err(Stop::new(Reason::Imprecise, "a value was not followed to its end"));
                }
                None => {}
            }
        }
        let proof = described(run, accounts)
            .ok_or_else(|| Stop::new(Reason::NoSink, "no dangerous call was found"))?;
        let proof = match callers {
            // What was shown of leads has no sentence of its own.
            Some(Proof { why, marks, assumptions }) if why.is_empty() => {
                let why =
                    proof.why.replacen("only constants reach", "only constants and safe values reach", 1);
                assumptions.into_iter().fold(Proof { why, ..proof }.led_by(marks), Proof::assuming)
            }
            Some(callers) => callers.and(proof),
            None => proof,
        };
        match self.objection(run, accounts) {
            Some((reason, because)) => Err(proof.withheld(reason, &because)),
            None => Ok(proof),
        }
    }

    /// Scanners that match a template's text also match its comments.
    pub(super) fn prove_commented_out(&self) -> Option<Proof<'a>> {
        let site = self.target.site;
        let is_claim = self.target.exact && !self.target.classes.is_empty();
        let &comment = site.unit.index.comments.iter().find(|it| is_claim && it.contains(site.span))?;
        let marks = vec![
            Mark::safe(Site { span: comment.beginning(), ..site }, "a comment begins here"),
            Mark::sink(site, "never run or sent".into()),
        ];
        Some(Proof {
            why: "the place is in a comment of the template".into(),
            marks,
            assumptions: Vec::new(),
        })
    }

    /// The proof that the reported code never runs.
    pub(super) fn prove_dead(&self, run: &Run<'a>, place: Site<'a>) -> Option<Proof<'a>> {
        let decides =
            |(condition, code): &&(Site<'a>, Span)| condition.is_in(place.unit) && code.contains(place.span);
        let &(condition, _) =
            run.pruned.iter().find(decides).filter(|_| !run.reached && self.objection(run, &[]).is_none())?;
        let marks = vec![
            Mark::safe(condition, "this is constant, so the code never runs"),
            Mark::sink(place, "never reached".into()),
        ];
        Some(Proof { why: "the code is dead".into(), marks, assumptions: Vec::new() })
    }

    /// What the accounts rest on, and the run could not see: other code, and the libraries being themselves.
    fn objection(&self, run: &Run<'a>, accounts: &[Account<'_, 'a>]) -> Option<(Reason, String)> {
        let are_certain = !accounts.is_empty()
            && !run.out_of_steps
            && accounts.iter().all(|account| account.hit.is_certain);
        if let Some(why) = run.imprecise.filter(|_| !are_certain) {
            return Some((Reason::Imprecise, why.into()));
        }
        let shared =
            accounts.iter().flat_map(|account| &account.walked.shared).chain(run.conventions.values());
        if let Some(kept) = shared.into_iter().find(|kept| may_change(self.program, kept)) {
            return Some((Reason::SharedState, format!("`{}` may be changed by other code", kept.name)));
        }
        accounts.iter().find_map(|account| {
            self.objection_to(run, account).or_else(|| self.runs_more_than_it_says(run, account))
        })
    }

    fn objection_to(
        &self,
        run: &Run<'a>,
        Account { hit, walked, .. }: &Account<'_, 'a>,
    ) -> Option<(Reason, String)> {
        let language = hit.site.unit.language;
        let mut texts = hit.dangerous().flat_map(|value| run.graph.texts(value)).flatten();
        let special = texts.find(|text| hit.sink.special.iter().any(|special| special == &**text));
        if let Some(why) = hit
            .sink
            .unproven
            .clone()
            .or(special.map(|text| format!("`{text}` stands for something that a client sends")))
        {
            return Some((Reason::UncertainSink, why));
        }
        let is_returned =
            |result| run.returned.is_some_and(|returned| run.graph.alternatives(returned).contains(&result));
        if hit.sink.keeps_list && hit.result.is_some_and(is_returned) {
            return Some((
                Reason::UnknownCallers,
                "the command is returned, and a caller may add to it".into(),
            ));
        }
        let keys =
            walked.settings.iter().map(|key| key.as_deref()).chain(walked.reads_environment.then_some(None));
        for key in keys {
            let name = key.map_or(r"\w+".into(), regex::escape);
            let mut writes = self.rules.libraries().flat_map(|library| &library.environment_writes);
            if let Some(file) = writes.find_map(|(word, pattern)| {
                self.program.first_match(language, &[word], &pattern.replace("KEY", &name))
            }) {
                let what = key.map_or("a variable".into(), |key| format!("`{key}`"));
                return Some((
                    Reason::SharedState,
                    format!("it reads {what} of the environment or the settings, which {file} may set"),
                ));
            }
        }
        let mut extensions = hit
            .sink
            .loader
            .iter()
            .filter(|_| hit.loader.is_some())
            .flat_map(|loaders| loaders.extended_by.iter());
        if let Some(file) = extensions
            .find_map(|method| self.program.first_match(language, &[method], &regex::escape(method)))
        {
            return Some((Reason::Redefined, format!("{file} gives a loader more to build")));
        }
        let is_used = |name: &Name| {
            let mut nodes = walked
                .safe
                .iter()
                .flat_map(|safety| safety.trail.iter().chain([&safety.node]))
                .map(|&node| &run.graph[node]);
            nodes.any(|node| {
                matches!(node.kind, Kind::Test(..))
                    || node.path.as_ref().is_some_and(|path| path.segment == *name)
            })
        };
        run.defences.iter().filter(|(_, name)| is_used(name)).find_map(|(module, name)| {
            let word = module.rsplit(is_word_break).next()?;
            let (owner, member) = (regex::escape(word), regex::escape(name));
            let pattern = format!(r#"{owner}["')]*(\.{member}|\[["']{member}["']\]) *=[^=]|(setattr|defineProperty|object)\( *[a-z_.]*{owner} *, *["']{member}["']"#);
            let file = self.program.first_match(language, &[word, name], &pattern)?;
            Some((Reason::Redefined, format!("{file} replaces `{module}.{name}`")))
        })
    }
}

fn described<'a>(run: &Run<'a>, accounts: &[Account<'_, 'a>]) -> Option<Proof<'a>> {
    let site_of =
        |safety: &Safety| run.graph[safety.node].site.filter(|site| site.span.start < site.span.end);
    let mut reasons = Vec::from_iter(
        accounts.iter().flat_map(|account| account.walked.safe.iter().map(move |safety| (account, safety))),
    );
    reasons.sort_by_key(|(_, safety)| std::cmp::Reverse(safety.weight));
    let (Account { hit, class, .. }, best) = (accounts.first()?, reasons.first().map(|reason| reason.1));
    let why =
        match best.filter(|best| best.weight >= Weight::HoldsNoText).map(|best| (site_of(best), &best.why)) {
            Some((Some(site), why)) => {
                format!("all that reaches `{}` is constant or safe: at {}, {why}", hit.name, site.place())
            }
            Some((None, why)) => format!("nothing that reaches `{}` can do harm: {why}", hit.name),
            None => match accounts.iter().flat_map(|account| &account.data).next().filter(|_| best.is_none())
            {
                Some(data) => format!("nothing that reaches `{}` can do harm: {}", hit.name, data.note),
                None => format!("only constants reach `{}` as {}", hit.name, class.sink),
            },
        };
    let mut marks: Vec<Mark<'a>> = Vec::new();
    let mut add = |mark: Mark<'a>| {
        let is_new = marks
            .iter()
            .all(|known| known.site != mark.site || known.role == Role::Step && mark.role == Role::Safe);
        marks.extend(is_new.then_some(mark));
        is_new
    };
    let mut origins = 0;
    for (account, safety, site) in
        reasons.iter().filter_map(|&(account, safety)| Some((account, safety, site_of(safety)?)))
    {
        let is_in_sight =
            matches!(safety.weight, Weight::Constant(_)) && account.hit.site.contains(site) && origins > 0;
        if origins == MOST_ORIGINS || is_in_sight {
            continue;
        }
        // A constant is often chosen by a condition that is constant too.
        if let Some(condition) =
            deciding_condition(run, site).filter(|_| matches!(safety.weight, Weight::Constant(1..)))
        {
            add(Mark::safe(condition, "this is constant, so one branch never runs"));
        }
        origins += usize::from(add(Mark::safe(site, &safety.why)));
        let steps = hops(run, account.hit, &safety.trail).into_iter();
        steps
            .filter(|step| !step.site.contains(site) || step.site.text().contains('\n'))
            .for_each(|step| _ = add(Mark { role: Role::Step, ..step }));
    }
    accounts.iter().flat_map(|account| &account.data).for_each(|mark| _ = add(mark.clone()));
    for account in accounts {
        let sink = Mark::of_hit(account.hit, &account.class);
        marks.extend(
            marks.iter().all(|known| known.role != Role::Sink || known.site != sink.site).then_some(sink),
        );
    }
    let assumption = |account: &Account<'_, 'a>| match account.class.name.as_str() {
        "command" => Some(
            "that a program which takes a word as data is safe with it, or that a shell other than POSIX's is",
        ),
        "path" => Some("that no symbolic link leads out of the folder"),
        "xss" => Some("that code which was not traced leaves the page's type and context as they are"),
        _ => None,
    };
    let mut assumptions =
        Vec::from_iter(accounts.iter().filter(|account| account.walked.has_defence()).filter_map(assumption));
    assumptions.extend(accounts.iter().flat_map(|account| &account.walked.granted).chain(&run.granted));
    Some(assumptions.into_iter().fold(Proof { why, marks, assumptions: Vec::new() }, Proof::assuming))
}

fn deciding_condition<'a>(run: &Run<'a>, constant: Site<'a>) -> Option<Site<'a>> {
    let function = constant.unit.around(constant.span).next()?.function.span;
    let decides = |(condition, code): &&(Site<'a>, Span)| {
        code.start < code.end
            && condition.is_in(constant.unit)
            && condition.span.start < constant.span.start
            && function.contains(condition.span)
    };
    run.pruned.iter().rfind(decides).map(|&(condition, _)| condition)
}
