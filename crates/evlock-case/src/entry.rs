//! A record with its source and its stable id.

use evlock_artifacts::{Field, Position, Record, Source};
use evlock_core::{Digest, data, text::shortened};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq)]
pub struct Entry {
    pub id: String,
    /// The file's path in the case.
    pub source: String,
    pub record: Record,
}

/// How a recorded search names a record: source, member, start, end and item.
#[derive(Serialize, Deserialize)]
pub(crate) struct Address(pub String, pub Option<String>, pub u64, pub u64, pub u64);

/// What the ids of one file's or member's records begin with. It follows from the bytes alone, so ids
/// outlast a change of name or of the other files.
pub(crate) fn unit_name(source: &Source, member: Option<&str>) -> String {
    let companions = match &Vec::from_iter(source.digests().skip(1))[..] {
        [] => None,
        [only] => Some(*only),
        all => Some(Digest::of(data::line(&all))),
    };
    format!("ev-{}", Digest::of(data::line(&(source.evidence.record().sha256, companions, member))).short(12))
}

/// A file of the case, or a member of one, as a person reads it.
pub(crate) fn member_name(source: &str, member: Option<&str>) -> String {
    member.filter(|member| !member.is_empty()).map_or(source.into(), |member| format!("{source}!{member}"))
}

pub(crate) fn record_id(unit: &str, position: &Position) -> String {
    match position.item {
        0 => format!("{unit}-{:x}", position.bytes.start),
        item => format!("{unit}-{:x}-{item:x}", position.bytes.start),
    }
}

/// The unit, start and item of an id.
pub(crate) fn parts_of_id(id: &str) -> Option<(&str, u64, u64)> {
    let (unit, rest) = id.split_at_checked("ev-".len() + 12)?;
    let rest = rest.strip_prefix('-')?;
    let (start, item) = rest.split_once('-').unwrap_or((rest, "0"));
    Some((unit, u64::from_str_radix(start, 16).ok()?, u64::from_str_radix(item, 16).ok()?))
}

impl Entry {
    pub(crate) fn address(&self) -> Address {
        let Position { member, bytes, item } = &self.record.position;
        Address(self.source.clone(), member.clone(), bytes.start, bytes.end, *item)
    }

    /// How many like events it stands for.
    pub(crate) fn events(&self) -> u64 {
        self.record.get(Field::Repeats).and_then(|count| count.parse().ok()).unwrap_or(1)
    }

    /// In RFC 3339; with no `Z` if the source gave no zone.
    pub fn time(&self) -> Option<String> {
        let time = self.record.time?;
        Some(if time.has_zone { time.at.to_string() } else { time.at.to_string().replace('Z', "") })
    }

    /// Its member of an archive, and its row or number.
    pub fn locator(&self) -> Option<String> {
        let member = self.record.position.member.as_deref().map(|member| match member {
            "" => format!("byte {} once unpacked", self.record.position.bytes.start),
            member => format!("byte {} of {member}", self.record.position.bytes.start),
        });
        match (member, self.record.locator.clone()) {
            (Some(member), Some(locator)) => Some(format!("{locator}, at {member}")),
            (member, locator) => member.or(locator),
        }
    }

    /// Its kind and what it says, on one line.
    pub fn summary(&self) -> String {
        let record = &self.record;
        let is_implied = |field| match field {
            Field::Host | Field::Channel | Field::Guid | Field::ParentGuid | Field::NameCut => true,
            Field::Name => record.get(Field::Path).is_some(),
            Field::ParentName => record.get(Field::ParentPath).is_some(),
            Field::Domain => record.get(Field::Url).is_some(),
            Field::Sha1 | Field::Md5 => record.get(Field::Sha256).is_some(),
            _ => false,
        };
        let mut fields: Vec<_> = record.fields.iter().filter(|(field, _)| !is_implied(*field)).collect();
        fields.sort_by_key(|(field, _)| (*field != Field::Outcome, *field == Field::User, *field));
        let said =
            fields.iter().map(|(field, value)| format!(" {}={}", field.as_str(), shortened(value, 200)));
        record.kind.as_str().to_owned() + &said.collect::<String>()
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), ..ProptestConfig::default() })]

        #[test]
        fn an_id_gives_back_its_place(start: u64, item in 0..3u64, other in "\\PC{0,24}") {
            let id = record_id("ev-0123456789ab", &Position { member: None, bytes: start..start, item });
            prop_assert_eq!(parts_of_id(&id), Some(("ev-0123456789ab", start, item)));
            prop_assert!(parts_of_id(&other).is_none_or(|(unit, ..)| other.starts_with(unit)));
        }
    }
}
