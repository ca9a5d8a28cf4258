//! Looks through an archive before anything could unpack it. Nothing is written to disk here.

use std::io::{Cursor, Read};

use evlock_core::{Cause, ErrorCode, text::shortened};
use flate2::read::MultiGzDecoder;

pub const LARGEST_ATTACHMENT: u64 = 64 << 20;
const MOST_UNPACKED: u64 = 256 << 20;
/// A bomb is also what unpacks to more than this, and to more than `MOST_RATIO` times its size.
const FREELY_UNPACKED: u64 = 16 << 20;
const MOST_RATIO: u64 = 100;
const MOST_ENTRIES: usize = 10_000;
const DEEPEST: usize = 4;

pub(crate) type Members = Vec<(String, Vec<u8>)>;

struct Allowance {
    /// What `bytes` began as.
    limit: u64,
    bytes: u64,
    entries: usize,
}

/// The files in an archive, none for any other file, or why it is unsafe.
pub(crate) fn preflight(bytes: &[u8]) -> Result<Members, Cause> {
    let allowed = (bytes.len() as u64 * MOST_RATIO).clamp(FREELY_UNPACKED, MOST_UNPACKED);
    open(bytes, 0, &mut Allowance { limit: allowed, bytes: allowed, entries: MOST_ENTRIES })
}

/// Whether `path` leaves the folder that it is unpacked in, on any system.
pub(crate) fn escapes(path: &str) -> bool {
    path.starts_with(['/', '\\'])
        || path.as_bytes().get(1) == Some(&b':')
        || path.split(['/', '\\']).any(|part| part == "..")
}

fn link_escapes(path: &str, target: &str) -> bool {
    let ups = target.split('/').take_while(|&part| part == "..").count();
    let depth = path.split('/').filter(|&part| !matches!(part, "" | ".")).count().saturating_sub(1);
    ups > depth || escapes(&target[(3 * ups).min(target.len())..])
}

impl Allowance {
    /// A damaged entry gives what can be read of it: a malformed archive may be the very input to test.
    fn read(&mut self, name: &str, reader: impl Read) -> Result<Vec<u8>, Cause> {
        if escapes(name) {
            return Err(
                ErrorCode::NotAllowed.because(format!("its entry {} leaves its folder", shortened(name, 80)))
            );
        }
        self.entries = self.entries.checked_sub(1).ok_or(
            ErrorCode::OverLimit.because(format!("it is a bomb: it has over {MOST_ENTRIES} entries")),
        )?;
        let mut bytes = Vec::new();
        let _ = reader.take(self.bytes + 1).read_to_end(&mut bytes);
        self.bytes = self.bytes.checked_sub(bytes.len() as u64).ok_or_else(|| {
            ErrorCode::OverLimit.because(format!(
                "it is a bomb: it unpacks past the limit of {} MiB for its size",
                self.limit >> 20
            ))
        })?;
        Ok(bytes)
    }
}

fn open(bytes: &[u8], depth: usize, allowance: &mut Allowance) -> Result<Members, Cause> {
    let (mut members, mut links) = (Members::new(), Vec::new());
    if bytes.starts_with(b"\x1f\x8b") {
        members.push((String::new(), allowance.read("", MultiGzDecoder::new(bytes))?));
    } else if bytes.get(257..262) == Some(b"ustar") {
        for entry in tar::Archive::new(bytes).entries().into_iter().flatten().map_while(Result::ok) {
            let (name, kind) =
                (String::from_utf8_lossy(&entry.path_bytes()).into_owned(), entry.header().entry_type());
            if let Some(target) = entry.link_name_bytes() {
                let from = if kind.is_hard_link() { String::new() } else { name.clone() };
                links.push((from, String::from_utf8_lossy(&target).into_owned()));
            }
            let content = allowance.read(&name, entry)?;
            members.extend(kind.is_file().then_some((name, content)));
        }
    } else if let Ok(mut archive) = zip::ZipArchive::new(Cursor::new(bytes)) {
        for index in 0..archive.len() {
            let Ok(raw) = archive.by_index_raw(index) else { continue };
            let (name, is_link, is_file) =
                (String::from_utf8_lossy(raw.name_raw()).into_owned(), raw.is_symlink(), raw.is_file());
            let stated = raw.size();
            drop(raw);
            let content = match archive.by_index(index) {
                Ok(entry) => allowance.read(&name, entry)?,
                // Encrypted, or packed in a way that is not read here: only its stated size can be judged.
                Err(_) => allowance.read(&name, std::io::repeat(0).take(stated)).map(|_| Vec::new())?,
            };
            links.extend(is_link.then(|| (name.clone(), String::from_utf8_lossy(&content).into_owned())));
            members.extend(is_file.then_some((name, content)));
        }
    }
    if let Some((name, _)) = links.iter().find(|(name, target)| link_escapes(name, target)) {
        return Err(ErrorCode::NotAllowed
            .because(format!("its link {} points out of its folder", shortened(name, 80))));
    }
    if depth >= DEEPEST && !members.is_empty() {
        return Err(
            ErrorCode::OverLimit.because(format!("it is a bomb: archives nest more than {DEEPEST} deep"))
        );
    }
    for (name, content) in &members {
        let inner = open(content, depth + 1, allowance)?;
        if name.is_empty() {
            return Ok(inner);
        }
    }
    Ok(members)
}
