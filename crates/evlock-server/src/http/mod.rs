//! The HTTP API.

mod body;
mod connections;
mod gate;
mod items;
mod openapi;
mod problem;
mod reads;
mod runs;
mod upload;

use std::{
    net::SocketAddr,
    num::{NonZeroU32, NonZeroUsize},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use axum::{
    Router,
    http::StatusCode,
    middleware,
    routing::{get, post, put},
};
use evlock::{Budgets, Error, ErrorCode, Result};
use evlock_store::{Root, Scratch, describe};
pub use openapi::openapi;
use problem::Problem;
use serde_json::json;
use tokio::sync::Semaphore;

/// Requests that may wait for a turn at heavy work. More are told to come back.
const MOST_WAITING: usize = 64;
/// For an upload or a zip that is not whole yet. No run takes a folder of such a name for evidence.
const UNFINISHED: &str = ".evlock-staging-";

pub struct Options {
    pub root: PathBuf,
    /// Bundles lie in `bundles` below it.
    pub store: PathBuf,
    pub cache: Option<PathBuf>,
    pub listen: SocketAddr,
    pub token: Option<String>,
    /// Requests a minute.
    pub rate_limit: Option<NonZeroU32>,
    pub max_upload: Option<u64>,
    pub max_runs: NonZeroUsize,
    pub max_corpus_bytes: Option<u64>,
    pub client_timeout: Duration,
    pub budgets: Budgets,
    /// Given one line for each request.
    pub log: fn(&str),
}

struct App {
    options: Options,
    root: Root,
    gate: gate::Gate,
    remembered: reads::Remembered,
    /// For runs and verification, and for reading files; each with the places to wait for one.
    heavy: (Arc<Semaphore>, Semaphore),
    light: (Arc<Semaphore>, Semaphore),
}

type Shared = axum::extract::State<Arc<App>>;
type Answer = Result<axum::response::Response, Problem>;

#[derive(Clone, Copy)]
enum Weight {
    Heavy,
    Light,
}

impl App {
    /// Does blocking work in its turn. The turn is kept to the end, even if the client has gone.
    async fn work<T: Send + 'static>(
        self: &Arc<Self>,
        weight: Weight,
        work: impl FnOnce(&Self) -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        let (turns, waiting) = match weight {
            Weight::Heavy => &self.heavy,
            Weight::Light => &self.light,
        };
        let busy = || Problem::come_back(5, "the server is busy with other work");
        let place = waiting.try_acquire().map_err(|_| busy())?;
        let (turn, app) = (turns.clone().acquire_owned().await.map_err(|_| busy())?, self.clone());
        drop(place);
        let done = tokio::task::spawn_blocking(move || (work(&app), drop(turn)).0).await;
        done.map_err(|_| {
            Problem::new(
                StatusCode::INTERNAL_SERVER_ERROR,
                "the work panicked; report this as a bug in evlock",
            )
        })?
    }
}

fn router(app: Arc<App>) -> Router {
    let (document, missing) = (openapi(), "there is no such route; /openapi.json lists them");
    Router::new()
        .route(
            "/health",
            get(async || body::json(StatusCode::OK, &json!({ "status": "ok", "version": evlock::VERSION }))),
        )
        .route("/openapi.json", get(async move || body::json_text(StatusCode::OK, document)))
        .route("/v1/validate", post(runs::validate))
        .route("/v1/runs", get(reads::list).post(runs::create))
        .route("/v1/runs/{id}", get(reads::verdict))
        .route("/v1/runs/{id}/claims", get(reads::claims))
        .route("/v1/runs/{id}/manifest", get(reads::manifest))
        .route("/v1/runs/{id}/trace", get(reads::trace))
        .route("/v1/runs/{id}/report", get(reads::report))
        .route("/v1/runs/{id}/bundle", get(reads::bundle))
        .route("/v1/runs/{id}/verify", post(runs::verify))
        .route("/v1/runs/{id}/replay", post(runs::replay))
        .route("/v1/inputs/{name}", put(upload::upload))
        .fallback(async move || Problem::new(StatusCode::NOT_FOUND, missing))
        .method_not_allowed_fallback(async || {
            Problem::new(StatusCode::METHOD_NOT_ALLOWED, "this route has no such method")
        })
        .layer(middleware::from_fn_with_state(app.clone(), gate::admit))
        .with_state(app)
}

/// Serves until the process ends. `listening` is told the address first.
pub fn serve(mut options: Options, listening: impl FnOnce(SocketAddr) -> Result<()>) -> Result<()> {
    if options.token.is_none() && !options.listen.ip().is_loopback() {
        return Err(
            ErrorCode::NotAllowed.error("with no EVLOCK_API_TOKEN, only a loopback address is served")
        );
    }
    let absolute = |path: &PathBuf| {
        std::path::absolute(path).map_err(|error| Error::at(path.display(), describe(&error)))
    };
    (options.root, options.store) = (absolute(&options.root)?, absolute(&options.store)?);
    let turns = |count| (Arc::new(Semaphore::new(count)), Semaphore::new(MOST_WAITING));
    let app = Arc::new(App {
        root: Root::new(&options.root, "root")?,
        gate: gate::Gate::new(&options),
        remembered: reads::Remembered::new(),
        heavy: turns(options.max_runs.get().min(1024)),
        light: turns(4),
        options,
    });
    Scratch::clear_abandoned(&app.options.store);
    app.root.confined(upload::FOLDER).iter().for_each(|uploads| Scratch::clear_abandoned(uploads));
    crate::runtime()?.block_on(async {
        let failed = |error| {
            Error::Unfinished(format!("cannot listen on {}: {}", app.options.listen, describe(&error)))
        };
        let listener = tokio::net::TcpListener::bind(app.options.listen).await.map_err(failed)?;
        listening(listener.local_addr().map_err(failed)?)?;
        connections::accept(listener, router(app.clone()), app.options.client_timeout).await
    })
}
