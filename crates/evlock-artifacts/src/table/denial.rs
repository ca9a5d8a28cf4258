//! Finds a word that gainsays a row, in columns that do not otherwise decide its outcome. Such a column
//! may be about something else, so it takes the outcome away and never gives one.

use evlock_core::text::among;

use super::columns::Column;
use crate::{Field, Kind, fields::is_blank, text::squashed};

const STATUS_STEMS: &str = "status state result action outcome verdict decision disposition response \
    remediat mitigat enforce policy";
/// Parts of names that ask whether it happened.
const QUESTION_STEMS: &str = "observed seen executed execution started launched allowed permitted succe \
    complete connected downloaded confirmed";
/// Parts of names that ask whether it was stopped.
const STOP_STEMS: &str = "block denied prevent quarantin dropped reject fail";
/// Parts of names whose column is filled only when something went wrong.
const FAULT_STEMS: &str = "error exception failurereason failreason failurecode denyreason blockreason";
const NO_FAULT: &str = "0 0x0 00 000 none no false ok success noerror noerrors errorsuccess na";
/// Parts of names that ask whether logging was on.
const LOGGING_STEMS: &str = "enable cover active logging logged collect install avail monitor";
const ASIDE_STEMS: &str = "signature signed signing cert exit transaction interaction errorcontrol";
const STOPPED: &str = "blocked block denied deny prevented prevent quarantined quarantine dropped drop sinkholed \
    sinkhole rejected reject refused failed failure fail error unsuccessful aborted cancelled canceled \
    interrupted disallowed forbidden";

/// How a column can gainsay its row.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum DenialKind {
    Status,
    Question,
    Stop,
    HttpStatus,
    Direction,
    Fault,
    /// A sentence, which may tell of other things too.
    Prose,
    /// An unknown column, in which only the plainest words count.
    Faint,
}

impl DenialKind {
    pub fn of(name: &str, column: Option<Column>) -> Option<Self> {
        let has = |stems: &str| stems.split_ascii_whitespace().any(|stem| name.contains(stem));
        match column {
            Some(Column::Verdict | Column::LooseWord) => Some(Self::Status),
            Some(Column::HttpStatus) => Some(Self::HttpStatus),
            // `observed` may hold a time, or a no.
            Some(Column::Time | Column::Start) if has(QUESTION_STEMS) => Some(Self::Question),
            Some(Column::Plain(Field::Detail)) => Some(Self::Prose),
            Some(_) => None,
            None if name == "ignore" || has(ASIDE_STEMS) => None,
            None if name.ends_with("direction") || name == "dir" => Some(Self::Direction),
            None if has(FAULT_STEMS) => Some(Self::Fault),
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
        let is = |words: &str| among_in_any_case(text, words);
        let is_setting = matches!(kind, Kind::Coverage | Kind::ServiceInstalled | Kind::TaskCreated);
        let asks_if_on = || LOGGING_STEMS.split(' ').any(|stem| name.contains(stem));
        if is_setting
            && (is("disabled off inactive")
                || asks_if_on() && (is("false no n f 0 none partial") || is_denial(text)))
        {
            return true;
        }
        match self {
            Self::Fault => !is_blank(text) && !among(NO_FAULT, &squashed(text)),
            Self::Prose => tells_of_a_stop(text, name == "message"),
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

fn among_in_any_case(word: &str, list: &str) -> bool {
    list.split(' ').any(|known| word.eq_ignore_ascii_case(known))
}

/// Only a log's own message is trusted to mean its event by `failed`: an analyst's note may mean any.
fn tells_of_a_stop(sentence: &str, is_message: bool) -> bool {
    let mut is_negated = false;
    sentence.split_whitespace().any(|word| {
        let word = word.trim_matches(|c: char| c.is_ascii_punctuation());
        let is = |words: &str| among_in_any_case(word, words);
        let stops = is("blocked denied prevented refused rejected access_denied")
            || is_message && is("failed failure");
        let counts = stops && !is_negated;
        is_negated = is("no not never without") || is_negated && is("been be");
        counts
    })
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
    let has = |list: &str| spaced.split(' ').any(|word| among(list, word));
    if has(STOPPED) {
        !among("no not never", spaced.split(' ').next().unwrap_or_default())
    } else {
        has("not never unable cannot")
    }
}
