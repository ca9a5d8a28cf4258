//! The files that a mail carries, or that its headers say it carried.

use evlock_core::{Digest, text::among};
use mail_parser::{
    Encoding, Message, MimeHeaders,
    decoders::{base64::base64_decode, quoted_printable::quoted_printable_decode},
};
use md5::{Digest as _, Md5};
use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};

use super::{MOST_ATTACHMENTS, auth::Header};
use crate::{
    Field, Kind, Record,
    fields::hash_field,
    output::Output,
    text::{hex, squashed},
};

pub(super) fn carried(message: &Message, out: &mut Output) -> Vec<Record> {
    let mut files = Vec::new();
    for part in message.attachments().take(MOST_ATTACHMENTS + 1) {
        let mut file = Record::new(Kind::Attachment);
        file.set(Field::Name, part.attachment_name().map(crate::fields::file_name));
        // The parser turns text into UTF-8, which would change its hash.
        let stored = message.raw_message().get(part.offset_body as usize..part.offset_end as usize);
        let content = stored.filter(|_| !part.is_encoding_problem).and_then(|stored| match part.encoding {
            Encoding::Base64 => base64_decode(stored),
            Encoding::QuotedPrintable => quoted_printable_decode(stored),
            Encoding::None => Some(stored.to_vec()),
        });
        match content {
            Some(content) if content.is_empty() => {}
            Some(content) => {
                file.set(Field::Sha256, &*Digest::of(&content).short(64));
                file.set(Field::Sha1, &*hex(digest(&SHA1_FOR_LEGACY_USE_ONLY, &content).as_ref()));
                file.set(Field::Md5, &*hex(&Md5::digest(&content)));
            }
            None => out.note("an attachment is cut or damaged, so it has no hash"),
        }
        if part.is_message() {
            out.note("an attached mail is hashed but not opened; save it as a file of its own");
        }
        files.push(file);
    }
    files
}

/// From headers such as `X-Attachment-Name` and `X-Attachment-SHA256`. A repeated one begins the next file.
pub(super) fn declared(headers: &[Header], out: &mut Output) -> Vec<Record> {
    let mut files: Vec<(String, Record)> = Vec::new();
    let mut seen: Vec<(String, String)> = Vec::new();
    let mut last = String::new();
    for (name, value) in headers {
        if files.len() > MOST_ATTACHMENTS {
            break;
        }
        let Some((_, rest)) = name.split_once("attachment") else { continue };
        let is_number = |word: &&str| word.bytes().all(|byte| byte.is_ascii_digit());
        let (numbers, words): (Vec<&str>, Vec<&str>) = rest.split(['-', '_']).partition(is_number);
        let (mut number, mut what) = (numbers.concat(), squashed(&words.concat()));
        if what == "sha" {
            what += &std::mem::take(&mut number);
        }
        if among("name filename file s", &what) {
            what.clear();
        } else if !what.is_empty() && !among("sha256 sha1 md5 hash", &what) {
            continue;
        }
        let key = (number.clone(), what.clone());
        if what == last && seen.contains(&key) && number.is_empty() && seen.len() == 1 && headers_mix(headers)
        {
            out.note("attachment names and hashes are listed apart, so they are not paired");
            return unpaired(headers);
        }
        let is_repeat = seen.contains(&key);
        if is_repeat {
            seen.retain(|(held, _)| *held != number);
        }
        let index =
            files.iter().rposition(|(held, _)| *held == number).filter(|_| !is_repeat).unwrap_or_else(|| {
                files.push((number, Record::new(Kind::Attachment)));
                files.len() - 1
            });
        describe(&mut files[index].1, &what, value);
        seen.push(key);
        last = what;
    }
    // The caller tells a cut by the count.
    let is_cut = files.len() > MOST_ATTACHMENTS;
    files.into_iter().map(|(_, file)| file).filter(|file| is_cut || !file.fields.is_empty()).collect()
}

fn hash_headers(headers: &[Header]) -> impl Iterator<Item = &Header> {
    let is_hash = |name: &str| ["sha", "md5", "hash"].iter().any(|word| name.contains(word));
    headers.iter().filter(move |(name, _)| name.contains("attachment") && is_hash(name))
}

fn name_headers(headers: &[Header]) -> impl Iterator<Item = &Header> {
    headers.iter().filter(|(name, _)| {
        name.ends_with("attachment") || name.contains("attachment") && name.ends_with("name")
    })
}

fn headers_mix(headers: &[Header]) -> bool {
    hash_headers(headers).next().is_some() && name_headers(headers).next().is_some()
}

fn unpaired(headers: &[Header]) -> Vec<Record> {
    let described = name_headers(headers)
        .map(|header| ("", header))
        .chain(hash_headers(headers).map(|header| ("hash", header)));
    let file = |(what, (_, value)): (&str, &Header)| {
        let mut file = Record::new(Kind::Attachment);
        describe(&mut file, what, value);
        file
    };
    described.map(file).collect()
}

/// `what` is empty for a name, which may be followed by hashes: `a.zip; sha256=…`.
fn describe(file: &mut Record, what: &str, value: &str) {
    if !what.is_empty() {
        return file.set_hashes(value);
    }
    for (index, piece) in value.split(';').map(str::trim).enumerate() {
        match piece.split_once('=') {
            Some((key, name)) if among("name filename", &squashed(key)) => _ = file.set(Field::Name, name),
            Some(_) => file.set_hashes(piece),
            None if hash_field(piece).is_some() => file.set_hashes(piece),
            None if index == 0 && !among("none no yes true false 0", &squashed(piece)) => {
                _ = file.set(Field::Name, piece)
            }
            None => {}
        }
    }
}
