//! Tells a file's format from its content.

use evlock_core::{Result, text::Encoding};

use crate::{
    Options, Source,
    browser::Database,
    collection::settings::Setting,
    explorer::{
        jump_list::JumpList,
        link::{self, Shortcut},
        recycle_bin::RecycleBin,
    },
    format::Format,
    host::{
        auditd::Auditd, crontab::Crontab, history::History, listing::Listing, logins::Logins,
        prefetch::Prefetch, syslog::Syslog, units::ServiceUnit,
    },
    json::Json,
    mail::{Mail, is_common_header},
    network::{
        flows::Capture,
        sockets::Sockets,
        web::{AccessLog, W3c},
        zeek::ZeekText,
    },
    ntfs::{journal::ChangeJournal, table::FileTable},
    registry::Hive,
    table::{csv::Csv, pairs::Pairs},
    text::Head,
    windows::{evtx::Evtx, xml::Xml},
};

pub(crate) const EMPTY: &str = "it is empty";
pub(crate) const GROUND_TRUTH: &str = "it is ground truth, and no artifact";

fn boxed(format: impl Format + 'static) -> Box<dyn Format> {
    Box::new(format)
}

/// The format, or why the file is skipped.
pub(crate) fn recognise(source: &Source, options: &Options) -> Result<Result<Box<dyn Format>, &'static str>> {
    let evidence = &*source.evidence;
    let magic = evidence.read(0..4104)?;
    let has = |offset: usize, mark: &[u8]| magic.get(offset..).is_some_and(|rest| rest.starts_with(mark));
    Ok(match () {
        () if magic.is_empty() => Err(EMPTY),
        () if has(0, b"ElfFile\0") || has(4096, b"ElfChnk\0") => Ok(boxed(Evtx)),
        () if has(0, b"SQLite format 3\0") => Ok(boxed(Database)),
        () if has(1, b"\0\0\0SCCA") || has(0, b"MAM\x04") || has(0, b"MAM\x84") => Ok(boxed(Prefetch)),
        () if Capture::recognise(&magic) => Ok(boxed(Capture)),
        () if has(0, b"\x37\x7f\x06") => Err("it is a write-ahead log, which is read with its database"),
        () if has(0, b"regf") && !has(28, &[0; 4]) => {
            Err("it is a transaction log, which is read with its hive")
        }
        () if has(0, b"regf") => Ok(boxed(Hive::default())),
        () if let Some(table) = FileTable::recognise(&magic) => Ok(boxed(table)),
        () if has(0, link::MAGIC) => Ok(boxed(Shortcut)),
        () if let Some(list) = JumpList::recognise(source, &magic) => Ok(boxed(list)),
        () if has(0, b"\xd0\xcf\x11\xe0") => Err("it is an Office or Outlook file; save it as .eml or CSV"),
        () if has(0, b"LPKSHHRH") => Err("it is systemd's journal; export it with journalctl -o json"),
        () if let Some(bin) = RecycleBin::recognise(&magic, evidence.size()) => Ok(boxed(bin)),
        () if let Some(logins) = Logins::recognise(&magic) => Ok(boxed(logins)),
        () if let Some(journal) = ChangeJournal::recognise(evidence)? => Ok(boxed(journal)),
        () if let Some(setting) = Setting::recognise(source)? => Ok(boxed(setting)),
        () if has(0, b"\xff\xfe\0\0") || has(0, b"\0\0\xfe\xff") => Err("it is UTF-32; save it as UTF-8"),
        () => recognise_text(source, options)?.ok_or(match evidence.encoding()? {
            Encoding::Binary => "its first bytes are of no known binary format",
            _ if memchr::memmem::find(&magic, b"expected_claims").is_some() => GROUND_TRUTH,
            _ if magic.trim_ascii_start().starts_with(b"{") => {
                "its first JSON objects are damaged, or of no known shape"
            }
            _ if has_mail_header(&magic) => {
                "it looks like mail, but does not begin with headers such as From and Date"
            }
            _ if magic.iter().any(|byte| b",;\t|".contains(byte)) => {
                "its first lines are of no known format; if it is a table, name its columns in a mapping file"
            }
            _ => "its first lines are of no known format",
        }),
    })
}

fn has_mail_header(start: &[u8]) -> bool {
    String::from_utf8_lossy(start)
        .lines()
        .filter_map(|line| line.split_once(':'))
        .any(|(name, _)| is_common_header(name))
}

fn recognise_text(source: &Source, options: &Options) -> Result<Option<Box<dyn Format>>> {
    let Source { evidence, origin, .. } = source;
    let head = Head::of(evidence)?;
    // Anything may be typed into a shell, so these go by their names first.
    let named = (History::recognise(origin, &head).map(boxed))
        .or_else(|| Crontab::recognise(origin, &head).map(boxed))
        .or_else(|| ServiceUnit::recognise(origin, &head).map(boxed));
    if named.is_some() {
        return Ok(named);
    }
    // A log with a run of zeroes in it looks binary, so the formats with a firm mark are tried anyway.
    let marked = Json::recognise(evidence, &head, options)?
        .map(boxed)
        .or_else(|| Xml::recognise(&head).map(boxed))
        .or_else(|| ZeekText::recognise(&head).map(boxed))
        .or_else(|| W3c::recognise(&head).map(boxed))
        .or_else(|| AccessLog::recognise(&head).map(boxed))
        .or_else(|| Mail::recognise(&head).map(boxed))
        .or_else(|| Auditd::recognise(&head).map(boxed));
    let is_other_json = || head.text.trim_start().starts_with('{');
    if marked.is_some() || head.storage.encoding == Encoding::Binary || is_other_json() {
        return Ok(marked);
    }
    let loose = Sockets::recognise(&head)
        .map(boxed)
        .or_else(|| Listing::recognise(&head).map(boxed))
        .or_else(|| Syslog::recognise(&head).map(boxed))
        .or_else(|| Pairs::recognise(&head, options).map(boxed));
    match loose {
        Some(format) => Ok(Some(format)),
        None => Ok(Csv::recognise(evidence, &head, options)?.map(boxed)),
    }
}
