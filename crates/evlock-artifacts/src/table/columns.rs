//! What the names of columns mean.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::Field;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Column {
    Plain(Field),
    Time,
    Date,
    Zone,
    Start,
    End,
    /// The program that acts.
    Program,
    /// The file that is acted on.
    File,
    /// A name or a path of whichever the row is about.
    Item,
    /// Where the file lies, with or without its name.
    Folder,
    Parent,
    AccountDomain,
    Hash,
    Source,
    Destination,
    Answer,
    Query,
    /// Says what happened, or how it ended.
    Word,
    /// May say what happened, or something else, such as a file's type.
    LooseWord,
    Verdict,
    Detections,
    Transition,
    VisitSource,
    HttpStatus,
    /// Says only that the table is of visits, downloads or requests.
    VisitSign,
    DownloadSign,
    RequestSign,
    /// A yes or a no to the question in its name.
    Flag,
}

use Column::*;

/// Squashed names. Within one line, the earlier name is preferred when a table has both.
const NAMES: &[(Column, &str)] = &[
    (Plain(Field::Alias), "evidenceid evidenceref evid alias artifactid"),
    (
        Plain(Field::Host),
        "hostname computer computername host machine machinename endpoint device devicename \
        workstation asset hostidentifier hostid srchost sourcehost clienthost clientname system",
    ),
    (Plain(Field::User), "user username account accountname userid srcuser csusername userprofile"),
    (
        Plain(Field::Sha256),
        "sha256 sha256hash hashsha256 filesha256 sha256sum attachmentsha256 downloadsha256",
    ),
    (Plain(Field::Sha1), "sha1 sha1hash hashsha1 filesha1 sha1sum"),
    (Plain(Field::Md5), "md5 md5hash hashmd5 filemd5 md5sum"),
    (AccountDomain, "accountdomain userdomain"),
    (Hash, "hash hashes filehash hashvalue checksum digest"),
    (Plain(Field::Pid), "pid processid procid"),
    (Plain(Field::Guid), "processguid guid"),
    (Plain(Field::ParentPid), "ppid parentpid parentprocessid parentid"),
    (Plain(Field::ParentGuid), "parentprocessguid parentguid"),
    (
        Parent,
        "parentpath parentimage parentprocesspath parentname parentprocessname parentprocess parentexe parent",
    ),
    (Plain(Field::CommandLine), "commandline cmdline processcommandline cmd command args arguments"),
    (
        Program,
        "imagepath processpath executablepath exepath image exe executable processname imagename \
        imagefilename process program programname proc comm",
    ),
    (
        File,
        "filepath targetpath downloadpath savedpath savedas savedto savepath localpath targetfilename filename \
        file downloadedfile downloadname attachment attachmentname",
    ),
    (Item, "fullpath path name"),
    (Folder, "folderpath"),
    (
        Source,
        "sourceip srcip src clientip client sourceaddress srcaddr srcaddress localaddress localaddr localip \
        cip origh idorigh",
    ),
    (Plain(Field::SourcePort), "sourceport srcport sport spt localport clientport"),
    (
        Destination,
        "destinationip destip dstip remoteip serverip destinationaddress dstaddr remoteaddress remoteaddr \
        foreignaddress foreignaddr ip ipaddress destination dest dst remote",
    ),
    (Plain(Field::Port), "destinationport destport dstport dport dpt remoteport foreignport serverport port"),
    (Plain(Field::Protocol), "protocol proto transport"),
    (Query, "query qname queryname dnsquery question querieddomain"),
    (
        Plain(Field::Domain),
        "domain domainname fqdn destinationdomain destdomain dstdomain remotedomain \
        destinationhost desthost dsthost dhost destinationhostname remotehost sni servername cshost",
    ),
    (Answer, "answer answers resolvedip resolvedips resolvedto responseip rdata queryresults"),
    (Plain(Field::Url), "url fullurl requesturl downloadurl sourceurl visitedurl pageurl uri csuri link"),
    (Plain(Field::Referrer), "referrer referer referrerurl refererurl visitedfrom"),
    (
        Plain(Field::BytesOut),
        "bytesout bytessent sentbytes sentbyte outbytes origbytes bytesuploaded uploadbytes \
        txbytes csbytes",
    ),
    (Plain(Field::Flow), "flow flowid connectionid connid"),
    (Plain(Field::Sender), "sender fromaddress mailfrom senderaddress"),
    (Plain(Field::Recipient), "recipient toaddress rcptto recipientaddress"),
    (Plain(Field::Subject), "subject"),
    (Plain(Field::MessageId), "messageid"),
    (Plain(Field::Target), "target servicename taskname registrykey"),
    (Plain(Field::EventId), "eventid"),
    (Plain(Field::Detail), "detail details notes note description comment comments summary message"),
    (
        Time,
        "timestamp datetime time eventtime ts visittime visitdate visitedat visitedon lastvisittime lastvisit \
        downloadtime observedat observed observedtime when logtime timegenerated timecreated lookuptime checkedat \
        scandate lastanalysisdate firstseen seen capturedat collectedat snapshottime unixtime epoch \
        eventtimestamp rt",
    ),
    (Date, "date day eventdate"),
    (Zone, "timezone tz zone utcoffset"),
    (
        Start,
        "starttime start started startedat startdate createtime creationtime creationdate created createdat \
        processstarttime from since begin",
    ),
    (End, "endtime end ended endedat enddate exittime exited until to stop stoptime"),
    (
        Word,
        "event eventtype eventname action activity activitytype actiontype operation observation \
        observationtype status state outcome result disposition connstate connectionstate connectionstatus \
        downloadstate downloadstatus rcode rcodename saction decision",
    ),
    (LooseWord, "kind type category recordtype logtype artifacttype entrytype"),
    (Verdict, "verdict reputation classification lookupresult lookupstatus threatstatus assessment"),
    (
        Detections,
        "positives detections detectionratio detectioncount maliciouscount vtdetections vtpositives",
    ),
    (Transition, "transition transitiontype visittype pagetransition navigationtype frame frametype"),
    (VisitSource, "visitsource"),
    (HttpStatus, "statuscode httpstatus responsecode scstatus httpcode httpstatuscode"),
    (VisitSign, "title pagetitle visitcount browser webbrowser typedcount"),
    (DownloadSign, "receivedbytes totalbytes dangertype interruptreason"),
    (RequestSign, "method httpmethod csmethod requestmethod useragent"),
    (
        Flag,
        "executed executionobserved running blocked denied success successful succeeded established \
        connected complete completed synced redirect isredirect subframe issubframe malicious found known knowngood",
    ),
];

static BY_NAME: LazyLock<FxHashMap<&str, (Column, usize)>> = LazyLock::new(|| {
    let ranked = |&(column, names): &(Column, &'static str)| {
        names.split_ascii_whitespace().enumerate().map(move |(rank, name)| (name, (column, rank)))
    };
    NAMES.iter().flat_map(ranked).collect()
});

#[derive(Clone, Copy)]
pub(crate) struct Meaning {
    pub column: Column,
    /// Lower is preferred.
    pub rank: usize,
    /// Its name says so, as `timestamp_utc` does.
    pub is_utc: bool,
}

pub(crate) fn named(name: &str) -> Option<Meaning> {
    if let Some(&(column, rank)) = BY_NAME.get(name) {
        return Some(Meaning { column, rank, is_utc: false });
    }
    let utc = name.strip_suffix("utc").or(name.strip_suffix("gmt")).or(name.strip_prefix("utc"));
    let rest =
        utc.or(name.strip_suffix("local")).or(name.strip_prefix("local")).or(name.strip_suffix("iso"))?;
    let &(column, rank) = BY_NAME.get(if rest.is_empty() { "time" } else { rest })?;
    matches!(column, Time | Date | Start | End).then_some(Meaning { column, rank, is_utc: utc.is_some() })
}
