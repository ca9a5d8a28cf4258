//! The claims of a corpus run, as sealing and verifying see them.

use std::{collections::BTreeMap, sync::Arc};

use evlock_core::{
    Asked, Cause, ClaimVerdict, Digest, Docket, Error, Evidence, Excerpted, Extras, Finding, InputSpan,
    Materials, Place, Policy, Reference, Result, Search, UniqueIds, Verdict, data, judge,
    text::{counted, escaped, fenced, shortened},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{
    Passage,
    answer::{Citation, Statement, Unit, read_answer},
    checks::{Cited, Enough, checks},
    rank,
};

pub const OUTPUTS: [&str; 2] = ["answer.md", "provenance.json"];
const INSUFFICIENT: &str = "insufficient evidence";

/// What is asked: the content of a `--spec` file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Spec {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub question: Option<String>,
    /// More of them, for one pass over the corpus.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub questions: Vec<String>,
    /// How many passages each gets, from 1 to 100.
    #[serde(deserialize_with = "data::whole")]
    pub top_k: usize,
    /// The longest passage, from 100 to 100,000.
    #[serde(deserialize_with = "data::whole")]
    pub chunk_bytes: usize,
}

impl Default for Spec {
    fn default() -> Self {
        Self { question: None, questions: Vec::new(), top_k: 5, chunk_bytes: 1000 }
    }
}

impl Spec {
    pub fn all_questions(&self) -> Vec<String> {
        self.question.iter().chain(&self.questions).cloned().collect()
    }

    pub fn check_limits(&self) -> Result<(), Cause> {
        let is_usable = |question: &String| !question.trim().is_empty() && question.len() <= 4096;
        let limits = [
            ((1..=100).contains(&self.top_k), "`top_k` must be from 1 to 100"),
            ((100..=100_000).contains(&self.chunk_bytes), "`chunk_bytes` must be from 100 to 100,000"),
            (self.questions.len() <= 10_000, "there are more than the limit of 10,000 questions"),
            (self.all_questions().iter().all(is_usable), "a question must have from 1 to 4,096 bytes"),
        ];
        limits.into_iter().find(|(holds, _)| !holds).map_or(Ok(()), |(_, why)| Err(why.into()))
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PinnedFile {
    pub source: String,
    pub sha256: Digest,
    pub size: u64,
}

/// A corpus run's part of `plan.json`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AskSettings {
    /// The bundle paths of the specification, and of someone else's answer.
    pub spec: String,
    pub answer: Option<String>,
    /// The model that wrote the answer.
    pub answered_by: Option<String>,
    /// Whether only an answer is checked, so that passages make no claims even if there is none.
    pub checks_an_answer: bool,
    pub files: Vec<PinnedFile>,
    pub document_count: usize,
    /// Where each cited document is looked up, by the id that cites it.
    pub cited: BTreeMap<String, (Place, String)>,
    pub notes: Vec<String>,
}

/// The recorded search for the question with this number, counted from 1.
pub fn retrieval_query(number: usize) -> String {
    format!("for the passages of question {number}")
}

pub struct CorpusDocket {
    settings: AskSettings,
    spec: Spec,
    retrieved: Vec<(String, Vec<Passage>)>,
    claims: Vec<Cited>,
    /// The cited documents that are at hand, by their path in the bundle.
    documents: BTreeMap<String, Arc<Evidence>>,
}

impl CorpusDocket {
    pub fn open(settings: &AskSettings, materials: &dyn Materials) -> Result<Self> {
        let spec_file = materials.kept(&settings.spec)?;
        let spec: Spec = spec_file.parsed(data::settings)?;
        let mut retrieved = Vec::new();
        for (number, question) in (1..).zip(spec.all_questions()) {
            let lines = materials.search(&Search::Index { query: retrieval_query(number) })?;
            let passages = lines.iter().map(|line| serde_json::from_str(line)).collect::<Result<_, _>>();
            retrieved.push((question, passages.map_err(|_| Error::NotRecorded(retrieval_query(number)))?));
        }
        let (origin, statements) = match &settings.answer {
            Some(path) => {
                let file = materials.kept(path)?;
                let statements = file.parsed(read_answer)?;
                (file, statements)
            }
            None => (spec_file, if settings.checks_an_answer { Vec::new() } else { of_passages(&retrieved) }),
        };
        let mut names = BTreeMap::new();
        let mut documents = BTreeMap::new();
        for (id, (place, path)) in &settings.cited {
            if let Ok(document) = materials.file(*place, path)? {
                names.insert(id, document.source().to_owned());
                documents.insert(document.record().path.clone(), document);
            }
        }
        let mut ids = UniqueIds::default();
        let claim = |statement: Statement| {
            let reference = |citation: &Citation| Reference {
                path: names.get(&citation.doc_id).unwrap_or(&citation.doc_id).clone(),
                quote: citation.quote.clone().map(Excerpted),
                ..Reference::default()
            };
            let mut finding = Finding {
                id: shortened(&statement.id, 200).into(),
                statement: shortened(&statement.statement, 2000).into(),
                origin: InputSpan { original: origin.record().path.clone(), start: 0, end: origin.size() },
                tool: settings.answered_by.clone(),
                references: statement.citations.iter().map(reference).collect(),
                ..Finding::default()
            };
            ids.assign(&mut finding);
            let places = statement
                .citations
                .iter()
                .map(|citation| settings.cited.get(&citation.doc_id).cloned())
                .collect();
            Cited { finding, statement, places, is_authored: settings.answer.is_some() }
        };
        let claims = statements.into_iter().map(claim).collect();
        Ok(Self { settings: settings.clone(), spec, retrieved, claims, documents })
    }

    fn answer_page(&self, verdict: &Verdict) -> Result<String> {
        let mut page =
            "# Answer\n\n`cited` means that the passage is there, and not that it answers the question.\n"
                .to_owned();
        for asked in &verdict.questions {
            page += &format!("\n> {}\n>\n> {}\n", escaped(&asked.question), asked.result);
        }
        for claim in &verdict.claims {
            page +=
                &format!("\n## {}: {}\n\n{}\n", escaped(&claim.id), claim.status, escaped(&claim.statement));
            for (span, document) in claim
                .supports
                .iter()
                .filter_map(|span| Some((span, self.documents.get(&span.evidence)?)))
                .take(10)
            {
                let quoted = fenced(&document.text(span.start..span.end.min(span.start + 100_000))?);
                page += &format!(
                    "\n{quoted}\n{}:{}, bytes {}..{}\n",
                    escaped(&span.source),
                    span.line,
                    span.start,
                    span.end
                );
            }
        }
        Ok(page)
    }

    fn provenance(&self, verdict: &Verdict) -> String {
        let retrieved: Vec<_> = self
            .retrieved
            .iter()
            .map(|(question, passages)| json!({ "question": question, "passages": passages }))
            .collect();
        let files = &self.settings.files;
        data::pretty(&json!({
            "run_id": verdict.run_id,
            "corpus": { "sha256": Digest::of(data::line(files)), "documents": self.settings.document_count, "files": files },
            "chunking": { "most_bytes": self.spec.chunk_bytes, "overlap": 0, "breaks": ["paragraph", "line", "sentence", "word"] },
            "ranking": { "method": "bm25", "k1": rank::K1, "b": rank::B, "least_share": rank::LEAST_SHARE, "top_k": self.spec.top_k },
            "retrieved": retrieved,
        }))
    }
}

fn of_passages(retrieved: &[(String, Vec<Passage>)]) -> Vec<Statement> {
    let of_question = |(number, (question, passages)): (usize, &(String, Vec<Passage>))| {
        let statement = |(rank, passage): (usize, &Passage)| Statement {
            id: if retrieved.len() == 1 { format!("P{rank}") } else { format!("Q{number}-P{rank}") },
            statement: format!("{} has a passage that matches: {question}", passage.doc_id),
            citations: vec![Citation {
                doc_id: passage.doc_id.clone(),
                quote: None,
                start: Some(passage.start),
                end: Some(passage.end),
                unit: Some(Unit::Bytes),
            }],
            fault: None,
        };
        (1..).zip(passages).map(statement).collect::<Vec<_>>()
    };
    (1..).zip(retrieved).flat_map(of_question).collect()
}

impl Docket for CorpusDocket {
    fn findings(&self) -> Vec<&Finding> {
        self.claims.iter().map(|claim| &claim.finding).collect()
    }

    fn judge(&self, index: usize, materials: &dyn Materials, policy: &Policy) -> Result<ClaimVerdict> {
        let mut checks = checks();
        checks.extend(policy.min_supports.map(|least| Box::new(Enough(least)) as _));
        judge(&self.claims[index], &checks, materials, policy)
    }

    fn warnings(&self) -> Vec<String> {
        self.settings.notes.clone()
    }

    fn conclude(&self, verdict: &mut Verdict) -> Result<Extras> {
        let result = |passages: &[Passage]| {
            if passages.is_empty() { INSUFFICIENT.into() } else { counted(passages.len(), "passage") }
        };
        verdict.questions = self
            .retrieved
            .iter()
            .map(|(question, passages)| Asked::new(question.clone(), result(passages)))
            .collect();
        let mut facts = match &verdict.questions[..] {
            [] => Vec::new(),
            [only] => vec![("question", only.question.clone()), ("found", only.result.clone())],
            all => {
                let unanswered = all.iter().filter(|asked| asked.result == INSUFFICIENT).count();
                vec![("questions", format!("{}, with {INSUFFICIENT} for {unanswered}", all.len()))]
            }
        };
        let bytes: u64 = self.settings.files.iter().map(|file| file.size).sum();
        facts.push((
            "corpus",
            format!("{}, {bytes} bytes", counted(self.settings.document_count, "document")),
        ));
        let files = OUTPUTS.into_iter().zip([self.answer_page(verdict)?, self.provenance(verdict)]).collect();
        Ok(Extras { files, facts, ..Extras::default() })
    }
}
