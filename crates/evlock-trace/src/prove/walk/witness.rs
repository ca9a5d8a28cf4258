//! Shows that input does harm, by running harmless probes through every step of its way.

use super::{Mode, Walker, layout::Witnessed};
use crate::{
    ir::{Literal, Name},
    machine::{
        Graph,
        value::{Change, Fact, Id, Kind, Limit},
    },
    reason::Reason,
    strings::{Charset, Edit, Harm, Lexer, OPAQUE, Trait, normalised},
};

const MOST_SPELLED: usize = 200;
/// What else stands around a probe when there are checks to pass.
const PADDINGS: [(&str, &str); 4] = [("x", ""), ("x", "x"), ("1", "1"), ("x\n", "")];

/// One thing that is done to a text.
pub(super) enum Step<'g, 'a> {
    Edit(&'g Edit, Name),
    Check(Fact<'a>),
    /// It becomes this one of the parts.
    Within(&'g [Id], usize),
    /// Only some part of it goes on.
    Piece,
    /// It replaces what it is joined to.
    Restart,
    Decoding,
}

pub(super) type Obstacle = (Reason, String);

/// A probe, with what has been joined to it.
#[derive(Default)]
struct Text {
    before: String,
    probe: String,
    after: String,
    is_normalised: bool,
    is_piece: bool,
    restarts: bool,
}

impl Text {
    fn whole(&self) -> String {
        let whole = [&*self.before, &self.probe, &self.after].concat();
        if self.is_normalised { normalised(&whole) } else { whole }
    }

    fn edit(&mut self, edit: &Edit) -> Option<()> {
        let is_alone = self.before.is_empty() && self.after.is_empty();
        match edit {
            Edit::Normalise if !is_alone => self.is_normalised = true,
            Edit::Map(_) | Edit::Replace { .. } if !is_alone => {
                let whole = edit.apply(&[&*self.before, &self.probe, &self.after].concat())?;
                for part in [&mut self.before, &mut self.probe, &mut self.after] {
                    *part = edit.apply(part)?;
                }
                // A match that runs into the text around the probe is not followed.
                (whole == [&*self.before, &self.probe, &self.after].concat()).then_some(())?;
            }
            Edit::Split { .. } | Edit::LastSegment => {
                *self = Self {
                    probe: edit.apply(&self.probe)?,
                    is_piece: matches!(edit, Edit::Split { .. }),
                    ..Self::default()
                }
            }
            _ => self.probe = edit.apply(&self.probe)?,
        }
        Some(())
    }

    fn lacks(&self, characters: Charset) -> bool {
        !self.probe.chars().any(|c| !c.is_alphanumeric() && characters.has(c))
    }

    fn passes(&self, limit: &Limit<'_>, lexer: &Lexer) -> bool {
        match limit {
            Limit::Passes { predicate, .. } => {
                let whole = self.whole();
                let is_known = match &*predicate.of {
                    // A piece may be one character, of which a test says more than of a whole text.
                    Trait::Equals(_) | Trait::Among(_) if matches!(lexer, Lexer::Key(_)) => true,
                    _ if !predicate.holds => !self.is_piece || self.lacks(predicate.alphabet()),
                    Trait::Matches(_) if self.is_piece && !predicate.covers_subject() => false,
                    Trait::Contains(_) | Trait::EndsWith(_) => true,
                    _ => !whole.contains(OPAQUE),
                };
                is_known && predicate.accepts(&whole) == Some(true)
            }
            Limit::Lacks(characters) => self.lacks(*characters),
            Limit::Prefixed | Limit::Below { .. } | Limit::BelowOrParent(_) => !lexer.reads_the_start(),
            Limit::Text | Limit::Holds(..) | Limit::NotParent => true,
            Limit::Either(both) => self.passes(&both.0, lexer) || self.passes(&both.1, lexer),
            Limit::Empty | Limit::Among(_) | Limit::SafeFor(_) | Limit::Checked | Limit::Pending(_) => false,
        }
    }
}

impl<'a> Walker<'_, 'a> {
    /// The sign that gets through, and the place where it lands.
    pub(super) fn witness(
        &self,
        mode: Mode,
        unsendable: Charset,
    ) -> Result<(&'static str, &'static str), Obstacle> {
        let (lexer, tail) = (self.layout.lexer(mode.landing), mode.landing.tail);
        let is_filter = |step: &&Step<'_, 'a>| match step {
            Step::Edit(edit, _) => matches!(edit, Edit::Map(_) | Edit::Replace { .. }),
            Step::Check(Fact { limit: Limit::Passes { predicate, .. }, .. }) => {
                !predicate.holds || predicate.covers_subject()
            }
            Step::Check(fact) => !matches!(fact.limit, Limit::Text | Limit::Prefixed),
            _ => false,
        };
        let is_raw = !self.steps.iter().any(|step| is_filter(&step));
        let unclear = || {
            (
                Reason::UncertainContext,
                format!("it lands in {}, where its harm is not certain", lexer.place()),
            )
        };
        if mode.landing.witnessed < if is_raw { Witnessed::Raw } else { Witnessed::Any } {
            return Err(unclear());
        }
        let decodes = self.steps.iter().any(|step| matches!(step, Step::Edit(Edit::PercentDecode, _)));
        let (mut obstacle, mut is_unsendable) = (None, false);
        for (lead, end) in self.paddings() {
            let led = lexer.clone().fed(&lead);
            for &(probe, sign) in if lexer.reads_the_start() { led.probes() } else { lexer.probes() } {
                let encoded =
                    percent_encoding::utf8_percent_encode(probe, percent_encoding::NON_ALPHANUMERIC)
                        .to_string();
                let harms = |text: &str| match text.strip_prefix(&lead).filter(|_| lexer.reads_the_start()) {
                    Some(rest) => led.harm(rest, tail) == Harm::Yes,
                    None => lexer.harm(text, tail) == Harm::Yes,
                };
                for spelling in [probe].into_iter().chain(decodes.then_some(&*encoded)) {
                    let sent = [&lead, spelling, &end].concat();
                    if unsendable.meets(Charset::of_text(&sent))
                        && !self.steps.iter().any(|step| matches!(step, Step::Decoding))
                    {
                        is_unsendable |= harms(&sent);
                        continue;
                    }
                    match self.run(&sent, lexer) {
                        Ok(text) if harms(&text) => return Ok((sign, lexer.place())),
                        _ if obstacle.is_some() || !harms(&sent) => {}
                        outcome => obstacle = outcome.err().or_else(|| self.steps.iter().rfind(is_filter)),
                    }
                }
            }
        }
        let unsent = || {
            (Reason::WeakSource, "a client may be unable to send the characters that would do harm".into())
        };
        Err(obstacle
            .map_or_else(|| if is_unsendable { unsent() } else { unclear() }, |step| self.obstacle(step)))
    }

    /// For an object, or a user's class, no probe can tell: any check that looks at all of it may stop it.
    pub(super) fn passes_as_it_is(&self, mode: Mode) -> Result<(), Obstacle> {
        fn stops(limit: &Limit<'_>, needs_structure: bool) -> bool {
            match limit {
                Limit::Passes { predicate, .. } => predicate.covers_subject(),
                Limit::Text => needs_structure,
                Limit::Lacks(_) | Limit::Prefixed | Limit::Below { .. } | Limit::Holds(..) => false,
                Limit::Either(both) => stops(&both.0, needs_structure) && stops(&both.1, needs_structure),
                _ => true,
            }
        }
        let stopping = self
            .steps
            .iter()
            .find(|step| matches!(step, Step::Check(fact) if stops(&fact.limit, mode.needs_structure)));
        stopping.map_or(Ok(()), |step| Err(self.obstacle(step)))
    }

    fn obstacle(&self, step: &Step<'_, 'a>) -> Obstacle {
        match step {
            Step::Check(fact) => {
                let place =
                    self.graph[fact.by].site.map(|site| format!(" in {}", site.place())).unwrap_or_default();
                (Reason::UncertainCheck, format!("it passes a check{place} that may reject an attack"))
            }
            Step::Edit(_, name) => (
                Reason::UncertainStep,
                format!("`{name}` changes it, which may not be enough where it lands"),
            ),
            _ => (Reason::UncertainStep, "it is changed on its way".into()),
        }
    }

    fn paddings(&self) -> Vec<(String, String)> {
        let (mut all, mut every) = (vec![(String::new(), String::new())], (String::new(), String::new()));
        for step in &self.steps {
            if let Step::Check(Fact { limit: Limit::Passes { predicate, .. }, .. }) = step {
                let [lead, end] = predicate.padding().map(Option::unwrap_or_default);
                every = (if lead.is_empty() { every.0 } else { lead.clone() }, every.1 + &end);
                all.extend([(lead, String::new()), (String::new(), end), every.clone()]);
                all.extend(PADDINGS.map(|(lead, end)| (lead.into(), end.into())));
            }
        }
        let mut seen = Vec::new();
        all.retain(|padding| {
            !seen.contains(padding) && {
                seen.push(padding.clone());
                true
            }
        });
        all
    }

    /// What becomes of `sent`, or the step that it does not get past.
    fn run(&self, sent: &str, lexer: &Lexer) -> Result<String, &Step<'_, 'a>> {
        let mut text = Text { probe: sent.into(), ..Text::default() };
        let last_to_look = self
            .steps
            .iter()
            .position(|step| matches!(step, Step::Check(_) | Step::Edit(..)))
            .unwrap_or(usize::MAX);
        for step in self.steps.iter().skip(last_to_look).rev() {
            match step {
                Step::Edit(edit, _) => text.edit(edit).ok_or(step)?,
                Step::Check(fact) => text.passes(&fact.limit, lexer).then_some(()).ok_or(step)?,
                Step::Within(parts, index) => {
                    let spelled = |parts: &[Id]| {
                        parts
                            .iter()
                            .map(|&part| spell(self.graph, part, &mut { MOST_SPELLED }))
                            .collect::<String>()
                    };
                    if !std::mem::take(&mut text.restarts) {
                        text.before.insert_str(0, &spelled(&parts[..*index]));
                    }
                    text.after += &spelled(&parts[index + 1..]);
                }
                Step::Restart => text.restarts = text.probe.starts_with('/') || text.probe.contains("://"),
                Step::Piece | Step::Decoding => {
                    text =
                        Text { probe: text.probe, is_piece: matches!(step, Step::Piece), ..Text::default() }
                }
            }
        }
        Ok(text.probe)
    }
}

/// The text of a value, as far as it is constant.
fn spell(graph: &Graph<'_>, id: Id, visits: &mut usize) -> String {
    let value = &graph[graph.unconverted(id)];
    *visits = visits.saturating_sub(1);
    match (&value.constant, &value.kind) {
        (Some(Literal::Text(text)), _) => text.to_string(),
        (None, Kind::Derived(parts, Change::Joined | Change::Restarting)) if *visits > 0 => {
            parts.iter().map(|&part| spell(graph, part, visits)).collect()
        }
        _ => OPAQUE.into(),
    }
}
