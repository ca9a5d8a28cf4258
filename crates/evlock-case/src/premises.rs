//! Which of the sender's files and declarations decided a claim: it is judged again without them.
//!
//! The searches of those trials go to an index of the retained sources, and are not recorded. So they
//! ask nothing of a bundle but its files.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, Mutex},
};

use evlock_core::{
    Error, Evidence, Lookup, Materials, Place, Premise, PremiseKind, Result, Search, Status, locked,
};

use crate::{CaseSettings, Casefile, Rules, compare::Hosts};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Given {
    /// By its place in the settings, and so is a host.
    Rules(usize),
    Mapping,
    Host(usize),
    Timezone,
    Year,
}

/// The premises that a trial does without.
type Dropped = BTreeSet<Given>;

pub(crate) struct Premises {
    named: BTreeMap<Given, Premise>,
    settings: CaseSettings,
    case: Arc<Casefile>,
    /// By what is dropped of the mapping, the zone and the year.
    readings: Mutex<BTreeMap<String, Casefile>>,
    /// By their files.
    rules: Mutex<BTreeMap<Vec<String>, Arc<Rules>>>,
}

impl Premises {
    pub fn new(settings: &CaseSettings, case: Arc<Casefile>, materials: &dyn Materials) -> Result<Self> {
        let file = |kind, path: &str| Ok::<_, Error>(Premise::new(kind, materials.kept(path)?.source()));
        let mut named = BTreeMap::new();
        for (at, path) in settings.rules.iter().enumerate() {
            named.insert(Given::Rules(at), file(PremiseKind::Rules, path)?);
        }
        if let Some(path) = &settings.mapping {
            named.insert(Given::Mapping, file(PremiseKind::Mapping, path)?);
        }
        for (at, (host, place)) in settings.hosts.iter().enumerate() {
            let declared = if place.is_empty() { host.clone() } else { format!("{host}={place}") };
            named.insert(Given::Host(at), Premise::new(PremiseKind::SourceHost, declared));
        }
        if let Some(zone) = &settings.timezone {
            named.insert(Given::Timezone, Premise::new(PremiseKind::Timezone, zone));
        }
        named
            .extend(settings.years_said().map(|years| (Given::Year, Premise::new(PremiseKind::Year, years))));
        Ok(Self {
            named,
            settings: settings.clone(),
            case,
            readings: Mutex::default(),
            rules: Mutex::default(),
        })
    }

    /// Those without which `judge` does not come to `status`.
    pub fn deciding(
        &self,
        status: Status,
        materials: &dyn Materials,
        judge: impl Fn(Arc<Casefile>, &dyn Materials) -> Result<Status>,
    ) -> Result<Vec<Premise>> {
        let mut tried = BTreeMap::from([(Dropped::new(), true)]);
        let mut holds_without = |dropped: &Dropped| {
            if !tried.contains_key(dropped) {
                let case = Arc::new(self.case_without(dropped, materials)?);
                let again = judge(case.clone(), &Unrecorded { case: &case, materials })?;
                tried.insert(dropped.clone(), again == status);
            }
            Ok(tried[dropped])
        };
        let mut order = Vec::from_iter(self.named.keys().copied());
        let mut deciding = BTreeSet::new();
        // From both ends, since of two that would each do, the one that is tried first is dropped.
        for _ in 0..2 {
            let mut dropped = Dropped::new();
            drop_idle(&order, &mut dropped, &mut holds_without)?;
            deciding.extend(order.iter().copied().filter(|given| !dropped.contains(given)));
            order.reverse();
        }
        let mut premises = Vec::from_iter(deciding.iter().map(|given| self.named[given].clone()));
        premises.dedup();
        Ok(premises)
    }

    fn case_without(&self, dropped: &Dropped, materials: &dyn Materials) -> Result<Casefile> {
        fn kept<T: Clone>(all: &[T], given: fn(usize) -> Given, dropped: &Dropped) -> Vec<T> {
            let is_kept = |(at, _): &(usize, &T)| !dropped.contains(&given(*at));
            all.iter().enumerate().filter(is_kept).map(|(_, item)| item.clone()).collect()
        }
        let paths = kept(&self.settings.rules, Given::Rules, dropped);
        let files = paths.iter().map(|path| materials.kept(path)).collect::<Result<Vec<_>>>()?;
        let rules = locked(&self.rules).entry(paths).or_insert_with(|| rules_of(&files).into()).clone();
        let mut case = self.read_without(dropped, materials)?;
        (case.rules, case.hosts) = (rules, Hosts(kept(&self.settings.hosts, Given::Host, dropped)));
        Ok(case)
    }

    /// These change the records themselves, which then need an index of their own.
    fn read_without(&self, dropped: &Dropped, materials: &dyn Materials) -> Result<Casefile> {
        let labels = [(Given::Mapping, "no-mapping"), (Given::Timezone, "no-zone"), (Given::Year, "no-year")];
        let label = Vec::from_iter(
            labels.iter().filter(|(given, _)| dropped.contains(given)).map(|(_, label)| *label),
        )
        .join("-");
        if label.is_empty() {
            return Ok((*self.case).clone());
        }
        let mut readings = locked(&self.readings);
        if let Some(case) = readings.get(&label) {
            return Ok(case.clone());
        }
        let mut settings = self.settings.clone();
        settings.mapping.take_if(|_| dropped.contains(&Given::Mapping));
        settings.timezone.take_if(|_| dropped.contains(&Given::Timezone));
        settings.year.take_if(|_| dropped.contains(&Given::Year));
        settings.years.retain(|_, _| !dropped.contains(&Given::Year));
        let mut case = Casefile::open(&settings, materials)?;
        case.cache = self.case.cache.as_ref().map(|cache| cache.beside(&label));
        // Which files were skipped followed from the settings as given.
        case.reading_settings += &evlock_core::data::line(&settings.skipped);
        Ok(readings.entry(label).or_insert(case).clone())
    }
}

fn rules_of(files: &[Arc<Evidence>]) -> Rules {
    let mut rules = Rules::default();
    for file in files {
        // A file that extends a type of a dropped one is refused from there on, and so falls with it.
        let _ = file.parsed(|bytes| rules.extend(bytes));
    }
    rules
}

/// Drops all of `group` that the status holds without. It goes by halves, since a case may declare many
/// hosts and a claim rests on few.
fn drop_idle(
    group: &[Given],
    dropped: &mut Dropped,
    holds_without: &mut dyn FnMut(&Dropped) -> Result<bool>,
) -> Result<()> {
    let wider = Dropped::from_iter(dropped.iter().chain(group).copied());
    if holds_without(&wider)? {
        *dropped = wider;
    } else if group.len() > 1 {
        let (first, second) = group.split_at(group.len() / 2);
        drop_idle(first, dropped, holds_without)?;
        drop_idle(second, dropped, holds_without)?;
    }
    Ok(())
}

/// Answers searches from the case's own index.
struct Unrecorded<'a> {
    case: &'a Casefile,
    materials: &'a dyn Materials,
}

impl Materials for Unrecorded<'_> {
    fn has_repository(&self) -> bool {
        self.materials.has_repository()
    }

    fn file(&self, place: Place, path: &str) -> Result<Lookup> {
        self.materials.file(place, path)
    }

    fn search(&self, search: &Search) -> Result<Arc<[String]>> {
        match search {
            Search::Index { query } => Ok(self.case.index(self.materials, &|_, _| {})?.answer(query)?.into()),
            other => self.materials.search(other),
        }
    }

    fn keep_going(&self) -> Result<()> {
        self.materials.keep_going()
    }
}
