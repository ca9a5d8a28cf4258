//! Finds a word that gainsays a row, in columns that do not otherwise decide its outcome. Such a column
//! may be about something else, so it takes the outcome away and never gives one.

use super::columns::Column;
use crate::{
    Kind,
    text::{among, squashed},
};

const STATUS_STEMS: &str = "status state result action outcome verdict decision disposition response \
    remediat mitigat enforce policy";
/// Parts of names that ask whether it happened.
const QUESTION_STEMS: &str = "observed seen executed execution started launched allowed permitted succe \
    complete connected downloaded confirmed";
/// Parts of names that ask whether it was stopped.
const STOP_STEMS: &str = "block denied prevent quarantin dropped reject fail";
const ASIDE_STEMS: &str = "signature signed signing cert exit transaction interaction";
const STOPPED: &str = "blocked block denied deny prevented prevent quarantined quarantine dropped drop sinkholed \
    sinkhole rejected reject refused failed failure fail error unsuccessful aborted cancelled canceled \
    interrupted disallowed forbidden";

/// How a column can gainsay its row.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Voice {
    Status,
    Question,
    Stop,
    HttpStatus,
    Direction,
    /// An unknown column, in which only the plainest words count.
    Faint,
}

impl Voice {
    pub fn of(name: &str, column: Option<Column>) -> Option<Self> {
        let has = |stems: &str| stems.split_ascii_whitespace().any(|stem| name.contains(stem));
        match column {
            Some(Column::Verdict | Column::LooseWord) => Some(Self::Status),
            Some(Column::HttpStatus) => Some(Self::HttpStatus),
            // `observed` may hold a time, or a no.
            Some(Column::Time | Column::Start) if has(QUESTION_STEMS) => Some(Self::Question),
            Some(_) => None,
            None if name == "ignore" || has(ASIDE_STEMS) => None,
            None if name.ends_with("direction") || name == "dir" => Some(Self::Direction),
            None if has(STOP_STEMS) => Some(Self::Stop),
            None if name == "act" || has(STATUS_STEMS) => Some(Self::Status),
            None if name == "ran" || has(QUESTION_STEMS) => Some(Self::Question),
            None => Some(Self::Faint),
        }
    }

    /// Whether `text`, in the column `name`, says that no event of this kind took place.
    pub fn denies(self, name: &str, text: &str, kind: Kind) -> bool {
        let is_run = matches!(kind, Kind::Process | Kind::ProcessStart | Kind::Prefetch);
        let is_beside_the_point = name.starts_with("execut") && !is_run && kind != Kind::Coverage;
        if is_beside_the_point || matches!(kind, Kind::Reputation | Kind::LogGap | Kind::Other) {
            return false;
        }
        let is = |words: &str| words.split(' ').any(|word| text.eq_ignore_ascii_case(word));
        match self {
            Self::Faint => is("blocked denied prevented quarantined"),
            Self::HttpStatus => kind == Kind::Download && text.parse().is_ok_and(|code: u16| code >= 400),
            Self::Direction => {
                kind == Kind::Download
                    && (squashed(text).starts_with("up") || is("out outbound outgoing egress sent"))
            }
            Self::Stop => is("true yes y t 1") || is_denial(text),
            Self::Question => is("false no n f 0 none") || is_denial(text),
            Self::Status => is("false no") || is_denial(text),
        }
    }
}

/// Whether a phrase says that something was stopped or did not happen. `not blocked` says neither.
pub(crate) fn is_denial(phrase: &str) -> bool {
    let mut spaced = String::with_capacity(phrase.len());
    let mut previous = ' ';
    for letter in phrase.chars() {
        spaced.extend((letter.is_uppercase() && previous.is_lowercase()).then_some(' '));
        spaced.push(if letter.is_alphanumeric() { letter.to_ascii_lowercase() } else { ' ' });
        previous = letter;
    }
    let has = |list: &str| spaced.split(' ').any(|word| among(word, list));
    if has(STOPPED) {
        !among(spaced.split(' ').next().unwrap_or_default(), "no not never")
    } else {
        has("not never unable cannot")
    }
}
