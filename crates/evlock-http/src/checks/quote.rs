//! Finds a quote in the decoded text of the exchanges that it is about.

use evlock_core::{
    CheckResult, Evidence, ExchangeClaim, LineRange, Outcome, Result, Role, Side,
    checks::{self, cuts_a_word},
    quote::{Found, MOST_MATCHES, find, gaps},
    text::Spacing,
};

use super::{Cited, cited};
use crate::{Passage, Recording, facts::Opened};

pub fn check_quote(
    evidence: &Evidence,
    quote: &str,
    lines: Option<LineRange>,
    about: &ExchangeClaim,
) -> Result<CheckResult> {
    let (recording, chosen) = match cited(evidence, about)? {
        Cited::Recording(recording, chosen) => (recording, chosen),
        Cited::PlainText => return checks::check_quote(evidence, quote, lines),
        Cited::Unusable(result) => return Ok(*result),
    };
    let sides = about.side.map_or(Side::BOTH.to_vec(), |side| vec![side]);
    if let Some(result) = in_messages(evidence, &recording, &chosen, &sides, quote, lines)? {
        return Ok(result);
    }
    if about.exchange.is_none() && about.side.is_none() {
        // It may run from a request into its response, or be a scanner's own words.
        let mut result = checks::check_quote(evidence, quote, lines)?;

        result.context.retain(|_| !recording.is_encoded());
        return Ok(result);
    }
    let part = about.side.map_or("exchange".into(), |side| side.to_string());
    let of = about.exchange.as_ref().map_or(String::new(), |which| format!(" of {which}"));
    let mut result = CheckResult::new(
        Outcome::Failed,
        "absent",
        format!("the quote is absent from the {part}{of} in {}", evidence.source()),
    );
    if let Some(elsewhere) =
        in_messages(evidence, &recording, &Vec::from_iter(recording.all()), &Side::BOTH, quote, None)?
        && let Some(mut span) = elsewhere.supports.into_iter().next()
        && let Some(passage) = Passage::of(&span)
    {
        result.detail += &format!("; it is in the {} of {}", passage.side, recording.name(passage.index));
        span.role = Role::Nearest;
        result = result.showing([span]);
    }
    Ok(result.next("copy the quote from that part of the recording, or correct `exchange` and `side`"))
}

fn in_messages(
    evidence: &Evidence,
    recording: &Recording,
    chosen: &[usize],
    sides: &[Side],
    quote: &str,
    lines: Option<LineRange>,
) -> Result<Option<CheckResult>> {
    let within = lines.map_or(Ok(Some(evidence.whole())), |lines| evidence.lines(lines))?.unwrap_or_default();
    let (mut matches, mut elided, mut is_exact, mut is_cut) = (Vec::new(), None, true, true);
    for &index in chosen {
        let opened = Opened::new(evidence, recording, index)?;
        for (side, message) in sides.iter().filter_map(|&side| Some((side, opened.exchange.side(side)?))) {
            let text = message.searchable();
            let pin = |range: &std::ops::Range<u64>, role| {
                let span = opened.pin(side, range.start as usize..range.end as usize, role)?;
                Ok::<_, evlock_core::Error>(
                    (within.start <= span.start && span.end <= within.end)
                        .then(|| span.noted(format!("quoted from the {side}"))),
                )
            };
            match find(&text, text.whole(), quote, Spacing::Prose)? {
                Found::Absent => {}
                Found::Elided(parts) if elided.is_none() => {
                    let fragments = parts
                        .iter()
                        .map(|part| pin(part, Role::Quote))
                        .collect::<Result<Option<Vec<_>>>>()?;
                    let gaps = gaps(&parts)
                        .map(|gap| opened.pin(side, gap.start as usize..gap.end as usize, Role::LeftOut))
                        .collect::<Result<Vec<_>>>()?;
                    elided = fragments.map(|fragments| checks::elided(evidence, fragments, gaps));
                }
                Found::Elided(_) => {}
                ref found @ (Found::Exact(ref places) | Found::Normalised(ref places)) => {
                    is_exact &= matches!(found, Found::Exact(_));
                    for place in places.iter().take(MOST_MATCHES - matches.len()) {
                        is_cut &= cuts_a_word(&text, place)?;
                        matches.extend(pin(place, Role::Quote)?);
                    }
                }
            }
        }
        if matches.len() == MOST_MATCHES {
            break;
        }
    }
    let Some(first) = matches.first().and_then(Passage::of) else { return Ok(elided) };
    let place = format!("in the {} of {} in {}", first.side, recording.name(first.index), evidence.source());
    Ok(Some(checks::matched(evidence, matches, is_exact, is_cut, &place)))
}
