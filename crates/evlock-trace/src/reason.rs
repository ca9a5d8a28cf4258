//! Why a trace leaves a finding open.

/// `docs/reference/tracing.md` lists the codes, which do not change.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reason {
    NoLine,
    NoClass,
    NoDataFlow,
    NoSink,
    OtherSink,
    OtherClass,
    OtherClaim,
    UncertainPlace,
    SyntaxError,
    UnmodelledCall,
    UnmodelledArgument,
    UnreadCode,
    UnknownCallers,
    UncertainCheck,
    UncertainStep,
    UncertainContext,
    UncertainReply,
    UncertainSink,
    WeakSource,
    NamedSource,
    StoredData,
    UnsettledChoice,
    Imprecise,
    SharedState,
    Redefined,
    BudgetExhausted,
}

impl Reason {
    /// Its code, and what would settle a finding that it leaves open.
    pub fn explained(self) -> (&'static str, &'static str) {
        match self {
            Self::NoLine => ("no_line", "give the finding a line"),
            Self::NoClass => ("no_class", "give the finding a CWE, and check it by hand"),
            Self::NoDataFlow => ("no_data_flow", "reproduce it with `evlock triage`, or check it by hand"),
            Self::NoSink => (
                "no_sink",
                "point the finding at the dangerous call, or name that call as a sink with --models",
            ),
            Self::OtherSink => {
                ("other_sink", "give the finding the line and columns of the call that it means")
            }
            Self::OtherClass => (
                "other_class",
                "correct the finding's CWE, or report what the call takes as a finding of its own",
            ),
            Self::OtherClaim => {
                ("other_claim", "give each bug a finding with its own CWE, or judge it by reading the code")
            }
            Self::UncertainPlace => (
                "uncertain_place",
                "give the finding the exact path and line, or check the commit that was scanned",
            ),
            Self::SyntaxError => ("syntax_error", "correct the syntax, or check the finding by hand"),
            Self::UnmodelledCall => (
                "unmodelled_call",
                "describe the call with --models: as a source, a sanitiser, a propagator, or `inert`",
            ),
            Self::UnmodelledArgument => (
                "unmodelled_argument",
                "give the argument a role with --models: `arguments` if it does harm, `data` if not",
            ),
            Self::UnreadCode => {
                ("unread_code", "make the file readable as source, or describe the function with --models")
            }
            Self::UnknownCallers => (
                "unknown_callers",
                "name the function in the finding's `entry_points` if its callers are untrusted, or check its argument in it",
            ),
            Self::UncertainCheck => {
                ("uncertain_check", "read the check; if it is whole, name it as a guard with --models")
            }
            Self::UncertainStep => (
                "uncertain_step",
                "read the step; if it makes the value safe, name it as a sanitiser with --models",
            ),
            Self::UncertainContext => (
                "uncertain_context",
                "allow only a number or a fixed list of values there, or move the value to where it is data",
            ),
            Self::UncertainReply => (
                "uncertain_reply",
                "set one constant Content-Type before the body, or look at the header that is sent",
            ),
            Self::UncertainSink => (
                "uncertain_sink",
                "read how the call is configured and what it is given; its arguments alone do not decide",
            ),
            Self::WeakSource => (
                "weak_source",
                "find out how much of the value a client can set, and model it as a source or as trusted",
            ),
            Self::NamedSource => (
                "named_source",
                "check again with `--untrusted environment` if an attacker can set it, or dismiss the finding",
            ),
            Self::StoredData => {
                ("stored_data", "find out who can write the column, or check again with `--untrusted stored`")
            }
            Self::UnsettledChoice => {
                ("unsettled_choice", "work out the condition by hand, or write it more simply")
            }
            Self::Imprecise => {
                ("imprecise_trace", "follow the partial path by hand; the trace lost track of a value")
            }
            Self::SharedState => (
                "shared_state",
                "keep the value in a local variable or a constant, or read all the code that sets it",
            ),
            Self::Redefined => ("redefined_library", "read what the project puts in the library's place"),
            Self::BudgetExhausted => {
                ("budget_exhausted", "raise --max-files, or follow the partial path by hand")
            }
        }
    }
}
