//! Which check a finding gets: by its hint, then its CWE, then its wording.

use evlock_core::Finding;

use crate::models::{Class, Reading, classes, vocabulary};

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

pub(super) struct Choice {
    pub method: Method,
    /// The classes of data-flow bug that the finding claims.
    pub classes: Vec<&'static Class>,
    /// Whether anything says what kind of finding it is.
    pub has_category: bool,
    /// All its words, in lower case with single spaces around each.
    pub wording: String,
}

pub(super) fn spaced(text: &str) -> String {
    let lower = text.to_lowercase();
    let words: Vec<_> =
        lower.split(|c: char| !c.is_alphanumeric() && c != '+').filter(|word| !word.is_empty()).collect();
    format!(" {} ", words.join(" "))
}

/// Where the first of `words` begins a word of `wording`.
fn first_mention(words: &[String], wording: &str) -> Option<usize> {
    let mut starts = wording.match_indices(' ').map(|(at, _)| at + 1).filter(|&at| at < wording.len());
    let begins = |word: &String, rest: &[u8]| {
        word.as_bytes().first() == rest.first() && rest.starts_with(word.as_bytes())
    };
    starts.find(|&at| words.iter().any(|word| begins(word, &wording.as_bytes()[at..])))
}

pub(super) fn choose(finding: &Finding) -> Choice {
    let text =
        |excerpt: &Option<evlock_core::Excerpted>| excerpt.as_ref().map_or("", |text| &text.0).to_owned();
    // A rule's folders name its topic loosely; its last part says what it looks for.
    let rule = finding.rule.as_deref().unwrap_or_default().rsplit('.').next().unwrap_or_default();
    let hint = spaced(&text(&finding.verification_hint));
    let wording = spaced(&format!("{rule} {} {} {hint}", finding.statement, text(&finding.prose)));
    let known = vocabulary();
    let others: [(&Reading, Method); 4] = [
        (&known.call_site, Method::CallSite),
        (&known.error, Method::ErrorPropagation),
        (&known.hotpath, Method::Hotpath),
        (&known.other, Method::PatternSearch),
    ];
    let has_cwe = |listed: &[u32]| finding.cwe.iter().any(|cwe| listed.contains(cwe));
    let mut worded: Vec<(usize, &Class)> =
        classes().iter().filter_map(|class| Some((first_mention(&class.words, &wording)?, class))).collect();
    worded.sort_by_key(|mention| mention.0);
    let labelled: Vec<&Class> = classes().iter().filter(|class| has_cwe(&class.cwe)).collect();

    let by_hint = Method::ALL.into_iter().find(|method| hint.contains(&spaced(method.id())));
    let by_cwe = match () {
        () if first_mention(&known.not_data_flow, &wording).is_some() => Some(Method::PatternSearch),
        () if !labelled.is_empty() => Some(Method::ExecutionTrace),
        () => others.iter().find(|(reading, _)| has_cwe(&reading.cwe)).map(|other| other.1),
    };
    // The kind that is named first is the one that the finding is about; the rest are its consequences.
    let mentions = others
        .iter()
        .filter_map(|(reading, method)| Some((first_mention(&reading.words, &wording)?, *method)));
    let by_wording = mentions
        .chain(worded.first().map(|mention| (mention.0, Method::ExecutionTrace)))
        .min_by_key(|mention| mention.0);
    let vaguely = (has_cwe(&known.data_flow.cwe)
        || first_mention(&known.data_flow.words, &wording).is_some())
    .then_some(Method::ExecutionTrace);
    let method = by_hint.or(by_cwe).or(by_wording.map(|mention| mention.1)).or(vaguely);
    let mut classes = labelled;
    // The wording adds a class only where there is none, or where it is kin to the label.
    let adds =
        |class: &Class| classes.is_empty() || classes.iter().any(|labelled| labelled.kin.fit(&class.name));
    classes.extend(worded.first().map(|mention| mention.1).filter(|class| adds(class)));
    let is_unlabelled = finding.cwe.is_empty();
    Choice {
        method: method.unwrap_or(if is_unlabelled && wording.split_whitespace().count() <= 3 {
            Method::ExecutionTrace
        } else {
            Method::PatternSearch
        }),
        has_category: method.is_some() || !is_unlabelled || finding.rule.is_some(),
        classes,
        wording,
    }
}
