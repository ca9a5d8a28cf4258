//! Bodies, counted as they arrive.

use std::time::Duration;

use axum::{
    body::{Body, Bytes, HttpBody},
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use evlock_core::data;
use http_body_util::BodyExt;
use serde::{Serialize, de::DeserializeOwned};
use tokio::time::{Instant, timeout_at};

use super::Problem;

const LARGEST_JSON: u64 = 8 << 10;
/// Each of this many bytes earns a client one more second.
const SLOWEST_RATE: f64 = 65_536.0;

pub(super) struct Arriving {
    body: Body,
    limit: u64,
    pub size: u64,
    deadline: Instant,
}

impl Arriving {
    pub fn new(body: Body, limit: u64, patience: Duration) -> Self {
        Self { body, limit, size: 0, deadline: Instant::now() + patience }
    }

    pub async fn next(&mut self) -> Result<Option<Bytes>, Problem> {
        let limit = self.limit;
        let within = |size: u64| match size <= limit {
            true => Ok(()),
            false => Err(Problem::new(
                StatusCode::PAYLOAD_TOO_LARGE,
                format!("the body is larger than the limit of {limit} bytes"),
            )),
        };
        within(self.size.saturating_add(self.body.size_hint().lower()))?;
        let frame = timeout_at(
            self.deadline + Duration::from_secs_f64(self.size as f64 / SLOWEST_RATE),
            self.body.frame(),
        )
        .await;
        let frame =
            frame.map_err(|_| Problem::new(StatusCode::REQUEST_TIMEOUT, "the body came too slowly"))?;
        let frame =
            frame.transpose().map_err(|_| Problem::new(StatusCode::BAD_REQUEST, "the body was cut off"))?;
        let bytes = frame.map(|frame| frame.into_data().unwrap_or_default());
        self.size += bytes.as_ref().map_or(0, Bytes::len) as u64;
        within(self.size).map(|()| bytes)
    }
}

pub(super) async fn read_bytes(body: Body, patience: Duration) -> Result<Vec<u8>, Problem> {
    let (mut arriving, mut bytes) = (Arriving::new(body, LARGEST_JSON, patience), Vec::new());
    while let Some(piece) = arriving.next().await? {
        bytes.extend(piece);
    }
    Ok(bytes)
}

pub(super) async fn read_json<T: DeserializeOwned>(body: Body, patience: Duration) -> Result<T, Problem> {
    let bytes = read_bytes(body, patience).await?;
    let text = str::from_utf8(&bytes).map_err(|_| "it is not UTF-8".to_owned());
    let value = text
        .and_then(|text| data::json(text.trim_start_matches('\u{feff}')).map_err(|error| error.to_string()));
    match value
        .map_err(|cause| Problem::new(StatusCode::BAD_REQUEST, format!("the body is not JSON: {cause}")))?
    {
        value @ serde_json::Value::Object(_) => {
            T::deserialize(value).map_err(|error| Problem::unusable(format!("the body: {error}")))
        }
        _ => Err(Problem::unusable("the body must be an object")),
    }
}

pub(super) fn json(status: StatusCode, value: &impl Serialize) -> Response {
    json_text(status, data::line(value))
}

pub(super) fn json_text(status: StatusCode, text: impl Into<Body>) -> Response {
    (status, [(header::CONTENT_TYPE, "application/json")], text.into()).into_response()
}
