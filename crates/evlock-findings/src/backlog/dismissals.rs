//! A team's decisions about findings.

use std::collections::HashMap;

use evlock_core::{Cause, Claims, Dismissal, data};
use jiff::civil::Date;
use serde::Deserialize;
use serde_json::Value;

use super::{Marker, fingerprint_of, parts};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    fingerprint: String,
    reason: String,
    #[serde(alias = "by")]
    who: String,
    #[serde(alias = "expiry", alias = "until")]
    expires: Option<String>,
}

pub struct Dismissals(Vec<(Entry, Option<Date>)>);

impl Dismissals {
    pub fn read(bytes: &[u8]) -> Result<Self, Cause> {
        let mut whole: Value = data::settings(bytes)?;
        let items = match whole.get_mut("dismissals").map(Value::take).unwrap_or(whole) {
            Value::Array(items) => items,
            Value::Null => Vec::new(),
            _ => return Err("expected a list of {fingerprint, reason, who, expires}".into()),
        };
        let read = |item: Value| {
            let entry: Entry = data::typed(item)?;
            if entry.reason.trim().is_empty() || entry.who.trim().is_empty() {
                return Err(Cause::from("`reason` and `who` must not be empty"));
            }
            let day = entry
                .expires
                .as_deref()
                .map(|text| text.get(..10).unwrap_or(text).replace(['/', '.'], "-").parse::<Date>());
            Ok((entry, day.transpose().map_err(|_| "`expires` must be a day such as 2027-03-31")?))
        };
        (1..)
            .zip(items)
            .map(|(number, item)| read(item).map_err(|cause| cause.at(format!("dismissal {number}"))))
            .collect::<Result<_, _>>()
            .map(Self)
    }

    /// The numbers of those that have expired. A run records them, so that replay needs no clock.
    pub fn expired_by(&self, today: Date) -> Vec<usize> {
        (0..)
            .zip(&self.0)
            .filter(|(_, (_, last))| last.is_some_and(|last| last < today))
            .map(|(number, _)| number)
            .collect()
    }

    /// Gives a warning for each that has lapsed or matches nothing.
    pub fn apply(
        &self,
        expired: &[usize],
        claims: &mut Claims,
        marker: &Marker<'_>,
    ) -> evlock_core::Result<Vec<String>> {
        let known: HashMap<_, _> = claims
            .briefs()
            .iter()
            .enumerate()
            .map(|(index, claim)| (parts(fingerprint_of(claim)).2.to_owned(), index))
            .collect();
        let mut warnings = Vec::new();
        for (number, (entry, last)) in self.0.iter().enumerate() {
            let (.., numbered, cited) = parts(entry.fingerprint.trim());
            let Some((index, claim)) = known.get(numbered).map(|&index| (index, &claims.briefs()[index]))
            else {
                warnings.push(format!(
                    "the dismissal of {} by {} matches no finding: it went, or its code changed",
                    entry.fingerprint, entry.who
                ));
                continue;
            };
            let mut dismissal = Dismissal::default();
            (dismissal.reason, dismissal.who, dismissal.expires) =
                (entry.reason.clone(), entry.who.clone(), last.map(|day| day.to_string()));
            dismissal.lapsed = match last {
                _ if cited != parts(fingerprint_of(claim)).3
                    && !marker.still_proves(&claims.get(index), cited)? =>
                {
                    Some("the cited bytes changed".into())
                }
                Some(last) if expired.binary_search(&number).is_ok() => {
                    Some(format!("it expired after {last}"))
                }
                _ => None,
            };
            warnings.extend(
                dismissal
                    .lapsed
                    .as_ref()
                    .map(|why| format!("the dismissal of {} has lapsed: {why}", claim.id)),
            );
            if !claim.standing.is_dismissed() {
                claims.standing_mut(index).dismissal = Some(dismissal);
            }
        }
        Ok(warnings)
    }
}
