//! The routes that do work: validating, running, verifying and replaying.

use std::path::PathBuf;

use axum::{
    body::Body,
    extract::State,
    http::{StatusCode, header},
    response::IntoResponse,
};
use evlock::{
    AskOptions, CheckOptions, ErrorCode, Policy, Result, Run, RunOptions, Summary,
    bundle::{self, Failure, Integrity, Link, Verification, VerifyOptions},
    case::{self, CaseOptions},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Answer, App, Problem, Shared, Weight, body, reads::RunFolder};

/// Past this many, claims are left to the paged route.
const MOST_VERIFIED_CLAIMS: usize = 5000;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ValidateRequest {
    /// A .md file under findings/ or report/.
    document: String,
}

pub(super) async fn validate(State(app): Shared, request: Body) -> Answer {
    let ValidateRequest { document } = body::read_json(request, app.options.client_timeout).await?;
    let validation = app
        .work(Weight::Light, move |app| Ok(evlock::validate_finding_document(app.root.path(), document)))
        .await?;
    Ok(body::json(StatusCode::OK, &validation))
}

/// Every path is relative to the server's root. Each field is the flag of that name.
#[derive(Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum RunRequest {
    Check {
        #[schemars(length(min = 1))]
        inputs: Vec<String>,
        /// The workspace of evidence paths; by default the server's root.
        root: Option<String>,
        repo: Option<String>,
        #[serde(rename = "ref")]
        revision: Option<String>,
        #[serde(default)]
        models: Vec<String>,
        review: Option<String>,
        policy: Option<String>,
    },
    Case {
        /// The folder of artifacts.
        #[serde(alias = "dir", alias = "folder")]
        case: String,
        claims: Option<String>,
        ground_truth: Option<String>,
        sigma: Option<String>,
        timezone: Option<String>,
        year: Option<i16>,
        /// The year of a file or a folder of the case, by its path.
        #[serde(default)]
        years: std::collections::BTreeMap<String, i16>,
        #[serde(default)]
        source_hosts: Vec<String>,
        mapping: Option<String>,
        #[serde(default)]
        rules: Vec<String>,
        policy: Option<String>,
    },
    Ask {
        corpus: String,
        question: Option<String>,
        spec: Option<String>,
        answer: Option<String>,
        top_k: Option<usize>,
        min_supports: Option<usize>,
        policy: Option<String>,
    },
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Created {
    run_id: String,
    kind: String,
    summary: Summary,
    /// How many inputs could not be read. The verdict says why.
    unread_inputs: usize,
}

impl App {
    /// A file that the library would open by its name alone must be a regular one.
    fn file(&self, path: &str) -> Result<PathBuf> {
        self.root
            .open(path.trim_start_matches("./"))
            .map_err(|refusal| refusal.code().error(format!("{path} {refusal}")))?;
        self.root.confined(path)
    }

    fn run_options(&self, policy: Option<String>) -> Result<RunOptions> {
        let (name, mut options) = (policy.unwrap_or("standard".into()), RunOptions::default());
        options.policy = Policy::named(&name)
            .map_or_else(|| evlock::load_policy(&self.file(&name)?.to_string_lossy()), Ok)?;
        (options.store, options.budgets) = (self.options.store.clone(), self.options.budgets.clone());
        Ok(options)
    }

    fn run(&self, request: RunRequest) -> Result<Run> {
        let any = |path: Option<String>| path.map(|path| self.root.confined(&path)).transpose();
        let file = |path: Option<String>| path.map(|path| self.file(&path)).transpose();
        let files = |paths: Vec<String>| paths.iter().map(|path| self.file(path)).collect::<Result<Vec<_>>>();

        match request {
            RunRequest::Check { inputs, .. } if inputs.is_empty() => {
                Err(ErrorCode::Usage.error("inputs is empty"))
            }
            RunRequest::Check { inputs, root, repo, revision, models, review, policy } => {
                let mut options = CheckOptions::new(
                    inputs.iter().map(|path| self.root.confined(path)).collect::<Result<Vec<_>>>()?,
                );
                options.run = self.run_options(policy)?;
                (options.root, options.repo, options.revision) =
                    (any(root)?.unwrap_or(self.root.path().into()), any(repo)?, revision);
                (options.models, options.review) = (files(models)?, file(review)?);
                evlock::check(&options)
            }
            RunRequest::Case {
                case,
                claims,
                ground_truth,
                sigma,
                timezone,
                year,
                years,
                source_hosts,
                mapping,
                rules,
                policy,
            } => {
                let mut options = CaseOptions::new(self.root.confined(&case)?);
                options.run = self.run_options(policy)?;
                (options.claims, options.ground_truth, options.sigma) =
                    (file(claims)?, file(ground_truth)?, any(sigma)?);
                (options.timezone, options.hosts, options.mapping) = (timezone, source_hosts, file(mapping)?);
                (options.rules, options.cache) = (files(rules)?, self.options.cache.clone());
                (options.year, options.years) = (year, years);
                case::run(&options)
            }
            RunRequest::Ask { corpus, question, spec, answer, top_k, min_supports, policy } => {
                let mut options = AskOptions::new(self.root.confined(&corpus)?);
                options.run = self.run_options(policy)?;
                (options.question, options.spec, options.answer, options.top_k) =
                    (question, file(spec)?, file(answer)?, top_k);

                options.run.policy.min_supports = min_supports.or(options.run.policy.min_supports);
                options.max_corpus_bytes = self.options.max_corpus_bytes.unwrap_or(options.max_corpus_bytes);
                evlock::ask(&options)
            }
        }
    }
}

pub(super) async fn create(State(app): Shared, request: Body) -> Answer {
    let request = body::read_json(request, app.options.client_timeout).await?;
    let run = |app: &App| {
        let run = app.run(request)?;
        let verdict = run.verdict();
        let unread_inputs = verdict.inputs.iter().filter(|input| input.error.is_some()).count();
        Ok(Created {
            run_id: verdict.run_id.clone(),
            kind: verdict.kind.clone(),
            summary: verdict.summary.clone(),
            unread_inputs,
        })
    };
    let created = app.work(Weight::Heavy, run).await?;
    Ok((
        [(header::LOCATION, format!("/v1/runs/{}", created.run_id))],
        body::json(StatusCode::CREATED, &created),
    )
        .into_response())
}

async fn verification(
    app: &std::sync::Arc<App>,
    run: RunFolder,
    request: Body,
) -> Result<Verification, Problem> {
    body::read_bytes(request, app.options.client_timeout).await?;
    let mut verification = app
        .work(Weight::Heavy, move |_| Ok(bundle::verify(run.0.path(), &VerifyOptions::default())?))
        .await?;
    verification.failures.truncate(100);
    if verification.claims.len() > MOST_VERIFIED_CLAIMS {
        verification.claims.clear();
        verification.warnings.push("it has too many claims to list here; the claims route pages them".into());
    }
    Ok(verification)
}

pub(super) async fn verify(State(app): Shared, run: RunFolder, request: Body) -> Answer {
    Ok(body::json(StatusCode::OK, &verification(&app, run, request).await?))
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Replayed {
    run_id: Option<String>,
    /// Of the links up to the statuses; the reports have no part in it.
    result: Integrity,
    failures: Vec<Failure>,
}

pub(super) async fn replay(State(app): Shared, run: RunFolder, request: Body) -> Answer {
    let verification = verification(&app, run, request).await?;
    let result = verification.result_up_to(Link::Status);
    let failures = verification.failures.into_iter().filter(|failure| failure.link <= Link::Status).collect();
    Ok(body::json(StatusCode::OK, &Replayed { run_id: verification.run_id, result, failures }))
}
