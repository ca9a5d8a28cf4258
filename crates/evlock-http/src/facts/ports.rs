//! nmap's XML and its normal text: which ports are open, and with which service.

use std::{ops::Range, sync::LazyLock};

use evlock_core::{
    Cause, Evidence, Fact, Result, Role,
    text::{Decoded, shortened},
};
use regex::Regex;

use super::{Answer, FactStatus};
use crate::{child, parse_xml};

const LARGEST_SCAN: u64 = 256 << 20;

static PORT_LINE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^([0-9]{1,5})/(tcp|udp|sctp) +([a-z|]+)(?: +(\S+))?(.*)").expect("a valid pattern")
});

#[derive(Default)]
struct Host {
    names: Vec<String>,
    ports: Vec<Port>,
}

struct Port {
    number: u16,
    protocol: String,
    state: String,
    /// Nothing where nmap only looked the number up in its table, or guessed.
    service: Option<String>,
    product: String,
    range: Range<usize>,
}

fn from_xml(text: &str) -> std::result::Result<Vec<Host>, Cause> {
    let port = |node: roxmltree::Node<'_, '_>| {
        let service = child(node, "service").filter(|service| service.attribute("method") == Some("probed"));
        let said = |name| service.and_then(|service| service.attribute(name));
        Some(Port {
            number: node.attribute("portid")?.parse().ok()?,
            protocol: node.attribute("protocol")?.into(),
            state: child(node, "state")?.attribute("state")?.into(),
            service: said("name")
                .map(|name| said("tunnel").map_or(name.into(), |tunnel| format!("{tunnel}/{name}"))),
            product: Vec::from_iter(["product", "version"].into_iter().filter_map(said)).join(" "),
            range: node.range().start..service.unwrap_or(node).range().end,
        })
    };
    let host = |node: roxmltree::Node<'_, '_>| Host {
        names: (node.descendants())
            .filter_map(|named| {
                named.attribute("addr").or(named.attribute("name").filter(|_| named.has_tag_name("hostname")))
            })
            .map(String::from)
            .collect(),
        ports: node.descendants().filter(|node| node.has_tag_name("port")).filter_map(port).collect(),
    };
    Ok(parse_xml(text)?
        .root_element()
        .children()
        .filter(|node| node.has_tag_name("host"))
        .map(host)
        .collect())
}

fn from_text(text: &str) -> Vec<Host> {
    let (mut hosts, mut was_probed, mut at) = (Vec::<Host>::new(), false, 0);
    for line in text.split_inclusive('\n') {
        if let Some(names) = line.strip_prefix("Nmap scan report for ") {
            let names = names.split_whitespace().map(|name| name.trim_matches(['(', ')']).into()).collect();
            hosts.push(Host { names, ports: Vec::new() });
        } else if line.starts_with("PORT ") {
            was_probed = line.contains("VERSION");
        } else if let Some(row) = PORT_LINE.captures(line.trim_end())
            && let Ok(number) = row[1].parse()
        {
            let service = row
                .get(4)
                .map(|name| name.as_str())
                .filter(|name| was_probed && !name.ends_with('?') && *name != "unknown");
            let (protocol, state, product) = (row[2].into(), row[3].into(), row[5].trim().into());
            let port = Port {
                number,
                protocol,
                state,
                service: service.map(String::from),
                product,
                range: at..at + row[0].len(),
            };
            hosts.extend(hosts.is_empty().then(Host::default));
            if let Some(host) = hosts.last_mut() {
                host.ports.push(port);
            }
        }
        at += line.len();
    }
    hosts
}

impl Port {
    fn answer(&self, wanted: Option<&str>) -> Answer {
        match (self.state.as_str(), wanted, &self.service) {
            ("open", None, _) => Answer::established(),
            ("open", Some(_), None) => {
                Answer::open("the port is open, and nmap did not identify its service; scan with `-sV`")
            }
            ("open", Some(wanted), Some(service)) => {
                let (wanted, product) = (wanted.trim().to_lowercase(), self.product.to_lowercase());
                let seen =
                    format!("nmap found `{}`", shortened(format!("{service} {}", self.product).trim(), 100));
                let is_named = wanted == *service
                    || service
                        .strip_prefix("ssl/")
                        .is_some_and(|inner| wanted == inner || wanted == format!("{inner}s"))
                    || format!(" {product} ").contains(&format!(" {wanted} "));
                let is_akin = service.contains(&wanted)
                    || wanted.contains(service.as_str())
                    || product.contains(&wanted)
                    || service == "tcpwrapped";
                Answer::new(
                    if is_named {
                        FactStatus::Established
                    } else if is_akin {
                        FactStatus::Open
                    } else {
                        FactStatus::Contradicted
                    },
                    seen,
                )
            }
            ("open|filtered" | "unfiltered", ..) => {
                Answer::open(format!("nmap could only say `{}`", self.state))
            }
            (other, ..) => Answer::contradicted(format!("it is {}", shortened(other, 40))),
        }
    }
}

pub(crate) fn answer(evidence: &Evidence, fact: &Fact) -> Result<Answer> {
    let Fact::PortOpen { port: number, host: name, protocol, service } = fact else {
        return Ok(Answer::open("a port scan holds no exchange"));
    };
    if evidence.size() > LARGEST_SCAN {
        return Ok(Answer::open(format!(
            "it is larger than the limit of {} MiB for a scan",
            LARGEST_SCAN >> 20
        )));
    }
    let bytes = evidence.bytes()?;
    let read = Decoded::new(&bytes).and_then(|decoded| {
        let hosts = if decoded.text.trim_start().starts_with('<') {
            from_xml(&decoded.text)?
        } else {
            from_text(&decoded.text)
        };
        Ok((hosts, decoded))
    });
    let (mut hosts, decoded) = match read {
        Ok((hosts, _)) if hosts.is_empty() => {
            return Ok(Answer::open("it holds no host as nmap's XML or normal output gives one"));
        }
        Ok(read) => read,
        Err(cause) => return Ok(Answer::open(cause)),
    };
    match name {
        Some(_) if hosts.iter().all(|host| host.names.is_empty()) => {
            return Ok(Answer::open("the scan does not name its host"));
        }
        Some(name) => {
            hosts.retain(|host| host.names.iter().any(|known| known.eq_ignore_ascii_case(name.trim())))
        }
        None if hosts.iter().any(|host| host.names != hosts[0].names) => {
            return Ok(Answer::open("the scan has several hosts; give `host`"));
        }
        None => {}
    }
    let is_it = |port: &&Port| {
        port.number == *number && port.protocol.eq_ignore_ascii_case(protocol.as_deref().unwrap_or("tcp"))
    };
    let ports = || hosts.iter().flat_map(|host| &host.ports);
    if protocol.is_none() && !ports().any(|port| is_it(&port)) && ports().any(|port| port.number == *number) {
        return Ok(Answer::open("the scan lists that number, and not for TCP; give `protocol`"));
    }
    let answers = ports().filter(is_it).map(|port| (port.answer(service.as_deref()), port));
    let Some((mut answer, port)) = answers.min_by_key(|(answer, _)| answer.status) else {
        return Ok(Answer::contradicted(format!(
            "the scan does not list that {}",
            if hosts.is_empty() { "host" } else { "port" }
        )));
    };
    answer.spans.push(
        evidence.pin(
            decoded.stored_offset(port.range.start)..decoded.stored_offset(port.range.end),
            Role::Fact,
        )?,
    );
    Ok(answer)
}
