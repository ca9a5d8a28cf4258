//! `PUT /v1/inputs/{name}`: a file appears whole in `inputs/`, and replaces nothing.

use axum::{
    body::Body,
    extract::{Path, State, rejection::PathRejection},
    http::StatusCode,
};
use evlock::Digest;
use evlock_core::{Hasher, Materials, Place};
use evlock_store::{Gatherer, Meter, Scratch, describe};
use schemars::JsonSchema;
use serde::Serialize;
use tokio::io::AsyncWriteExt;

use super::{Answer, Problem, Shared, UNFINISHED, Weight, body};

pub(super) const FOLDER: &str = "inputs";
pub(super) const NAME_PATTERN: &str = "^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$";

#[derive(Serialize, JsonSchema)]
pub(super) struct Uploaded {
    /// How a run names it.
    path: String,
    sha256: Digest,
    size: u64,
}

fn is_plain(name: &str) -> bool {
    name.len() <= 128
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
}

pub(super) async fn upload(
    State(app): Shared,
    name: Result<Path<String>, PathRejection>,
    request: Body,
) -> Answer {
    let limit = app
        .options
        .max_upload
        .ok_or_else(|| Problem::new(StatusCode::FORBIDDEN, "uploads are off; --max-upload allows them"))?;
    let Some(Path(name)) = name.ok().filter(|name| is_plain(name)) else {
        return Err(Problem::unusable(format!("the name must match {NAME_PATTERN}")));
    };
    let failed = |error: std::io::Error| {
        Problem::unusable(format!("the upload cannot be stored: {}", describe(&error)))
    };
    tokio::fs::create_dir_all(app.root.path().join(FOLDER)).await.map_err(failed)?;
    let folder = app.root.confined(FOLDER)?;
    let scratch = Scratch::new_in(&folder, UNFINISHED).map_err(failed)?;
    let unfinished = scratch.path().join(&name);
    let file = tokio::fs::File::options().write(true).create_new(true).mode(0o600).open(&unfinished).await;
    let (mut file, mut hasher) = (file.map_err(failed)?, Hasher::default());
    let mut arriving = body::Arriving::new(request, limit, app.options.client_timeout);
    while let Some(piece) = arriving.next().await? {
        hasher.update(&piece);
        file.write_all(&piece).await.map_err(failed)?;
    }
    file.flush().await.map_err(failed)?;
    file.sync_all().await.map_err(failed)?;
    let uploaded =
        Uploaded { path: format!("{FOLDER}/{name}"), sha256: hasher.finish(), size: arriving.size };
    app.work(Weight::Light, move |app| {
        let stored = tempfile::TempPath::try_from_path(unfinished)
            .is_ok_and(|file| file.persist_noclobber(folder.join(name)).is_ok());
        drop(scratch);
        if stored {
            return Ok(body::json(StatusCode::CREATED, &uploaded));
        }
        let gatherer = Gatherer::unsealed(Some(&app.root), None, Meter::start(Default::default()).into());
        match gatherer
            .file(Place::Root, &uploaded.path)?
            .is_ok_and(|existing| existing.record().sha256 == uploaded.sha256)
        {
            true => Ok(body::json(StatusCode::OK, &uploaded)),
            false => Err(Problem::new(
                StatusCode::CONFLICT,
                "other bytes have that name, and evidence is never overwritten",
            )),
        }
    })
    .await
}
