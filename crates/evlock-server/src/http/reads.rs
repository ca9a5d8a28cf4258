//! The routes that read sealed runs. The store's folder is the only state, so it outlasts a restart.

use std::{
    fs::{self, File},
    io::{self, BufReader},
    path::PathBuf,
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
    Memory, Root, Scratch, Stamp,
    bundle::{MANIFEST, PAGE, TRACE, VERDICT},
    input::read_at_most,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tokio_util::io::ReaderStream;

use super::{Answer, App, Problem, Shared, UNFINISHED, Weight, body, items::Items};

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

impl Paging {
    /// One page of `total` items. `length` is asked first, so that no item is read that does not fit.
    fn answer(
        &self,
        total: usize,
        length: impl Fn(usize) -> usize,
        item: impl Fn(usize) -> Result<Box<RawValue>, Problem>,
    ) -> Answer {
        let mut size = 0;
        let fitting = (self.offset..total).take(self.limit).take_while(|&number| {
            size += length(number);
            size <= LARGEST_ITEM
        });
        let items = fitting.map(item).collect::<Result<Vec<_>, _>>()?;
        let next = self.offset + items.len();
        if items.is_empty() && next < total {
            return Err(too_large("the item at that offset", "only"));
        }
        let page = Page { items, total, next_offset: (next < total).then_some(next) };
        // Stored items are already safe for a terminal, and their line ends must stay as they are.
        Ok(body::json_text(StatusCode::OK, serde_json::to_string(&page).unwrap_or_default()))
    }
}

/// What spares a page the reading of a whole run, or of the whole store.
pub(super) struct Remembered {
    /// These two are by the path of the file that they came from.
    items: Memory<PathBuf, Items>,
    kinds: Memory<PathBuf, Option<String>>,
    runs: Memory<(), Vec<String>>,
}

impl Remembered {
    pub fn new() -> Self {
        Self {
            items: Memory::with_room(64 << 20),
            kinds: Memory::with_room(8 << 20),
            runs: Memory::with_room(0),
        }
    }
}

fn stamp_of(file: &File) -> Option<Stamp> {
    Stamp::of(&file.metadata().ok()?)
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(super) struct ListedRun {
    run_id: String,
    /// Null if its manifest cannot be read.
    kind: Option<String>,
}

impl App {
    /// The oldest first, so that a new run moves no page.
    fn run_ids(&self) -> Result<Arc<Vec<String>>, Problem> {
        let folder = self.options.store.join("bundles");
        let stamp = folder.metadata().ok().and_then(|folder| Stamp::of(&folder));
        self.remembered.runs.recall((), stamp, || {
            let runs = fs::read_dir(&folder).into_iter().flatten().flatten().filter_map(|entry| {
                Some((entry.metadata().ok()?.modified().ok(), entry.file_name().into_string().ok()?))
            });
            let mut runs: Vec<_> = runs.filter(|(_, id)| is_run_id(id)).collect();
            runs.sort();
            Ok((runs.into_iter().map(|(_, id)| id).collect(), 0))
        })
    }

    fn kind_of(&self, id: &str) -> Option<String> {
        let run = self.run_folder(id)?;
        let manifest = run.open(MANIFEST).ok()?;
        let kind = self.remembered.kinds.recall(run.0.path().join(MANIFEST), stamp_of(&manifest), || {
            let kind = serde_json::from_reader::<_, ListedRun>(BufReader::new(&manifest))?.kind;
            let size = kind.as_ref().map_or(0, String::len);
            Ok::<_, serde_json::Error>((kind, size))
        });
        Option::clone(&*kind.ok()?)
    }

    /// A page of the file `name`, whose items `find` finds.
    fn page_of(
        &self,
        run: &RunFolder,
        name: &str,
        paging: &Paging,
        find: fn(&File) -> io::Result<Items>,
    ) -> Answer {
        let file = run.open(name)?;
        let items = self.remembered.items.recall(run.0.path().join(name), stamp_of(&file), || {
            let items = find(&file).map_err(|_| damaged(name))?;
            let size = items.memory();
            Ok::<_, Problem>((items, size))
        })?;
        let item = |number| items.read(&file, number).ok_or_else(|| damaged(name));
        paging.answer(items.total, |number| items.length(number), item)
    }
}

pub(super) async fn list(State(app): Shared, paging: Paging) -> Answer {
    app.work(Weight::Light, move |app| {
        let ids = app.run_ids()?;
        let item = |number: usize| {
            let listed = ListedRun { run_id: ids[number].clone(), kind: app.kind_of(&ids[number]) };
            serde_json::value::to_raw_value(&listed).map_err(|_| damaged(MANIFEST))
        };
        paging.answer(ids.len(), |number| ids[number].len(), item)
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
    app.work(Weight::Light, move |app| app.page_of(&run, VERDICT, &paging, Items::of_claims)).await
}

pub(super) async fn trace(State(app): Shared, paging: Paging, run: RunFolder) -> Answer {
    app.work(Weight::Light, move |app| app.page_of(&run, TRACE, &paging, Items::of_lines)).await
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
        let scratch = Scratch::new_in(&app.options.store, UNFINISHED).map_err(unwritable)?;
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
