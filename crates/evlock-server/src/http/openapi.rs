//! The OpenAPI document, with its schemas generated from the types that the routes use.

use evlock::{ClaimVerdict, Validation, Verdict, bundle::Verification};
use evlock_core::data;
use evlock_store::bundle::Manifest;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use super::{
    problem::ProblemBody,
    reads::{LARGEST_LIMIT, LARGEST_OFFSET, ListedRun, Page},
    runs::{Created, Replayed, RunRequest, ValidateRequest},
    upload::{NAME_PATTERN, Uploaded},
};

fn content(media_type: &str, schema: impl Into<Value>) -> Value {
    json!({ media_type: { "schema": schema.into() } })
}

fn parameters(path: &str, is_paged: bool) -> Vec<Value> {
    let in_path = |name: &str, pattern| json!({ "name": name, "in": "path", "required": true, "schema": { "type": "string", "pattern": pattern } });
    let in_query = |name, least, most| json!({ "name": name, "in": "query", "schema": { "type": "integer", "minimum": least, "maximum": most } });
    let mut all = Vec::new();
    all.extend(path.contains("{id}").then(|| in_path("id", "^[0-9a-f]{32}$")));
    all.extend(path.contains("{name}").then(|| in_path("name", NAME_PATTERN)));
    all.extend(
        [in_query("offset", 0, LARGEST_OFFSET), in_query("limit", 1, LARGEST_LIMIT)]
            .into_iter()
            .filter(|_| is_paged),
    );
    all
}

pub fn openapi() -> String {
    let settings = SchemaSettings::draft2020_12()
        .with(|settings| settings.definitions_path = "/components/schemas".into());
    let (mut requests, mut answers) =
        (settings.clone().into_generator(), settings.for_serialize().into_generator());
    macro_rules! of {
        ($generator:ident, $type:ty) => {
            content("application/json", $generator.subschema_for::<$type>())
        };
    }
    let (bytes, object) = (
        json!({ "type": "string", "format": "binary" }),
        content("application/json", json!({ "type": "object" })),
    );
    let routes = [
        ("get /health", "health", "Whether the server is up", None, object.clone()),
        ("get /openapi.json", "openapi", "This document", None, object),
        (
            "post /v1/validate",
            "validate",
            "Validate a finding document",
            Some(of!(requests, ValidateRequest)),
            of!(answers, Validation),
        ),
        (
            "post /v1/runs",
            "run",
            "Run check, case or ask, and seal a bundle",
            Some(of!(requests, RunRequest)),
            of!(answers, Created),
        ),
        ("get /v1/runs", "listRuns", "List the runs, the oldest first", None, of!(answers, Page<ListedRun>)),
        ("get /v1/runs/{id}", "verdict", "Exactly the run's verdict.json", None, of!(answers, Verdict)),
        ("get /v1/runs/{id}/claims", "listClaims", "Page the claims", None, of!(answers, Page<ClaimVerdict>)),
        (
            "get /v1/runs/{id}/manifest",
            "manifest",
            "Exactly the run's manifest.json",
            None,
            of!(answers, Manifest),
        ),
        (
            "get /v1/runs/{id}/trace",
            "listTrace",
            "Page the events of trace.jsonl",
            None,
            of!(answers, Page<Map<String, Value>>),
        ),
        (
            "get /v1/runs/{id}/report",
            "report",
            "Stream report.html",
            None,
            content("text/html", json!({ "type": "string" })),
        ),
        (
            "get /v1/runs/{id}/bundle",
            "bundle",
            "Verify the bundle, and stream it packed",
            None,
            content("application/zip", bytes.clone()),
        ),
        (
            "post /v1/runs/{id}/verify",
            "verify",
            "Walk the chain of custody",
            None,
            of!(answers, Verification),
        ),
        ("post /v1/runs/{id}/replay", "replay", "Replay the checks", None, of!(answers, Replayed)),
        (
            "put /v1/inputs/{name}",
            "upload",
            "Store a file, if --max-upload is set",
            Some(content("application/octet-stream", bytes)),
            of!(answers, Uploaded),
        ),
    ];
    let problem = json!({ "description": "A refusal", "content": content("application/problem+json", answers.subschema_for::<ProblemBody>()) });
    let mut paths = json!({});
    for (route, name, summary, request, answer) in routes {
        let (method, path) = route.split_once(' ').unwrap_or_default();
        let mut operation = json!({
            "operationId": name, "summary": summary, "parameters": parameters(path, name.starts_with("list")), "responses": { "4XX": problem },
        });
        let statuses: &[&str] = match name {
            "run" => &["201"],
            "upload" => &["200", "201"],
            _ => &["200"],
        };
        statuses.iter().for_each(|&status| {
            operation["responses"][status] = json!({ "description": summary, "content": answer })
        });
        if let Some(request) = request {
            operation["requestBody"] = json!({ "required": name != "upload", "content": request });
        }
        if path.starts_with("/v1") {
            operation["security"] = json!([{ "token": [] }, { "bearer": [] }]);
        }
        paths[path][method] = operation;
    }
    let mut schemas = answers.take_definitions(true);
    schemas.extend(requests.take_definitions(true));
    data::pretty(&json!({
        "openapi": "3.1.0",
        "info": { "title": "evlock", "version": evlock::VERSION, "description": "A token is needed only if EVLOCK_API_TOKEN is set." },
        "paths": paths,
        "components": {
            "schemas": schemas,
            "securitySchemes": { "token": { "type": "apiKey", "in": "header", "name": "x-api-token" }, "bearer": { "type": "http", "scheme": "bearer" } },
        },
    }))
}
