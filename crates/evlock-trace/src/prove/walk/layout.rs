//! Where in a sink's text each value lands: the lexer's state there, and what is done to it on the way.

use std::hash::Hash;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    ir::Literal,
    machine::{
        Graph,
        value::{Change, Id, Kind},
    },
    strings::{Bound, Edit, Harm, INPUT, Image, Lexer, OPAQUE, Setting, Syntax, Tail},
};

const MOST_STATES: usize = 24;
const MOST_WORK: usize = 50_000;
const DEEPEST: usize = 2000;

/// Which input may be said to do harm at a landing.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Witnessed {
    /// The text may never get into this state.
    None,
    /// The state is only the likeliest, so input must be neither checked nor changed.
    Raw,
    Any,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Landing {
    lexer: usize,
    image: usize,
    pub tail: Tail,
    /// Whether the text is certainly in this state, or in another that is visited too.
    pub provable: bool,
    pub witnessed: Witnessed,
}

impl Landing {
    pub fn with_tail(self, tail: Tail) -> Self {
        Self { tail, ..self }
    }

    pub fn unsure(self) -> Self {
        Self { provable: false, ..self.witnessed_by(Witnessed::Raw) }
    }

    pub fn witnessed_by(self, witnessed: Witnessed) -> Self {
        Self { witnessed: self.witnessed.min(witnessed), ..self }
    }
}

struct Interned<T> {
    all: Vec<T>,
    numbers: FxHashMap<T, usize>,
}

impl<T> Default for Interned<T> {
    fn default() -> Self {
        Self { all: Vec::new(), numbers: FxHashMap::default() }
    }
}

impl<T: Clone + Eq + Hash> Interned<T> {
    fn number(&mut self, item: T) -> usize {
        *self.numbers.entry(item).or_insert_with_key(|item| {
            self.all.push(item.clone());
            self.all.len() - 1
        })
    }
}

/// One try at the ends of a value. A loop needs tries until nothing grows.
#[derive(Default)]
struct Round {
    /// False while the value is being read.
    done: FxHashMap<(Id, Landing), bool>,
    met_a_loop: bool,
    grew: bool,
}

pub(super) struct Layout<'g, 'a> {
    graph: &'g Graph<'a>,
    lexers: Interned<Lexer>,
    images: Interned<Image>,
    ends: FxHashMap<(Id, Landing), Vec<Landing>>,
    settled: FxHashSet<(Id, Landing)>,
    harmless: FxHashMap<(Bound, Landing), bool>,
    edited: FxHashMap<(usize, Option<*const Edit>), usize>,
    round: Round,
    work: usize,
}

impl<'g, 'a> Layout<'g, 'a> {
    pub fn new(graph: &'g Graph<'a>) -> Self {
        let (lexers, images, ends, settled, harmless, edited, round) = Default::default();
        Self { graph, lexers, images, ends, settled, harmless, edited, round, work: 0 }
    }

    pub fn start(&mut self, lexer: Lexer, tail: Tail) -> Landing {
        let (lexer, image) = (self.lexers.number(lexer), self.images.number(Image::default()));
        Landing { lexer, image, tail, provable: true, witnessed: Witnessed::Any }
    }

    pub fn lexer(&self, landing: Landing) -> &Lexer {
        &self.lexers.all[landing.lexer]
    }

    pub fn image(&self, landing: Landing) -> &Image {
        &self.images.all[landing.image]
    }

    pub fn with_lexer(&mut self, landing: Landing, lexer: Lexer) -> Landing {
        Landing { lexer: self.lexers.number(lexer), ..landing }
    }

    pub fn with_image(&mut self, landing: Landing, change: impl FnOnce(&Image) -> Image) -> Landing {
        let image = change(self.image(landing));
        Landing { image: self.images.number(image), ..landing }
    }

    /// The landing of what goes through `edit` first, or with none, is cut.
    pub fn after(&mut self, landing: Landing, edit: Option<&Edit>) -> Landing {
        let key = (landing.image, edit.map(std::ptr::from_ref));
        let image = self.edited.get(&key).copied().unwrap_or_else(|| {
            self.with_image(landing, |image| edit.map_or_else(|| image.after_cut(), |edit| image.after(edit)))
                .image
        });
        self.edited.insert(key, image);
        Landing { image, ..landing }
    }

    fn has_states(&self, landing: Landing) -> bool {
        !matches!(self.lexer(landing), Lexer::Any(_) | Lexer::Line(_))
    }

    pub fn is_provable(&self, landing: Landing) -> bool {
        landing.provable || !self.has_states(landing)
    }

    pub fn is_harmless(&mut self, bound: &Bound, landing: Landing) -> bool {
        let anywhere = Lexer::new(Syntax::Any, Setting::default());
        let (lexer, image) = (&self.lexers.all[landing.lexer], &self.images.all[landing.image]);
        let is_provable = self.is_provable(landing);
        *self.harmless.entry((bound.clone(), landing)).or_insert_with(|| {
            lexer.is_harmless(bound, image, landing.tail)
                && (is_provable || anywhere.is_harmless(bound, image, landing.tail))
        })
    }

    /// What follows a part, given the parts after it and what follows those.
    pub fn tail_before(&self, part: Id, landing: Landing) -> Tail {
        let (graph, tail) = (self.graph, landing.tail);
        let of_constant = |text: &str| match self.lexer(landing).reads_the_start() {
            true if self.image(landing).reshaped => Tail::Open,
            true => tail.before(text),
            false if text.is_empty() || tail == Tail::Open => tail,
            false => Tail::Text,
        };
        let mut tails = graph.alternatives(part).into_iter().map(|each| {
            match (&graph[each].constant, &graph[each].kind) {
                (Some(Literal::Text(text)), _) => of_constant(text),
                (Some(_), _) | (_, Kind::Derived(_, Change::Scalar)) => of_constant("1"),
                _ => Tail::Open,
            }
        });
        tails.next().filter(|&first| tails.all(|other| other == first)).unwrap_or(Tail::Open)
    }

    /// Where the text that follows `id` lands, if all input in `id` stays in its context.
    pub fn ends(&mut self, id: Id, landing: Landing) -> Vec<Landing> {
        self.settle(landing, |layout, start| layout.advance(id, start, 0))
    }

    /// Where any of `parts` may land, when they come in any order and number.
    pub fn starts_among(&mut self, parts: &[Id], landing: Landing) -> Vec<Landing> {
        self.settle(landing, |layout, start| layout.repeat(parts, start, 0))
    }

    fn settle(
        &mut self,
        landing: Landing,
        read: impl Fn(&mut Self, Landing) -> Vec<Landing>,
    ) -> Vec<Landing> {
        if !self.has_states(landing) {
            return vec![landing];
        }
        loop {
            let ends = read(self, Landing { tail: Tail::End, ..landing });
            let round = std::mem::take(&mut self.round);
            if !(round.met_a_loop && round.grew) {
                self.settled.extend(round.done.into_keys());
                let ends = if ends.is_empty() { vec![landing] } else { ends };
                return ends.into_iter().map(|end| Landing { tail: landing.tail, ..end }).collect();
            }
        }
    }

    fn advance(&mut self, id: Id, start: Landing, depth: usize) -> Vec<Landing> {
        let key = (id, start);
        let is_known = self.settled.contains(&key) || self.round.done.contains_key(&key);
        self.round.met_a_loop |= self.round.done.get(&key) == Some(&false);
        if is_known {
            return self.ends.get(&key).cloned().unwrap_or_default();
        }
        self.work += 1;
        if self.work > MOST_WORK || depth > DEEPEST {
            return vec![start.unsure()];
        }
        self.round.done.insert(key, false);
        let found = self.read(id, start, depth + 1);
        self.round.done.insert(key, true);
        let known = self.ends.entry(key).or_default();
        let before = known.len();
        extend(known, found.into_iter().map(|end| Landing { image: start.image, ..end }), start);
        self.round.grew |= known.len() > before;
        known.clone()
    }

    fn read(&mut self, id: Id, start: Landing, depth: usize) -> Vec<Landing> {
        let value = &self.graph[id];
        let (inputs, inner) = match (&value.constant, &value.kind) {
            (Some(Literal::Text(text)), _) => return vec![self.past_constant(text, start)],
            (Some(Literal::Null), _) | (_, Kind::Unset) => return vec![start],
            (Some(_), _) | (_, Kind::Test(..) | Kind::Derived(_, Change::Scalar)) => {
                return vec![self.fed(start, "1")];
            }
            (_, Kind::Source(_)) => return self.past_input(start),
            (_, Kind::Derived(inputs, change)) => match change {
                Change::Sanitised(rule, _) if rule.escapes.is_none() => {
                    return if rule.classes.fit("all") {
                        vec![self.fed(start, "1")]
                    } else {
                        self.past_input(start)
                    };
                }
                Change::Joined | Change::Arguments => {
                    return inputs
                        .iter()
                        .fold(vec![start], |starts, &part| self.advance_all(&[part], &starts, depth));
                }
                Change::Gathered | Change::Fields | Change::Repeated | Change::Unplaced => {
                    return self.repeat(inputs, start, depth);
                }
                Change::Converted | Change::Restarting | Change::Doubted(_) | Change::Sanitised(..) => {
                    (&inputs[..], start)
                }
                Change::Edited(edit, _) => (&inputs[..], self.after(start, Some(edit))),
                Change::Parsed | Change::Decoded => {
                    (&inputs[..], self.with_image(start, |_| Image::after_decoding()))
                }
                _ => (&inputs[..], self.after(start, None)),
            },
            (_, Kind::Part(whole)) => (std::slice::from_ref(whole), self.after(start, None)),
            (_, kind) if kind.wrapped().is_some() || matches!(kind, Kind::Choice(_) | Kind::Looping(_)) => {
                (kind.inputs(), start)
            }
            _ => (&[][..], start),
        };
        if inputs.is_empty() {
            vec![self.fed(start, &OPAQUE.to_string())]
        } else {
            self.advance_all(inputs, &[inner], depth)
        }
    }

    fn advance_all(&mut self, values: &[Id], starts: &[Landing], depth: usize) -> Vec<Landing> {
        let mut ends = Vec::new();
        for (&value, &start) in values.iter().flat_map(|value| starts.iter().map(move |start| (value, start)))
        {
            let found = self.advance(value, start, depth);
            extend(&mut ends, found, start);
        }
        ends
    }

    fn repeat(&mut self, parts: &[Id], start: Landing, depth: usize) -> Vec<Landing> {
        let (mut all, mut next) = (vec![start], 0);
        while let Some(&from) = all.get(next) {
            let found = self.advance_all(parts, &[from], depth);
            extend(&mut all, found, start);
            next += 1;
        }
        // Which of these states the text is in depends on an order that is not known.
        let is_mixed = all.iter().any(|&each| self.lexer(each).place() != self.lexer(start).place());
        let witnessed = if is_mixed { Witnessed::Raw } else { Witnessed::Any };
        all.into_iter().map(|each| each.witnessed_by(witnessed)).collect()
    }

    fn fed(&mut self, start: Landing, text: &str) -> Landing {
        let lexer = self.lexer(start).clone().fed(text);
        self.with_lexer(start, lexer)
    }

    /// Input may be empty, which matters at the start of a path or a URL.
    fn past_input(&mut self, start: Landing) -> Vec<Landing> {
        let empty = self.lexer(start).reads_the_start().then(|| start.witnessed_by(Witnessed::None));
        [self.fed(start, &INPUT.to_string())].into_iter().chain(empty).collect()
    }

    fn past_constant(&mut self, constant: &str, start: Landing) -> Landing {
        let (lexer, image) = (self.lexer(start), self.image(start));
        let (text, is_certain) = image.of_constant(constant);
        // Any part of a constant that is cut may be missing.
        let matters = || {
            lexer.reads_the_start()
                || text.chars().any(|c| lexer.harm(&c.to_string(), Tail::Open) != Harm::No)
        };
        let is_sure = text.is_empty() || is_certain && !(image.cut && matters());
        let end = self.fed(start, &text);
        if is_sure { end } else { end.unsure() }
    }
}

/// Adds the landings that are new. Too many are as good as one that is not known.
fn extend(known: &mut Vec<Landing>, found: impl IntoIterator<Item = Landing>, start: Landing) {
    for landing in found {
        if !known.contains(&landing) {
            let landing = if known.len() < MOST_STATES { landing } else { start.unsure() };
            known.extend((!known.contains(&landing) && known.len() <= MOST_STATES).then_some(landing));
        }
    }
}

pub(super) fn few(mut landings: Vec<Landing>) -> Vec<Landing> {
    if landings.len() > MOST_STATES {
        landings = vec![landings[0].unsure()];
    }
    landings
}
