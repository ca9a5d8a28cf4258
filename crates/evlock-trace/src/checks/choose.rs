//! Which check a finding gets: by its hint, then its CWE, then its wording.

use evlock_core::Finding;

use super::wording::{first_mention, mentions, spaced, without_denied};
use crate::models::{Class, Reading, classes, vocabulary};

const MOST_PATHS: usize = 8;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Method {
    ExecutionTrace,
    CallSite,
    ErrorPropagation,
    Hotpath,
    PatternSearch,
}

impl Method {
    /// The commonest first: each check in turn calls [`choose`], until the chosen one has run.
    pub const ALL: [Self; 5] =
        [Self::ExecutionTrace, Self::PatternSearch, Self::CallSite, Self::ErrorPropagation, Self::Hotpath];

    pub fn id(self) -> &'static str {
        match self {
            Self::ExecutionTrace => "execution_trace",
            Self::CallSite => "call_site_check",
            Self::ErrorPropagation => "error_propagation",
            Self::Hotpath => "hotpath_analysis",
            Self::PatternSearch => "pattern_search",
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Reservation {
    pub why: &'static str,
    /// Whether the finding may be about the other bug alone, so that a path does not show it either.
    pub replaces_injection: bool,
}

pub(super) struct Choice {
    pub method: Method,
    /// The classes of data-flow bug that the finding claims.
    pub classes: Vec<&'static Class>,
    /// Why a safe sink would not show the finding to be false.
    pub reservation: Option<Reservation>,
    /// Whether anything says what kind of finding it is.
    pub has_category: bool,
    /// All its words, in lower case with single spaces around each.
    pub wording: String,
}

pub(super) fn choose(finding: &Finding) -> Choice {
    let text =
        |excerpt: &Option<evlock_core::Excerpted>| excerpt.as_ref().map_or("", |text| &text.0).to_owned();
    // A rule's folders name its topic loosely; its last part says what it looks for.
    let rule = finding.rule.as_deref().unwrap_or_default().rsplit('.').next().unwrap_or_default();
    let hint = spaced(&text(&finding.verification_hint));
    let mut prose = format!("{} {}", finding.statement, text(&finding.prose));
    // The name of a file, such as `permissions/views.py`, claims nothing.
    for location in finding.locations.iter().take(MOST_PATHS).filter(|location| location.path.contains('.')) {
        prose = prose.replace(&location.path, " ");
    }
    let wording = spaced(&format!("{rule} {prose} {hint}"));
    let names_class = classes().iter().any(|class| first_mention(&class.words, &wording).is_some());
    let wording = classes().iter().fold(wording, |wording, class| without_denied(&class.words, wording));
    let known = vocabulary();
    let says = |words: &[String]| first_mention(words, &wording).is_some();
    let has_cwe = |listed: &[u32]| finding.cwe.iter().any(|cwe| listed.contains(cwe));
    let first_class = |words: fn(&Class) -> &[String]| {
        let mentioned = |class| Some((first_mention(words(class), &wording)?, class));
        classes().iter().filter_map(mentioned).min_by_key(|mention| mention.0)
    };
    let (named, topic) = (first_class(|class| &class.words), first_class(|class| &class.topics));
    let labelled: Vec<&Class> = classes().iter().filter(|class| has_cwe(&class.cwe)).collect();
    let others: [(&Reading, Method); 4] = [
        (&known.call_site, Method::CallSite),
        (&known.error, Method::ErrorPropagation),
        (&known.hotpath, Method::Hotpath),
        (&known.other, Method::PatternSearch),
    ];
    // Beside the name of a class, some words of other bugs only describe the injection.
    let is_outcome = |at: usize| known.outcomes.iter().any(|outcome| wording[at..].starts_with(outcome));
    let other_bug = mentions(&known.other.words, &wording)
        .map(|(at, _)| at)
        .find(|&at| named.is_none() || !is_outcome(at));
    let names_other_bug = other_bug.is_some();
    let claims_flow = says(&known.injection) || says(&known.input) && says(&known.reaching);

    let by_hint = Method::ALL.into_iter().find(|method| hint.contains(&spaced(method.id())));
    let by_cwe = match () {
        () if says(&known.not_data_flow) => Some(Method::PatternSearch),
        () if !labelled.is_empty() => Some(Method::ExecutionTrace),
        () => others.iter().find(|(reading, _)| has_cwe(&reading.cwe)).map(|other| other.1),
    };
    // The kind that is named first is the one that the finding is about; the rest are its consequences.
    let by_wording = (others.iter())
        .filter(|(_, method)| *method != Method::Hotpath || says(&known.cost) && !names_other_bug)
        .filter_map(|&(reading, method)| match method {
            Method::PatternSearch => Some((other_bug?, method)),
            _ => Some((first_mention(&reading.words, &wording)?, method)),
        })
        .chain(
            (named
                .into_iter()
                .chain(topic.filter(|_| claims_flow && (!names_other_bug || says(&known.injection)))))
            .map(|mention| (mention.0, Method::ExecutionTrace)),
        )
        .min_by_key(|mention| mention.0);
    let vaguely = (has_cwe(&known.data_flow.cwe) || says(&known.data_flow.words) || topic.is_some())
        .then_some(Method::ExecutionTrace);
    let method = by_hint.or(by_cwe).or(by_wording.map(|mention| mention.1)).or(vaguely);

    let has_foreign_cwe = finding.cwe.iter().any(|cwe| !known.data_flow.cwe.contains(cwe));
    // Input often does reach a call harmlessly, on the way to the bug that the rest of the sentence is about.
    let claims_only_flow = claims_flow && (topic.is_some() || says(&known.injection)) && !says(&known.asides);
    let reservation = match () {
        () if has_cwe(&known.other.cwe) => Some("the finding also names a weakness that is not data flow"),
        () if says(&known.beyond_sink) => Some("the finding says that the harm is done past this call"),
        // A scanner's advice on an injection speaks of much else, so with a label only a lone other bug counts.
        () if names_other_bug
            && (labelled.is_empty() || named.is_none() && !claims_flow && finding.rule.is_none()) =>
        {
            Some("the finding speaks of a bug that is not data flow")
        }
        () if labelled.is_empty()
            && by_hint.is_none()
            && (has_foreign_cwe || named.is_none() && !claims_only_flow) =>
        {
            Some("the finding does not plainly claim an injection")
        }
        () => None,
    };
    let states_injection = !labelled.is_empty() || named.is_some() || claims_only_flow || by_hint.is_some();
    let replaces_injection = !states_injection && (names_other_bug || has_cwe(&known.other.cwe));
    let reservation = reservation.map(|why| Reservation { why, replaces_injection });
    let mut classes = labelled;
    // The wording adds a class only where there is none, or where it is kin to the label.
    let adds =
        |class: &Class| classes.is_empty() || classes.iter().any(|labelled| labelled.kin.fit(&class.name));
    classes.extend(named.or(topic).map(|mention| mention.1).filter(|class| adds(class)));
    let is_unlabelled = finding.cwe.is_empty();
    Choice {
        method: method.unwrap_or(if is_unlabelled && wording.split_whitespace().count() <= 3 {
            Method::ExecutionTrace
        } else {
            Method::PatternSearch
        }),
        has_category: method.is_some()
            || names_class
            || says(&known.hotpath.words)
            || !is_unlabelled
            || finding.rule.is_some(),
        classes,
        reservation,
        wording,
    }
}
