//! The routes that read sealed runs. The store's folder is the only state, so it outlasts a restart.

use std::{
    fs::{self, File},
    io::{BufRead, BufReader},
    sync::Arc,
};

use axum::{
    body::Body,
    extract::{FromRequestParts, Path, State},
    http::{StatusCode, header, request::Parts},
    response::IntoResponse,
};
use evlock::bundle::{self, PackOptions};
use evlock_store::{
    Root,
    bundle::{MANIFEST, PAGE, TRACE, VERDICT},
    input::read_at_most,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tokio_util::io::ReaderStream;

use super::{Answer, App, Problem, Shared, Weight, body};

const LARGEST_ITEM: usize = 2 << 20;
pub(super) const LARGEST_OFFSET: usize = 1_000_000;
pub(super) const LARGEST_LIMIT: usize = 100;

pub(super) struct RunFolder(pub Root);

fn is_run_id(text: &str) -> bool {
    text.len() == 32 && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

impl App {
    fn run_folder(&self, id: &str) -> Option<RunFolder> {
        let path = self.options.store.join("bundles").join(id);
        (is_run_id(id) && !path.is_symlink()).then(|| Root::new(&path, "run").ok().map(RunFolder))?
    }
}

impl FromRequestParts<Arc<App>> for RunFolder {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, Problem> {
        let id = Path::<String>::from_request_parts(parts, app).await.ok();
        id.and_then(|id| app.run_folder(&id))
            .ok_or_else(|| Problem::new(StatusCode::NOT_FOUND, "there is no such run"))
    }
}

fn damaged(name: &str) -> Problem {
    Problem::new(
        StatusCode::CONFLICT,
        format!("the run's {name} cannot be read; the verify route says what is broken"),
    )
}

fn too_large(what: &str, instead: &str) -> Problem {
    Problem::new(
        StatusCode::PAYLOAD_TOO_LARGE,
        format!("{what} is larger than the limit of 2 MiB; {instead} /v1/runs/{{id}}/bundle streams it"),
    )
}

impl RunFolder {
    fn open(&self, name: &str) -> Result<File, Problem> {
        self.0.open(name).map_err(|_| damaged(name))
    }

    fn whole(&self, name: &str, instead: &str) -> Answer {
        let bytes =
            read_at_most(self.open(name)?, LARGEST_ITEM as u64).map_err(|_| too_large(name, instead))?;
        Ok(body::json_text(StatusCode::OK, bytes))
    }
}

pub(super) struct Paging {
    offset: usize,
    limit: usize,
}

impl<S: Sync> FromRequestParts<S> for Paging {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        let number = |name: &str, usual: usize, least: usize, most: usize| {
            let pairs = parts
                .uri
                .query()
                .unwrap_or_default()
                .split('&')
                .map(|pair| pair.split_once('=').unwrap_or((pair, "")));
            let values: Vec<_> =
                pairs.filter(|(key, _)| *key == name).map(|(_, value)| value.parse().ok()).collect();
            match values[..] {
                [] => Ok(usual),
                [Some(value)] if (least..=most).contains(&value) => Ok(value),
                _ => Err(Problem::unusable(format!("{name} must be one number from {least} to {most}"))),
            }
        };
        Ok(Self {
            offset: number("offset", 0, 0, LARGEST_OFFSET)?,
            limit: number("limit", 20, 1, LARGEST_LIMIT)?,
        })
    }
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "PageOf{T}")]
pub(super) struct Page<T> {
    items: Vec<T>,
    total: usize,
    /// Null on the last page. A page ends early rather than pass 2 MiB.
    next_offset: Option<usize>,
}

/// Gathers one page while all the items go by.
struct Pager {
    paging: Paging,
    page: Page<Box<RawValue>>,
    room: Option<usize>,
}

impl Pager {
    fn new(paging: Paging) -> Self {
        Self {
            paging,
            page: Page { items: Vec::new(), total: 0, next_offset: None },
            room: Some(LARGEST_ITEM),
        }
    }

    fn see(&mut self, item: impl FnOnce() -> Option<Box<RawValue>>) {
        self.page.total += 1;
        if self.page.total > self.paging.offset
            && self.page.items.len() < self.paging.limit
            && let Some(room) = self.room
            && let Some(item) = item()
        {
            self.room = room.checked_sub(item.get().len());
            self.page.items.extend(self.room.map(|_| item));
        }
    }

    fn answer(mut self) -> Answer {
        if self.room.is_none() && self.page.items.is_empty() {
            return Err(too_large("the item at that offset", "only"));
        }
        let next = self.paging.offset + self.page.items.len();
        self.page.next_offset = (next < self.page.total).then_some(next);
        // Stored items are already safe for a terminal, and their line ends must stay as they are.
        Ok(body::json_text(StatusCode::OK, serde_json::to_string(&self.page).unwrap_or_default()))
    }
}

impl<'de> serde::de::Visitor<'de> for &mut Pager {
    type Value = ();

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a verdict")
    }

    fn visit_map<A: serde::de::MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        while let Some(key) = fields.next_key::<String>()? {
            match key.as_str() {
                "claims" => fields.next_value_seed(&mut *self)?,
                _ => fields.next_value::<serde::de::IgnoredAny>().map(drop)?,
            }
        }
        Ok(())
    }

    fn visit_seq<A: serde::de::SeqAccess<'de>>(self, mut claims: A) -> Result<(), A::Error> {
        while let Some(claim) = claims.next_element()? {
            self.see(|| Some(claim));
        }
        Ok(())
    }
}

impl<'de> serde::de::DeserializeSeed<'de> for &mut Pager {
    type Value = ();

    fn deserialize<D: serde::Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(super) struct ListedRun {
    run_id: String,
    /// Null if its manifest cannot be read.
    kind: Option<String>,
}

pub(super) async fn list(State(app): Shared, paging: Paging) -> Answer {
    app.work(Weight::Light, move |app| {
        let entries = fs::read_dir(app.options.store.join("bundles")).into_iter().flatten().flatten();
        let runs = entries.filter_map(|entry| {
            Some((entry.metadata().ok()?.modified().ok(), entry.file_name().into_string().ok()?))
        });
        let mut runs: Vec<_> = runs.filter(|(_, id)| is_run_id(id)).collect();
        // The oldest first, so that a new run moves no page.
        runs.sort();
        let kind_of = |id: &str| {
            serde_json::from_reader::<_, ListedRun>(BufReader::new(app.run_folder(id)?.open(MANIFEST).ok()?))
                .ok()?
                .kind
        };
        let mut pager = Pager::new(paging);
        for (_, run_id) in runs {
            pager.see(|| serde_json::value::to_raw_value(&ListedRun { kind: kind_of(&run_id), run_id }).ok());
        }
        pager.answer()
    })
    .await
}

pub(super) async fn verdict(State(app): Shared, run: RunFolder) -> Answer {
    app.work(Weight::Light, move |_| run.whole(VERDICT, "/v1/runs/{id}/claims pages it, and")).await
}

pub(super) async fn manifest(State(app): Shared, run: RunFolder) -> Answer {
    app.work(Weight::Light, move |_| run.whole(MANIFEST, "only")).await
}

pub(super) async fn claims(State(app): Shared, paging: Paging, run: RunFolder) -> Answer {
    app.work(Weight::Light, move |_| {
        let (mut pager, mut reader) =
            (Pager::new(paging), serde_json::Deserializer::from_reader(BufReader::new(run.open(VERDICT)?)));
        serde::de::DeserializeSeed::deserialize(&mut pager, &mut reader).map_err(|_| damaged(VERDICT))?;
        pager.answer()
    })
    .await
}

pub(super) async fn trace(State(app): Shared, paging: Paging, run: RunFolder) -> Answer {
    app.work(Weight::Light, move |_| {
        let mut pager = Pager::new(paging);
        for line in BufReader::new(run.open(TRACE)?).lines() {
            let event =
                line.ok().and_then(|line| RawValue::from_string(line).ok()).ok_or_else(|| damaged(TRACE))?;
            pager.see(|| Some(event));
        }
        pager.answer()
    })
    .await
}

fn streamed(file: File) -> Body {
    Body::from_stream(ReaderStream::with_capacity(tokio::fs::File::from_std(file), 64 << 10))
}

pub(super) async fn report(run: RunFolder) -> Answer {
    // The page runs in an origin of its own, so that nothing in it could call this API.
    let headers = [
        (header::CONTENT_TYPE, "text/html; charset=utf-8"),
        (header::CONTENT_SECURITY_POLICY, "sandbox allow-scripts"),
    ];
    Ok((headers, streamed(run.open(PAGE)?)).into_response())
}

pub(super) async fn bundle(State(app): Shared, run: RunFolder) -> Answer {
    let pack = move |app: &App| {
        let unwritable = |_| Problem::unusable("the bundle cannot be packed: the store cannot be written");
        let scratch = tempfile::tempdir_in(&app.options.store).map_err(unwritable)?;
        let mut options = PackOptions::default();
        options.out = Some(scratch.path().join("bundle.zip"));
        File::open(bundle::pack(run.0.path(), &options)?.path).map_err(unwritable)
    };
    let headers = [
        (header::CONTENT_TYPE, "application/zip"),
        (header::CONTENT_DISPOSITION, "attachment; filename=bundle.zip"),
    ];
    Ok((headers, streamed(app.work(Weight::Heavy, pack).await?)).into_response())
}
