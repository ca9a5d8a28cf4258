//! What analysts' words for events and outcomes mean. A phrase counts only if all of it is known, so
//! that `not_executed` or `download_link_seen` is never taken for the event it mentions.

use evlock_core::text::among;

use crate::Kind;

/// Phrases that name a kind, and the outcome that they imply unless another word says otherwise.
const EVENTS: &[(Kind, &str, &str)] = &[
    (
        Kind::Visit,
        "top_level",
        "visit visited pagevisit pagevisited urlvisit urlvisited webvisit sitevisit \
        browservisit pageview pageload navigate navigated navigation browse browsed linkclicked linkclick urlclicked clickedlink linkopened",
    ),
    (Kind::Visit, "", "history browserhistory webhistory"),
    (Kind::Visit, "redirect", "redirect redirected"),
    (Kind::Download, "complete", "downloaded filedownloaded"),
    (Kind::Download, "", "download downloads filedownload browserdownload attachmentdownload"),
    (
        Kind::FileCreated,
        "",
        "filecreated filecreate filecreation filewrite filewritten filesaved filedropped \
        attachmentsaved archivecreated",
    ),
    (
        Kind::FileOpened,
        "",
        "fileopened fileopen opened preview previewed filepreview filepreviewed viewed fileviewed \
        attachmentpreview attachmentpreviewed attachmentopened documentopened imageload imageloaded",
    ),
    (
        Kind::ProcessStart,
        "",
        "processstart processstarted processcreate processcreated processcreation \
        processlaunch processlaunched processexecution processexecuted execution executed exec execve launched spawned",
    ),
    (
        Kind::ProcessEnd,
        "",
        "processend processended processexit processexited processterminate processterminated \
        processstop processstopped",
    ),
    (Kind::Process, "", "process processlist processsnapshot processlisting"),
    (Kind::Dns, "", "dns dnsquery dnslookup dnsrequest dnsresponse dnsreply dnsresolution dnsanswer"),
    (
        Kind::Connection,
        "",
        "connection connect conn networkconnection networkconnect netconn outboundconnection \
        tcpconnection tcpconnect tcp udp tlsconnection httpsconnection flow netflow firewall outbound",
    ),
    (
        Kind::Request,
        "",
        "request http https httprequest httpsrequest webrequest proxy proxyrequest httpget httppost",
    ),
    (Kind::Transfer, "", "transfer filetransfer upload fileupload"),
    (Kind::Logon, "", "logon login signin userlogon userlogin"),
    (Kind::Reputation, "", "reputation hashlookup hashreputation"),
    (Kind::ServiceInstalled, "", "serviceinstalled serviceinstall servicecreated"),
    (Kind::TaskCreated, "", "taskcreated scheduledtaskcreated"),
    (Kind::RegistrySet, "", "registryset registryvalueset"),
    (Kind::Amcache, "", "amcache"),
    (Kind::Shimcache, "", "shimcache appcompatcache"),
    (Kind::Prefetch, "", "prefetch"),
    (Kind::Logoff, "", "logoff logout"),
    (Kind::FileDeleted, "", "filedeleted filedelete"),
    (Kind::FileChanged, "", "filechanged filemodified"),
    (Kind::LogGap, "cleared", "logcleared"),
    (Kind::LogGap, "", "loggap"),
    (Kind::Other, "", "other"),
];

const SUCCESS: &str = "success successful succeeded ok complete completed";
const FAILURE: &str = "failed failure fail error unsuccessful";
const BLOCKED: &str = "blocked block denied deny dropped drop prevented quarantined sinkholed tcpdenied";
/// Words that say nothing of how a thing ended.
const NEUTRAL: &str = "observed seen logged recorded event info added";
const ALLOWED: &str = "allowed allow accept accepted permit permitted pass passed";

/// Each kind's outcomes, the one that shows least first. The empty outcome is a word that is known and
/// decides nothing.
const OUTCOMES: &[(Kind, &str, &[&str])] = &[
    (
        Kind::Reputation,
        "not_found",
        &["notfound unknown nomatch norecord noresult noresults notseen unseen nodata notlisted"],
    ),
    (Kind::Reputation, "known_file", &["knownfile known knowngood nsrl allowlisted whitelisted trusted"]),
    (Kind::Reputation, "clean", &["clean benign harmless safe undetected good notmalicious nodetections"]),
    (
        Kind::Reputation,
        "suspicious",
        &["suspicious knownsuspicious suspect pua pup riskware likelymalicious possiblymalicious"],
    ),
    (
        Kind::Reputation,
        "malicious",
        &["malicious malware knownbad knownmalicious bad flagged infected trojan \
        ransomware phishing blocklisted blacklisted"],
    ),
    (Kind::Reputation, "", &[SUCCESS, "found match matched hit"]),
    (Kind::Visit, "synced", &["synced sync"]),
    (
        Kind::Visit,
        "subframe",
        &["subframe issubframe autosubframe manualsubframe iframe embed embedded framedlink"],
    ),
    (
        Kind::Visit,
        "redirect",
        &["redirect isredirect redirected serverredirect clientredirect redirectpermanent \
        redirecttemporary"],
    ),
    (
        Kind::Visit,
        "top_level",
        &["toplevel mainframe link typed typedurl bookmark autobookmark reload formsubmit \
        generated keyword autotoplevel startpage"],
    ),
    (Kind::Visit, "", &[SUCCESS, ALLOWED, "url local browsed chainstart chainend fromaddressbar"]),
    (
        Kind::Download,
        "interrupted",
        &[
            FAILURE,
            BLOCKED,
            "interrupted cancelled canceled aborted incomplete partial \
        notcomplete notcompleted",
        ],
    ),
    (
        Kind::Download,
        "started",
        &["started start inprogress pending initiated begin requested attempt attempted paused"],
    ),
    (Kind::Download, "complete", &[SUCCESS, "finished done saved savedtodisk filesaved"]),
    (Kind::Download, "", &[ALLOWED, "link typed"]),
    (Kind::ProcessStart, "failed", &[FAILURE, BLOCKED, "attempt attempted notexecuted"]),
    (Kind::ProcessStart, "", &[SUCCESS, ALLOWED, "running started exited terminated"]),
    (
        Kind::Process,
        "",
        &["running run active sleeping suspended idle stopped zombie exited terminated started \
        stillactive notresponding unknown r s d t z i"],
    ),
    (Kind::Dns, "failed", &[FAILURE, BLOCKED, "nxdomain servfail refused timeout noanswer"]),
    (Kind::Dns, "answered", &[SUCCESS, "answered resolved noerror"]),
    (Kind::Dns, "", &[ALLOWED, "query lookup response reply"]),
    (Kind::Connection, "blocked", &[BLOCKED]),
    (Kind::Connection, "rejected", &["rejected reject rej refused"]),
    (
        Kind::Connection,
        "attempted",
        &[
            FAILURE,
            "attempted attempt s0 sh rstos0 syn synsent synrecv synreceived \
        synrcvd synonly timeout timedout noresponse noreply unanswered unreachable notestablished notconnected",
        ],
    ),
    (Kind::Connection, "listening", &["listening listen"]),
    (
        Kind::Connection,
        "established",
        &[
            SUCCESS,
            "established estab connected sf s1 s2 s3 closewait timewait \
        finwait1 finwait2 lastack closing",
        ],
    ),
    (Kind::Connection, "", &[ALLOWED, "closed close"]),
    (Kind::Request, "blocked", &[BLOCKED]),
    (Kind::Request, "failed", &[FAILURE, "timeout timedout refused rejected attempt attempted"]),
    (
        Kind::Request,
        "cached",
        &["cached tcphit tcpmemhit tcpimshit tcpinmhit tcpofflinehit tcpnegativehit tcpcfhit"],
    ),
    (Kind::Request, "succeeded", &[SUCCESS, "established connected"]),
    (Kind::Request, "", &[ALLOWED, "get post connect"]),
    (Kind::Transfer, "partial", &[FAILURE, BLOCKED, "partial interrupted incomplete"]),
    (Kind::Transfer, "received", &["received"]),
    (Kind::Transfer, "sent", &["sent uploaded"]),
    (Kind::Logon, "failed", &[FAILURE, BLOCKED, "rejected invalid"]),
    (Kind::Logon, "accepted", &[SUCCESS, "accepted"]),
    (Kind::RegistrySet, "run_key", &["runkey"]),
    (Kind::Mail, "auth_passed", &["authpassed"]),
    (Kind::Mail, "auth_failed", &["authfailed"]),
    (Kind::FileCreated, "", &[SUCCESS, ALLOWED]),
    (Kind::FileOpened, "", &[SUCCESS, ALLOWED, "only"]),
    (Kind::ServiceInstalled, "", &[SUCCESS]),
    (Kind::TaskCreated, "", &[SUCCESS]),
];

/// An outcome with its rank, so that the least of several can be taken.
pub(crate) type Ranked = (usize, &'static str);

#[derive(Clone, Copy)]
pub(crate) struct Event {
    pub kind: Kind,
    pub said: Option<Ranked>,
    pub implied: Option<&'static str>,
}

/// What a squashed word says of a record of `kind`: nothing if it is unknown, and no outcome if it
/// decides none.
pub(crate) fn outcome(kind: Kind, word: &str) -> Option<Option<Ranked>> {
    let word = match (kind, word.parse::<u16>()) {
        (Kind::Request, Ok(100..200)) => return Some(None),
        (Kind::Request, Ok(200..400)) => "succeeded",
        (Kind::Request, Ok(_)) => "failed",
        (Kind::Request, _) if word.starts_with("tcpdenied") => "denied",
        (Kind::Request, _) if is_cache_result(word) => return Some(None),
        _ => word,
    };
    let says = |lists: &[&str]| lists.iter().any(|list| among(list, word));
    match OUTCOMES.iter().enumerate().find(|(_, (of, _, lists))| *of == kind && says(lists)) {
        Some((rank, (_, outcome, _))) => Some(Some((rank, *outcome)).filter(|_| !outcome.is_empty())),
        None => among(NEUTRAL, word).then_some(None),
    }
}

/// Squid's words for an answer that came from the server. The status code says how the request ended.
fn is_cache_result(word: &str) -> bool {
    const RESULTS: &str = "miss tunnel cfmiss refresh refreshhit \
        refreshmiss refreshmodified refreshunmodified refreshignored clientrefreshmiss swapfailmiss";
    word.strip_prefix("tcp").is_some_and(|rest| among(RESULTS, rest))
}

/// A phrase that names a kind, perhaps with an outcome before or after it.
pub(crate) fn event(phrase: &str) -> Option<Event> {
    let names = || {
        EVENTS.iter().flat_map(|&(kind, implied, names)| {
            let implied = Some(implied).filter(|implied| !implied.is_empty());
            names.split_ascii_whitespace().map(move |name| (name, Event { kind, said: None, implied }))
        })
    };
    names().find(|(name, _)| *name == phrase).map(|(_, event)| event).or_else(|| {
        names().find_map(|(name, event)| {
            let rest =
                phrase.strip_prefix(name).or(phrase.strip_suffix(name)).filter(|rest| rest.len() > 1)?;
            let is_loose = event.kind == Kind::Download && among("link typed", rest);
            Some(Event { said: outcome(event.kind, rest).filter(|_| !is_loose)?, ..event })
        })
    })
}

pub(crate) fn is_known(word: &str) -> bool {
    event(word).is_some() || Kind::ALL.iter().any(|kind| outcome(*kind, word).is_some())
}

pub(crate) fn outcome_word(kind: Kind, word: &str) -> Option<&'static str> {
    outcome(kind, word).flatten().map(|(_, outcome)| outcome)
}
