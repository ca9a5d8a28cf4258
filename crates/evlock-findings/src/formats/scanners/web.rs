//! Burp, ZAP and nuclei. A finding's own record holds its exchanges.

use std::num::NonZeroUsize;

use evlock_core::{ExchangeName, Fact, Facts, Finding, ScannedItem, data::items, text::counted};
use evlock_http::{child, child_text, parse_xml};
use roxmltree::Node;
use serde_json::Value;

use super::{
    Scan, list, object, scanned,
    web_rules::{self, AssertedFacts},
};
use crate::formats::{
    items::{Format, Items, ReadError},
    raw::{RawObject, parsed},
    values::{cwe_numbers, text},
};

fn with_exchanges(finding: Finding, groups: Vec<Facts>, is_whole: bool) -> Finding {
    let groups = Vec::from_iter(groups.into_iter().filter(|facts| !facts.all.is_empty()));
    Finding {
        says_only_facts: is_whole && !groups.is_empty(),
        subject: Some(Box::new(ScannedItem::Exchanges(groups))),
        ..finding
    }
}

fn of_exchange(number: usize, all: Vec<Fact>) -> Facts {
    Facts { exchange: NonZeroUsize::new(number).map(ExchangeName::Number), all }
}

/// An alert of ZAP's, or one of its instances, in either of its formats.
trait ZapRecord: Copy {
    fn said(self, key: &str) -> String;
}

impl ZapRecord for &Value {
    fn said(self, key: &str) -> String {
        text(&self[key]).unwrap_or_default()
    }
}

impl ZapRecord for Node<'_, '_> {
    fn said(self, key: &str) -> String {
        child_text(self, &key.replace('-', "")).into()
    }
}

fn zap_alert<R: ZapRecord>(alert: R, instances: &[R]) -> Finding {
    let (rule, name) = (
        alert.said("pluginid"),
        Some(alert.said("alert")).filter(|name| !name.is_empty()).unwrap_or(alert.said("name")),
    );
    let first = instances
        .first()
        .map_or(alert.said("uri"), |first| format!("{} {}", first.said("method"), first.said("uri")));
    let more = if instances.len() > 1 {
        format!(", and {}", counted(instances.len() - 1, "more place"))
    } else {
        String::new()
    };
    let recorded = instances.iter().filter(|instance| instance.said("response-header").starts_with("HTTP/"));
    let mut is_whole = recorded.count() == instances.len();
    let has_exchange = |instance: &&R| {
        instance.said("request-header").contains(" HTTP/")
            || instance.said("response-header").starts_with("HTTP/")
    };
    let facts = |(number, instance): (usize, &R)| {
        let AssertedFacts { facts, is_whole: says_all } =
            web_rules::zap(&rule, &name, &instance.said("param"), &instance.said("attack"));
        is_whole &= says_all;
        of_exchange(number, facts)
    };
    let groups = Vec::from_iter((1..).zip(instances.iter().filter(has_exchange)).map(facts));
    let risk = alert
        .said("riskcode")
        .parse()
        .ok()
        .and_then(|risk: usize| ["Informational", "Low", "Medium", "High"].get(risk));
    let finding = Finding {
        statement: if name.is_empty() { name.clone() } else { format!("{name}, at {}{more}", first.trim()) },
        rule: Some(rule.clone()).filter(|rule| !rule.is_empty()),
        cwe: cwe_numbers(&alert.said("cweid").into(), true),
        severity: risk.map(|&risk| risk.into()),
        ..Finding::default()
    };
    with_exchanges(finding, groups, is_whole)
}

pub(super) fn zap(scan: &mut Scan<'_>, report: &RawObject<'_>) -> Result<(), ReadError> {
    // Older versions give a lone site without a list.
    for site in list(report, "site").unwrap_or_else(|_| vec![report["site"]]) {
        let alerts = list(&object(site, "site")?, "alerts")?;
        scan.take(&alerts, "alerts", |alert| {
            Some(zap_alert(alert, &Vec::from_iter(items(&alert["instances"]))))
        })?;
    }
    Ok(())
}

fn burp_issue(issue: Node<'_, '_>) -> Finding {
    let said = |name| child_text(issue, name);
    let place =
        [said("location"), said("path")].into_iter().find(|place| !place.is_empty()).unwrap_or_default();
    let details = child(issue, "issueDetailItems")
        .into_iter()
        .flat_map(|items| items.children())
        .filter_map(|item| item.text());
    let AssertedFacts { facts, is_whole } =
        web_rules::burp(said("name"), said("issueDetail"), &Vec::from_iter(details));
    let finding = Finding {
        statement: if said("name").is_empty() {
            String::new()
        } else {
            format!("{}, at {}{place}", said("name"), said("host"))
        },
        rule: Some(said("type").into()).filter(|rule: &String| !rule.is_empty()),
        cwe: cwe_numbers(&said("vulnerabilityClassifications").into(), false),
        severity: Some(said("severity").into()).filter(|severity: &String| !severity.is_empty()),
        ..Finding::default()
    };
    // With several, the others may be what it was compared with.
    let is_alone = issue.children().filter(|node| node.has_tag_name("requestresponse")).count() == 1;
    with_exchanges(finding, vec![of_exchange(1, if is_alone { facts } else { Vec::new() })], is_whole)
}

/// Burp's REST API, which gives only snippets of each exchange.
pub(super) fn burp_task(scan: &mut Scan<'_>, task: &RawObject<'_>) -> Result<(), ReadError> {
    let status = text(&parsed(task, "scan_status")?).unwrap_or_default();
    if status != "succeeded" {
        scan.read.fail(format!("its `scan_status` is {status:.40}"));
    }
    scan.take(&list(task, "issue_events")?, "issue_events", |event| {
        let issue = &event["issue"];
        let why = "Burp's API gives only snippets of an exchange".into();
        Some(Finding {
            statement: format!("{}, at {}{}", issue.said("name"), issue.said("origin"), issue.said("path")),
            rule: text(&issue["type_index"]),
            severity: text(&issue["severity"]),
            subject: Some(Box::new(ScannedItem::Unrecorded(
                why,
                "export the issues as XML, with their requests and responses",
            ))),
            ..Finding::default()
        })
    })
}

pub(super) fn nuclei(result: &Value) -> Option<Finding> {
    let either = |keys: [&str; 2]| keys.into_iter().find_map(|key| text(&result[key]));
    let (rule, matcher) = (either(["template-id", "templateID"]), either(["matcher-name", "matcher_name"]));
    let place = either(["matched-at", "matched"]).or_else(|| either(["host", "url"]));
    let place = place.map(|place| format!(", at {place}")).unwrap_or_default();
    let name = text(&result["info"]["name"]).or(rule.clone());
    let extracted = Vec::from_iter(items(&result["extracted-results"]).iter().filter_map(Value::as_str));
    let AssertedFacts { facts, is_whole } = web_rules::nuclei(
        rule.as_deref().unwrap_or_default(),
        matcher.as_deref().unwrap_or_default(),
        &extracted,
    );
    let which = matcher.map(|matcher| format!(" ({matcher})")).unwrap_or_default();
    let finding = Finding {
        statement: name.map(|name| format!("{name}{which}{place}")).unwrap_or_default(),
        rule,
        cwe: cwe_numbers(&result["info"]["classification"]["cwe-id"], true),
        severity: text(&result["info"]["severity"]),
        ..Finding::default()
    };
    // `-matcher-status` also lists what did not match.
    (result["matcher-status"] != false)
        .then(|| with_exchanges(finding, vec![of_exchange(1, facts)], is_whole))
}

pub(in crate::formats) fn read_xml(whole: &str) -> Result<Items, ReadError> {
    let document = parse_xml(whole).map_err(ReadError::Refused)?;
    let root = document.root_element();
    let named = |name: &'static str| document.descendants().filter(move |node| node.has_tag_name(name));
    let evidence = |what: &str| {
        ReadError::NotFindings(format!("{what}, which is evidence for a finding document to cite"))
    };
    match root.tag_name().name() {
        "issues" if root.has_attribute("burpVersion") => scanned(whole, Format::Burp, |scan| {
            named("issue").try_for_each(|issue| scan.push(burp_issue(issue), issue.range()))
        }),
        "OWASPZAPReport" => scanned(whole, Format::Zap, |scan| {
            named("alertitem").try_for_each(|alert| {
                let instances =
                    Vec::from_iter(alert.descendants().filter(|node| node.has_tag_name("instance")));
                scan.push(zap_alert(alert, &instances), alert.range())
            })
        }),
        "items" if root.has_attribute("burpVersion") => Err(evidence("Burp's saved requests")),
        "nmaprun" => Err(evidence("nmap's XML")),
        other => Err(crate::formats::foreign::of_xml(other)),
    }
}
