//! Takes an event's data back out of its rendered message, by `mappings/messages.yml`.

use std::{collections::BTreeMap, sync::LazyLock};

use regex::Regex;
use serde::Deserialize;

use crate::{flat::Flat, mapping::built_in, text::pattern};

static LABELS: LazyLock<Labels> = LazyLock::new(|| built_in(include_str!("../mappings/messages.yml")));
static SENTENCES: LazyLock<Vec<Regex>> =
    LazyLock::new(|| LABELS.sentences.iter().map(|one| pattern(one)).collect());
static LABELLED: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?: ?\t)?([A-Z][A-Za-z0-9 ()-]{1,60}):(?:[ \t]+(.*))?$"));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Labels {
    headings: BTreeMap<String, Vec<String>>,
    labels: BTreeMap<String, Vec<String>>,
    about_their_subject: Vec<u32>,
    sentences: Vec<String>,
}

/// Each label with its heading and its value. A line with no label goes on with the value before it.
fn pairs(message: &str) -> Vec<(&str, &str, String)> {
    let (mut pairs, mut heading) = (Vec::<(&str, &str, String)>::new(), "");
    let mut is_open = false;
    for line in message.lines().map(str::trim_end) {
        match LABELLED.captures(line).and_then(|found| Some((found.get(1)?.as_str(), found.get(2)))) {
            Some((label, None)) if !line.starts_with([' ', '\t']) => (heading, is_open) = (label, false),
            Some((label, value)) => {
                pairs.push((heading, label, value.map_or("", |value| value.as_str()).into()));
                is_open = true;
            }
            None if line.is_empty() => is_open = false,
            None => pairs
                .last_mut()
                .filter(|_| is_open)
                .into_iter()
                .for_each(|(.., value)| value.extend(["\n", line])),
        }
    }
    pairs
}

fn names(heading: &str, label: &str, value: &str, id: u32) -> Vec<String> {
    let role = LABELS.headings.iter().find(|(_, headings)| headings.iter().any(|own| own == heading));
    let role = role.map(|(role, _)| if LABELS.about_their_subject.contains(&id) { "Target" } else { role });
    // Event Viewer shows an account's name in place of its SID, where it can look that up.
    let ends: &[&str] = match (role, label) {
        (Some(_), "Security ID") if value.starts_with("S-1-") => &["UserSid", "Sid"],
        (Some("Member"), "Security ID") => &["Account"],
        (Some("Member"), "Account Name") => &["Name"],
        (Some(_), "Account Name") => &["UserName"],
        (Some(_), "Account Domain" | "Domain Name") => &["DomainName"],
        (Some(_), "Logon ID") => &["LogonId"],
        (_, "Name") if matches!(id, 1116..=1119) => return vec!["ThreatName".into()],
        _ if let Some(names) = LABELS.labels.get(label) => return names.clone(),
        (_, "Security ID" | "Account Name" | "Account Domain" | "Logon ID") => return Vec::new(),
        _ => return vec![label.replace(' ', "")],
    };
    ends.iter().map(|end| format!("{}{end}", role.unwrap_or_default())).collect()
}

/// Adds the data to `event`. Gives false if a label stands twice with two values, since one of them may have been written
/// by whoever chose a command line or a name.
pub(super) fn add_data(event: &mut Flat, message: &str, id: u32) -> bool {
    let (message, mut data) = (message.trim().replace("\r\n", "\n"), BTreeMap::new());
    if let Some((sentence, found)) = SENTENCES.iter().find_map(|one| Some((one, one.captures(&message)?))) {
        sentence
            .capture_names()
            .flatten()
            .for_each(|name| event.push(format!("EventData.{name}"), found[name].to_owned()));
        return true;
    }
    let mut is_plain = true;
    for (heading, label, value) in pairs(&message) {
        for name in names(heading, label, &value, id) {
            is_plain &= *data.entry(name).or_insert(value.clone()) == value;
        }
    }
    data.into_iter().for_each(|(name, value)| event.push(format!("EventData.{name}"), value));
    is_plain
}
