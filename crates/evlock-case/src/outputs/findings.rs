//! What a report opens with: the supported findings in order of time, and their indicators.

use std::collections::{BTreeMap, BTreeSet};

use evlock_artifacts::Field;
use evlock_core::{Status, Table, TimelineRow, Verdict, credentials::redacted, text::escaped};

use crate::CaseDocket;

const INDICATORS: [Field; 11] = {
    use Field::*;
    [SourceIp, Ip, Domain, Url, Workstation, Sender, Path, Name, Sha256, Sha1, Md5]
};

pub(super) fn tables(docket: &CaseDocket, verdict: &Verdict, timeline: &[TimelineRow]) -> Vec<Table> {
    let mut times = BTreeMap::new();
    for moment in timeline {
        moment.claims.iter().for_each(|id| _ = times.entry(id).or_insert(moment.time.as_deref()));
    }
    let (mut findings, mut indicators) = (Vec::new(), BTreeMap::<_, BTreeSet<&str>>::new());
    for ((claim, _), judged) in
        docket.claims.iter().zip(&verdict.claims).filter(|(_, judged)| judged.status == Status::Supported)
    {
        let is_absence = claim.of.is_some();
        let time = times.get(&judged.id).copied().flatten().filter(|_| !is_absence);
        findings.push((time.is_none(), time, judged));
        for field in INDICATORS.into_iter().filter(|_| !is_absence) {
            claim
                .subject
                .get(field)
                .into_iter()
                .for_each(|value| _ = indicators.entry((field, value)).or_default().insert(&judged.id));
        }
    }
    let to_the_second = |time: &str| {
        time.get(..19).unwrap_or(time).replace('T', " ") + if time.ends_with('Z') { "" } else { " (no zone)" }
    };
    let mut findings = Vec::from_iter(findings.into_iter().map(|(is_untimed, time, judged)| {
        (
            is_untimed,
            vec![time.map(to_the_second).unwrap_or_default(), judged.id.clone(), judged.statement.clone()],
        )
    }));
    findings.sort_by(|a, b| (a.0, &a.1[0]).cmp(&(b.0, &b.1[0])));
    let indicator = |((field, value), ids): ((Field, &str), BTreeSet<&str>)| {
        vec![field.as_str().into(), redacted(value, ""), Vec::from_iter(ids).join(", ")]
    };
    let tables = [
        Table {
            title: "Findings",
            columns: &["Time (UTC)", "Claim", "Supported"],
            rows: findings.into_iter().map(|(_, row)| row).collect(),
        },
        Table {
            title: "Indicators",
            columns: &["Field", "Value", "Claims"],
            rows: indicators.into_iter().map(indicator).collect(),
        },
    ];
    tables.into_iter().filter(|table| !table.rows.is_empty()).collect()
}

pub(super) fn markdown(table: &Table) -> String {
    let row = |cells: &Vec<String>| {
        format!("| {} |\n", Vec::from_iter(cells.iter().map(|cell| escaped(cell))).join(" | "))
    };
    let head = format!(
        "\n## {}\n\n| {} |\n|{}\n",
        table.title,
        table.columns.join(" | "),
        "---|".repeat(table.columns.len())
    );
    head + &table.rows.iter().map(row).collect::<String>()
}
