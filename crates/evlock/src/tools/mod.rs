//! What an agent can do: look at evidence under one root, and test a claim before making it. Nothing
//! here writes under the root or seals a bundle. The public contract is `evlock schema mcp`.

mod claims;
mod evidence;
mod open_case;
mod records;

use std::{path::PathBuf, sync::Arc};

use evlock_core::{Digest, ErrorCode, Result};
use evlock_corpus::TermIndex;
use evlock_store::{Budgets, Memory, Meter, Root};
use open_case::{CASE_SIZE, OpenCase};
use schemars::{JsonSchema, generate::SchemaSettings};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{ask::Pinned, case::CaseOptions};

const MEMORY_FOR_CORPORA: usize = 512 << 20;
const MEMORY_FOR_CODE: usize = 256 << 20;
const MOST_OPEN_CASES: usize = 3;

/// The root, and what its owner has declared of the cases in it.
pub struct ToolContext {
    root: Root,
    /// Its folder is replaced at each call.
    case: CaseOptions,
    /// By their folder, and the digests of the mapping and the rules.
    cases: Memory<(PathBuf, Vec<Option<Digest>>), OpenCase>,
    corpora: Memory<PathBuf, (Pinned, TermIndex)>,
    /// The text of files, in lower case.
    code: Memory<String, String>,
}

pub struct Tool {
    pub name: &'static str,
    pub description: &'static str,
    pub input_schema: Value,
    pub output_schema: Value,
    #[allow(clippy::type_complexity)]
    call: Box<dyn Fn(&ToolContext, Value) -> Result<Value> + Send + Sync>,
}

fn tool<In: DeserializeOwned + JsonSchema + 'static, Out: Serialize + JsonSchema + 'static>(
    name: &'static str,
    description: &'static str,
    run: fn(&ToolContext, In) -> Result<Out>,
) -> Tool {
    let settings = SchemaSettings::draft2020_12;
    Tool {
        name,
        description,
        input_schema: settings().into_generator().into_root_schema_for::<In>().into(),
        output_schema: settings().for_serialize().into_generator().into_root_schema_for::<Out>().into(),
        call: Box::new(move |tool_context, arguments| {
            let arguments = In::deserialize(arguments)
                .map_err(|error| ErrorCode::Invalid.error(format!("the arguments: {error}")))?;
            Ok(serde_json::json!(run(tool_context, arguments)?))
        }),
    }
}

pub fn all() -> Vec<Tool> {
    vec![
        tool("list_sources", "List the files below a folder, with their sizes.", evidence::list_sources),
        tool(
            "search_records",
            "Search the forensic records of a case folder. Cite a record by its id.",
            records::search_records,
        ),
        tool("read_record", "Read one record of a case again from its source's bytes.", records::read_record),
        tool(
            "count_records",
            "Count a case's records by the values of a field, the commonest first.",
            records::count_records,
        ),
        tool(
            "describe_case",
            "List a case's hosts, users, kinds of record, logs with their periods, and gaps; up to 200 of each.",
            records::describe_case,
        ),
        tool("search_code", "Find the lines of source files that hold some text.", evidence::search_code),
        tool(
            "search_corpus",
            "Rank the passages of a text corpus for a question. None means insufficient evidence.",
            evidence::search_corpus,
        ),
        tool("read_span", "Read bytes of a file, by offset or by line.", evidence::read_span),
        tool(
            "pin_quote",
            "Find the exact bytes of a quote in a file, or the nearest text if it is absent.",
            evidence::pin_quote,
        ),
        tool(
            "validate_document",
            "Check that a finding document declares its evidence well, and that it is there.",
            claims::validate_document,
        ),
        tool(
            "check_finding",
            "Check a finding against its evidence, and trace it through the code.",
            claims::check_finding,
        ),
        tool(
            "check_case_claim",
            "Test a typed claim against the evidence rules. A refusal says what is missing, and gives the weaker claim that holds.",
            claims::check_case_claim,
        ),
        tool(
            "evidence_rules",
            "Show which kind of record proves which type of claim.",
            claims::evidence_rules,
        ),
        tool(
            "verify_bundle",
            "Walk a bundle's chain of custody, and replay its checks.",
            claims::verify_bundle,
        ),
        tool("explain_bundle", "Show the chain of custody of one claim in a bundle.", claims::explain_bundle),
    ]
}

impl Tool {
    pub fn call(&self, tool_context: &ToolContext, arguments: Value) -> Result<Value> {
        crate::judging::in_parallel(|| (self.call)(tool_context, arguments))
    }
}

impl ToolContext {
    /// `case.folder` is the root.
    pub fn new(case: CaseOptions) -> Result<Self> {
        Ok(Self {
            root: Root::new(&std::path::absolute(&case.folder).unwrap_or_default(), "root")?,
            case,
            cases: Memory::with_room(MOST_OPEN_CASES * CASE_SIZE + CASE_SIZE / 2),
            corpora: Memory::with_room(MEMORY_FOR_CORPORA),
            code: Memory::with_room(MEMORY_FOR_CODE),
        })
    }

    pub fn root(&self) -> &Root {
        &self.root
    }

    /// The root itself if no path is given.
    fn path(&self, given: Option<&str>) -> Result<PathBuf> {
        self.root.confined(given.unwrap_or("."))
    }

    fn meter(&self) -> Arc<Meter> {
        let mut budgets = Budgets::default();
        budgets.elapsed = Some(std::time::Duration::from_secs(300));
        Arc::new(Meter::start(budgets))
    }
}

#[derive(Deserialize, JsonSchema)]
struct Paging {
    /// The `next_cursor` of the page before.
    cursor: Option<String>,
    /// 20 by default.
    #[schemars(range(min = 1, max = 100))]
    limit: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
struct Page<T> {
    items: Vec<T>,
    /// Null on the last page.
    next_cursor: Option<String>,
    warnings: Vec<String>,
}

impl Paging {
    /// The numbers of the page's items, and of one more that shows whether a page follows.
    fn wanted(&self) -> Result<std::ops::Range<usize>> {
        let first = self
            .cursor
            .as_deref()
            .map_or(Some(0), |cursor| cursor.parse().ok().filter(|&first| first <= 1_000_000));
        match (first, self.limit.unwrap_or(20)) {
            (Some(first), limit @ 1..=100) => Ok(first..first + limit + 1),
            _ => {
                Err(ErrorCode::Usage
                    .error("`limit` must be from 1 to 100, and `cursor` one that a page gave"))
            }
        }
    }

    fn of_all<T>(&self, all: impl IntoIterator<Item = T>) -> Result<Page<T>> {
        let wanted = self.wanted()?;
        Ok(Page::of(all.into_iter().skip(wanted.start).take(wanted.len()).collect(), wanted))
    }
}

impl<T> Page<T> {
    fn of(mut items: Vec<T>, wanted: std::ops::Range<usize>) -> Self {
        let next_cursor = (items.len() == wanted.len()).then(|| (wanted.end - 1).to_string());
        items.truncate(wanted.len() - 1);
        Self { items, next_cursor, warnings: Vec::new() }
    }
}
