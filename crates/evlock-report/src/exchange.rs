//! A recorded request beside its response, decoded and made safe to show.

use std::ops::Range;

use evlock_core::{
    Evidence, Result, Side,
    credentials::{Redactor, Syntax, held_in, joined},
    text::searchable,
};
use evlock_http::{Exchange, Passage, Recording};
use serde::{Deserialize, Serialize};

use crate::excerpt::masked_stretch;

/// How much of a message is shown from its start, and on either side of a mark beyond that, in bytes.
const OPENING: usize = 600;
const AROUND: usize = 160;
const LONGEST_HEAD: usize = 6000;
const LONGEST_MARK: usize = 600;
/// How far from what is shown the name of a credential is looked for.
const MARGIN: usize = 1024;

/// A stretch of text, and whether it decides something.
pub(crate) type Stretch = (String, bool);

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct ExchangeShown {
    pub title: String,
    /// The request and the response; empty if one is not recorded.
    pub sides: [Vec<Stretch>; 2],
}

/// An exchange with the values of its own credentials, which a stored form such as Base64 hid from the run.
pub(crate) struct OpenedExchange {
    pub name: String,
    pub exchange: Exchange,
    pub redactor: Redactor,
}

impl OpenedExchange {
    pub fn open(evidence: &Evidence, index: usize) -> Result<Option<Self>> {
        let Ok(recording) = Recording::of(evidence)? else { return Ok(None) };
        let exchange = recording.exchange(evidence, index)?;
        let mut values = std::collections::BTreeSet::new();
        for message in Side::BOTH.into_iter().filter_map(|side| exchange.side(side)) {
            let mut head = message.text();
            head.truncate(message.head_length() + LONGEST_HEAD);
            values.append(
                &mut held_in(&searchable(String::from_utf8_lossy(&head).replace('\0', " ").into()))?.values,
            );
        }
        Ok(Some(Self {
            name: recording.name(index),
            exchange,
            redactor: Redactor::new(values, Default::default()),
        }))
    }

    pub fn shown(&self, source: &str, passages: &[Passage], redactor: &Redactor) -> ExchangeShown {
        let sides = Side::BOTH.map(|side| {
            let marks =
                passages.iter().filter(|passage| passage.side == side).map(|passage| passage.range.clone());
            self.exchange.side(side).map_or(Vec::new(), |message| {
                stretches(&message.text(), message.head_length(), marks.collect(), [redactor, &self.redactor])
            })
        });
        ExchangeShown {
            title: format!("{} in {source}", self.redactor.text(&redactor.text(&self.name))),
            sides,
        }
    }
}

fn stretches(
    text: &[u8],
    head: usize,
    mut marks: Vec<Range<usize>>,
    redactors: [&Redactor; 2],
) -> Vec<Stretch> {
    // To mark all of a head or a body, as an absence does, would point at nothing.
    marks.retain(|mark| {
        mark.len() <= LONGEST_MARK
            && mark.end <= text.len()
            && !(mark.start == 0 && mark.end + 4 >= head && text[mark.clone()].contains(&b'\n'))
    });
    let mut windows =
        Vec::from_iter(marks.iter().map(|mark| mark.start.saturating_sub(AROUND)..mark.end + AROUND));
    windows.push(0..head.min(LONGEST_HEAD) + OPENING);
    let mut shown = Vec::new();
    for window in joined(windows).into_iter().map(|window| window.start..window.end.min(text.len())) {
        let mut cuts = vec![
            window.start.saturating_sub(MARGIN),
            window.start,
            window.end,
            text.len().min(window.end + MARGIN),
        ];
        cuts.extend(marks.iter().flat_map(|mark| [mark.start, mark.end]).filter(|cut| window.contains(cut)));
        cuts.sort_unstable();
        let parts = Vec::from_iter(
            cuts.windows(2).map(|pair| (pair[0]..pair[1], String::from_utf8_lossy(&text[pair[0]..pair[1]]))),
        );
        let around = String::from_iter(parts.iter().map(|(_, part)| &**part));
        let secrets = redactors.map(|redactor| redactor.find(&around, Syntax::Data)).concat();
        let mut at = 0;
        for (range, part) in &parts {
            let is_secret = |offset| secrets.iter().any(|secret| secret.contains(&offset));
            if window.contains(&range.start) && !part.is_empty() {
                shown.push((
                    masked_stretch(&around, at..at + part.len(), is_secret),
                    marks.iter().any(|mark| mark.contains(&range.start)),
                ));
            }
            at += part.len();
        }
        shown.extend((window.end < text.len()).then(|| ("\n…\n".into(), false)));
    }
    shown
}
