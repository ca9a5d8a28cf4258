//! A case that stays open between calls, until one of its files changes.

use std::{
    collections::BTreeMap,
    ops::ControlFlow,
    sync::{Arc, OnceLock},
};

use evlock_artifacts::Kind;
use evlock_core::{Error, Lookup, Materials, Place, Result, Search};
use evlock_store::{Gatherer, Stamp};
use memchr::memmem::Finder;

use super::ToolContext;
use crate::{
    case::{Case, CaseOptions, Query, Record, open},
    originals::Originals,
};

/// What one open case is taken to cost: its small files, and the text of its records.
pub(super) const CASE_SIZE: usize = 256 << 20;
const MOST_TEXT: usize = 192 << 20;

pub(super) struct OpenCase {
    pub case: Case,
    sources: BTreeMap<String, Lookup>,
    /// Made at the first search for words, if it fits.
    words: OnceLock<Result<Option<RecordTexts>>>,
}

/// The values of every record in lower case, which are far quicker to search than the index's rows.
#[derive(Default)]
struct RecordTexts {
    text: String,
    /// In the index's order.
    records: Vec<Indexed>,
}

struct Indexed {
    /// Where its text ends.
    end: usize,
    kind: Option<Kind>,
    id: Box<str>,
    source: Arc<str>,
}

/// The case's files, beside what one call has brought.
pub(super) struct CallMaterials<'a> {
    open: &'a OpenCase,
    call: &'a Gatherer<'a>,
}

impl ToolContext {
    /// `originals` are the call's own, and already hold the mapping and the rules.
    pub(super) fn in_case<T>(
        &self,
        folder: Option<&str>,
        work: impl FnOnce(&OpenCase, &CallMaterials<'_>, &mut Originals<'_>) -> Result<T>,
    ) -> Result<T> {
        let options = CaseOptions { folder: self.path(folder)?, ..self.case.clone() };
        let root = options.root()?;
        let call = Gatherer::unsealed(Some(&root), None, self.meter());
        let mut originals = Originals::new(&call);
        let prepared = open::prepare(&options, &root, &mut originals)?;
        let stamp = Stamp::of_files(&root, &prepared.0.sources);
        let key = (options.folder.clone(), originals.records.iter().map(|file| file.sha256).collect());
        let open = self.cases.recall(key, stamp, || {
            // Its files outlast this call, and so must not be held to the call's time.
            let lasting = Gatherer::unsealed(Some(&root), None, options.run.start_meter());
            let opened = open::index(&options, prepared, &lasting)?;
            let found = |name: &str| Ok((name.into(), lasting.file(Place::Root, name)?));
            let sources = opened.case.retained().map(found).collect::<Result<_>>()?;
            Ok::<_, Error>((OpenCase { case: Case(opened), sources, words: OnceLock::new() }, CASE_SIZE))
        })?;
        work(&open, &CallMaterials { open: &open, call: &call }, &mut originals)
    }
}

impl OpenCase {
    /// As [`Case::each`], but that the first `skipped` records are passed over.
    pub fn each(
        &self,
        query: &Query,
        mut skipped: usize,
        mut visit: impl FnMut(Record) -> ControlFlow<()>,
    ) -> Result<()> {
        let index = &self.case.0.index;
        let kinds: Vec<_> =
            Kind::ALL.iter().filter(|kind| query.kinds.iter().any(|name| name == kind.as_str())).collect();
        let is_for_words = kinds.len() == query.kinds.len()
            && query.is_of_words()
            && match &query.words[..] {
                [word] if kinds.is_empty() => index.cited(word)?.is_empty(),
                words => !words.is_empty(),
            };
        let texts = is_for_words.then(|| self.words.get_or_init(|| RecordTexts::of(&self.case)).as_ref());
        let Some(Some(texts)) = texts.transpose().map_err(Clone::clone)? else {
            return self.case.each(query, |record| match skipped.checked_sub(1) {
                Some(left) => {
                    skipped = left;
                    ControlFlow::Continue(())
                }
                None => visit(record),
            });
        };
        // As in the index, the records come one kind after another if any is asked for.
        let passes = kinds.iter().map(|&&kind| Some(kind)).chain(kinds.is_empty().then_some(None));
        for (id, source) in passes.flat_map(|kind| texts.having(&query.words, kind)).skip(skipped) {
            // Two copies of a file give their records the same ids.
            let entry = index.cited(id)?.into_iter().find(|entry| entry.source == source);
            if entry.is_some_and(|entry| visit(Record::of(&entry, index)).is_break()) {
                break;
            }
        }
        Ok(())
    }
}

impl RecordTexts {
    fn of(case: &Case) -> Result<Option<Self>> {
        let mut texts = Self::default();
        let fits = |texts: &Self| texts.text.len() + 80 * texts.records.len() <= MOST_TEXT;
        case.each(&Query::default(), |record| {
            // No word has a line end in it, so none is found across two values.
            record
                .fields
                .values()
                .chain(record.source_fields.values())
                .flatten()
                .for_each(|value| texts.text.extend([&value.to_lowercase(), "\n"]));
            let last = texts.records.last().map(|last| &last.source).filter(|last| ***last == *record.source);
            let source = last.cloned().unwrap_or_else(|| record.source.into());
            let (end, kind) = (texts.text.len(), Kind::named(&record.kind));
            texts.records.push(Indexed { end, kind, id: record.id.into(), source });
            if fits(&texts) { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        Ok(Some(texts).filter(fits))
    }

    /// The id and the source of each record that has all the words, and is of the kind if one is wanted.
    fn having(&self, words: &[String], wanted: Option<Kind>) -> impl Iterator<Item = (&str, &str)> {
        let mut words: Vec<_> =
            words.iter().map(|word| Finder::new(&word.to_lowercase()).into_owned()).collect();
        words.sort_by_key(|word| std::cmp::Reverse(word.needle().len()));
        let (text, mut from) = (self.text.as_bytes(), 0);
        std::iter::from_fn(move || {
            loop {
                let at = from + words.first()?.find(&text[from..])?;
                let number = self.records.partition_point(|record| record.end <= at);
                let start = number.checked_sub(1).map_or(0, |before| self.records[before].end);
                let Indexed { end, kind, id, source } = self.records.get(number)?;
                from = *end;
                if (wanted.is_none() || wanted == *kind)
                    && words.iter().all(|word| word.find(&text[start..*end]).is_some())
                {
                    return Some((&**id, &**source));
                }
            }
        })
    }
}

impl Materials for CallMaterials<'_> {
    fn has_repository(&self) -> bool {
        false
    }

    fn file(&self, place: Place, path: &str) -> Result<Lookup> {
        match self.open.sources.get(path).filter(|_| place == Place::Root) {
            Some(source) => Ok(source.clone()),
            None => self.call.file(place, path),
        }
    }

    fn search(&self, search: &Search) -> Result<Arc<[String]>> {
        match search {
            Search::Index { query } => Ok(self.open.case.0.index.answer(query)?.into()),
            _ => self.call.search(search),
        }
    }

    fn keep_going(&self) -> Result<()> {
        self.call.keep_going()
    }
}
