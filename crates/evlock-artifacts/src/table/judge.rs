//! Decides a row's kind and outcome from the words in it.

use evlock_core::text::among;

use super::{
    columns::Column,
    words::{self, Ranked},
};
use crate::{Kind, options::Mapping, output::quoted, text::squashed};

/// One cell that says what happened.
pub(super) struct Said<'a> {
    pub column: Column,
    /// The column's squashed name.
    pub name: &'a str,
    pub text: &'a str,
}

#[derive(Clone)]
pub(super) struct Judgement {
    pub kind: Kind,
    pub outcome: Option<&'static str>,
    pub doubt: Option<String>,
}

impl Judgement {
    /// Takes away what the row would prove. `why` is given the kind that is left.
    pub fn doubted(self, why: impl FnOnce(Kind) -> String) -> Self {
        const DENIALS: &str =
            "blocked rejected attempted failed cached interrupted partial subframe redirect synced not_found";
        if self.outcome.is_some_and(|outcome| among(DENIALS, outcome)) {
            return self;
        }
        let kind = if speaks_alone(self.kind) { Kind::Other } else { self.kind };
        Self { kind, outcome: None, doubt: Some(why(kind)) }
    }
}

/// Whether a record of this kind says that something happened even with no outcome.
fn speaks_alone(kind: Kind) -> bool {
    use Kind::*;
    !matches!(kind, Reputation | Visit | Download | Connection | Request | Transfer | Logon | Mail | Other)
}

/// The squashed words of a cell. A yes or a no becomes the column's name, or its denial.
fn phrases(said: &Said, mapping: &Mapping) -> Vec<String> {
    let whole = squashed(said.text);
    if let Some(mapped) = mapping.words.get(&whole) {
        return vec![mapped.clone()];
    }
    match said.column {
        Column::Word if said.name == "rcode" && whole.parse::<u16>().is_ok() => {
            vec![if whole == "0" { "noerror" } else { "failed" }.into()]
        }
        Column::Flag if among("true yes y t 1", &whole) => vec![said.name.into()],
        Column::Flag if !among("false no n f 0", &whole) => vec![format!("{}{whole}", said.name)],
        Column::Flag
            if among(
                "blocked denied synced redirect isredirect subframe issubframe known knowngood",
                said.name,
            ) =>
        {
            Vec::new()
        }
        Column::Flag if said.name.starts_with("succe") => vec!["failed".into()],
        Column::Flag => vec![format!("not{}", said.name)],
        _ => {
            let parts = said.text.split(['|', ';', ',', '/']).map(squashed).filter(|part| !part.is_empty());
            if words::is_known(&whole) { vec![whole] } else { parts.collect() }
        }
    }
}

/// Whether the column says what happened, and not how it ended.
fn names_event(said: &Said, table: Kind) -> bool {
    among(
        "event eventtype eventname activity activitytype actiontype operation observation observationtype",
        said.name,
    ) || said.name == "action" && matches!(table, Kind::Visit | Kind::Download)
}

pub(super) fn judge(table: Kind, cells: &[Said], mapping: &Mapping) -> Judgement {
    let phrases: Vec<(&Said, String)> = cells
        .iter()
        .flat_map(|said| phrases(said, mapping).into_iter().map(move |word| (said, word)))
        .collect();
    let named_in = |column| {
        // A `category` is that of a site, an alert or a start-up entry, and a look-up's `type` that of the file.
        let is_about_row =
            |said: &Said| said.column == Column::Word || table != Kind::Reputation && said.name != "category";
        let mut cells = phrases.iter().filter(|(said, _)| said.column == column && is_about_row(said));
        cells.find_map(|(_, word)| words::event(word))
    };
    let named = named_in(Column::Word).or_else(|| named_in(Column::LooseWord));
    let kind = named.map_or(table, |event| event.kind);
    // The columns of a mixed timeline fit its other rows, and say nothing of this one.
    let is_strange =
        |(said, word): &&(&Said, String)| names_event(said, table) && words::outcome(table, word).is_none();
    if let Some((said, _)) = phrases.iter().find(is_strange).filter(|_| named.is_none()) {
        return Judgement {
            kind: Kind::Other,
            outcome: None,
            doubt: Some(not_understood(said, Kind::Other)),
        };
    }
    let (mut least, mut implied, mut unknown): (Option<Ranked>, _, _) = (None, None, None);
    for (said, word) in &phrases {
        let event = words::event(word).filter(|event| event.kind == kind);
        implied = implied.or(event.and_then(|event| event.implied));
        let is_aside = match said.column {
            Column::Verdict => kind != Kind::Reputation,
            Column::Transition | Column::VisitSource => kind != Kind::Visit,
            Column::HttpStatus => kind != Kind::Request,
            Column::LooseWord => kind == Kind::Reputation,
            Column::Flag if among("malicious known knowngood", said.name) => kind != Kind::Reputation,
            Column::Flag if among("executed executionobserved running", said.name) => {
                !matches!(kind, Kind::Process | Kind::ProcessStart | Kind::Prefetch)
            }
            _ => false,
        };
        let may_be_unknown =
            said.column == Column::LooseWord && matches!(kind, Kind::Dns | Kind::Connection | Kind::Request);
        let confirms = kind == Kind::Process && among("executed executionobserved", word);
        match words::outcome(kind, word).or(event.map(|event| event.said)) {
            _ if is_aside => {}
            Some(Some(ranked)) => least = Some(least.map_or(ranked, |held| held.min(ranked))),
            None if !may_be_unknown && !confirms => unknown = unknown.or(Some(said)),
            _ => {}
        }
    }
    let outcome = least.map(|(_, outcome)| outcome).or(implied);
    let judgement = Judgement { kind, outcome, doubt: None };
    let Some(said) = unknown.filter(|_| kind != Kind::Other || table == Kind::Other) else {
        return judgement;
    };
    judgement.doubted(|kind| not_understood(said, kind))
}

fn not_understood(said: &Said, kind: Kind) -> String {
    format!(
        "{} in column `{}` is not understood, so the row has no {}; name it under `words` in the mapping file",
        quoted(said.text),
        said.name,
        if kind == Kind::Other { "kind" } else { "outcome" }
    )
}
