//! Errors as RFC 9457 has them. The gate writes each body, once nothing private is left in it.

use axum::{
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use evlock::{Error, ErrorCode};
use evlock_core::{data, text::shortened};
use schemars::JsonSchema;
use serde::Serialize;

use super::Options;

#[derive(Clone)]
pub(super) struct Problem {
    status: StatusCode,
    code: Option<ErrorCode>,
    detail: String,
    retry_after: Option<u64>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Problem")]
pub(super) struct ProblemBody {
    r#type: &'static str,
    title: &'static str,
    status: u16,
    /// Absent where the status says it all.
    #[serde(skip_serializing_if = "Option::is_none")]
    code: Option<ErrorCode>,
    detail: String,
}

impl Problem {
    pub fn new(status: StatusCode, detail: impl Into<String>) -> Self {
        Self { status, code: None, detail: detail.into(), retry_after: None }
    }

    pub fn unusable(detail: impl Into<String>) -> Self {
        Self { code: Some(ErrorCode::Usage), ..Self::new(StatusCode::UNPROCESSABLE_ENTITY, detail) }
    }

    pub fn come_back(seconds: u64, detail: &str) -> Self {
        Self { retry_after: Some(seconds), ..Self::new(StatusCode::TOO_MANY_REQUESTS, detail) }
    }

    pub fn body(&self, options: &Options) -> String {
        let mut detail = crate::relative(&self.detail, &options.root);
        // What is still absolute lies outside the root: the store, or the cache.
        let is_of_host =
            |word: &str| word.starts_with('/') && !word.starts_with("/v1") && !word.starts_with("/openapi");
        detail = detail
            .split(' ')
            .map(|word| if is_of_host(word) { "…" } else { word })
            .collect::<Vec<_>>()
            .join(" ");
        if let Some(token) = &options.token {
            detail = detail.replace(token, "…");
        }
        let (title, status) = (self.status.canonical_reason().unwrap_or_default(), self.status.as_u16());
        data::line(&ProblemBody {
            r#type: "about:blank",
            title,
            status,
            code: self.code,
            detail: shortened(&detail, 1000).into(),
        })
    }
}

/// A parser quotes what it could not read. What it says that it expected is its own.
fn without_quotations(message: &str) -> String {
    let (mut kept, mut rest) = (String::new(), message);
    while let Some(open) = rest
        .find(['`', '"', '\''])
        .filter(|&open| !rest[..open].ends_with(char::is_alphanumeric))
        .or(rest.find(['`', '"']))
    {
        let (before, quoted) = rest.split_at(open);
        let length = quoted[1..].find(&quoted[..1]).map_or(quoted.len(), |close| close + 2);
        let is_own = ["expected ", "missing field ", "under "].iter().any(|lead| before.ends_with(lead));
        kept += before;
        kept += if is_own { &quoted[..length] } else { "…" };
        rest = &quoted[length..];
    }
    kept + rest
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let status = if matches!(error, Error::Broken(_)) {
            StatusCode::CONFLICT
        } else {
            StatusCode::UNPROCESSABLE_ENTITY
        };
        Self { code: Some(error.code()), ..Self::new(status, without_quotations(&error.to_string())) }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let mut response =
            (self.status, [(header::CONTENT_TYPE, "application/problem+json")]).into_response();
        response.headers_mut().extend(self.retry_after.map(|seconds| (header::RETRY_AFTER, seconds.into())));
        if self.status == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response.extensions_mut().insert(self);
        response
    }
}
