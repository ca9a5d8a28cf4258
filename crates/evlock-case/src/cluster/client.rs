//! Requests to a cluster: over verified TLS, to no other address, and again if it is busy or a node is gone.

use std::{cell::Cell, fmt, sync::Arc, time::Duration};

use base64ct::{Base64, Encoding};
use evlock_core::{
    Cause, Error, ErrorCode, Result,
    text::{shortened, shown},
};
use evlock_store::Meter;
use serde_json::Value;
use ureq::{
    Agent,
    http::{Method, Request},
    tls::{Certificate, RootCerts, TlsConfig},
};
use url::{Host, Url};

const MOST_TRIES: u32 = 8;
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
const LARGEST_ANSWER: u64 = 64 << 20;

/// Where a fleet's logs lie.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Cluster {
    /// The address of one node or more.
    pub nodes: Vec<String>,
    /// The indices to search, such as `winlogbeat-*`.
    pub index: String,
    pub credentials: Option<Credentials>,
}

/// They are sent, and never shown or recorded.
#[derive(Clone)]
pub struct Credentials(String);

impl Credentials {
    pub fn password(user: &str, password: &str) -> Self {
        Self(format!("Basic {}", Base64::encode_string(format!("{user}:{password}").as_bytes())))
    }

    /// Elasticsearch's encoded API key.
    pub fn api_key(key: &str) -> Self {
        Self(format!("ApiKey {}", key.trim()))
    }

    pub fn token(token: &str) -> Self {
        Self(format!("Bearer {}", token.trim()))
    }
}

impl fmt::Debug for Credentials {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("Credentials")
    }
}

impl Cluster {
    /// With no credentials.
    pub fn new(nodes: Vec<String>, index: impl Into<String>) -> Self {
        Self { nodes, index: index.into(), credentials: None }
    }

    fn checked(&self, node: &str) -> Result<Url, Cause> {
        let url = Url::parse(node).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url =
            url.ok_or(ErrorCode::Usage.because("expected an address such as https://logs.example:9200"))?;
        let is_local = match url.host() {
            Some(Host::Ipv4(ip)) => ip.is_loopback(),
            Some(Host::Ipv6(ip)) => ip.is_loopback(),
            host => host == Some(Host::Domain("localhost")),
        };
        match () {
            () if !url.username().is_empty()
                || url.password().is_some()
                || url.query().is_some()
                || url.fragment().is_some() =>
            {
                Err(
                    ErrorCode::NotAllowed.because("the address is recorded, so it may hold no credentials and no query; set EVLOCK_OPENSEARCH_USER and EVLOCK_OPENSEARCH_PASSWORD"),
                )
            }
            () if url.scheme() == "http" && !is_local => Err(
                ErrorCode::NotAllowed.because("over plain HTTP anyone on the way could read or change the evidence; use https, or a tunnel to this machine"),
            ),
            () => Ok(url),
        }
    }
}

pub(super) struct Client<'a> {
    agent: Agent,
    nodes: Vec<Url>,
    /// The one that answered last.
    current: Cell<usize>,
    credentials: Option<&'a Credentials>,
    pub meter: &'a Meter,
}

pub(super) enum Answer {
    Body(Vec<u8>),
    /// With the status, and the cluster's reason.
    Refused(u16, String),
    TooLarge,
}

impl<'a> Client<'a> {
    pub fn new(cluster: &'a Cluster, meter: &'a Meter) -> Result<Self> {
        // The address is not repeated, in case it holds a password.
        let nodes = cluster
            .nodes
            .iter()
            .map(|node| cluster.checked(node).map_err(|cause| Error::at("--opensearch", cause)));
        let nodes = nodes.collect::<Result<Vec<_>>>()?;
        if nodes.is_empty() {
            return Err(Error::at("--opensearch", ErrorCode::Usage.because("give the address of a node")));
        }
        let roots = rustls_native_certs::load_native_certs().certs;
        #[expect(
            deprecated,
            reason = "it lacks post-quantum key exchange, but ring is in the build already and AWS-LC is not"
        )]
        let provider = rustls::crypto::ring::default_provider();
        let tls = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(Arc::new(provider))
            .root_certs(RootCerts::from(roots.iter().map(|root| Certificate::from_der(root).to_owned())));
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .proxy(None)
            .max_redirects(0)
            .http_status_as_error(false)
            .timeout_connect(Some(Duration::from_secs(10)))
            .timeout_global(Some(Duration::from_secs(120)));
        Ok(Self {
            agent: config.build().into(),
            nodes,
            current: Cell::new(0),
            credentials: cluster.credentials.as_ref(),
            meter,
        })
    }

    pub fn failed(&self, cause: impl fmt::Display) -> Error {
        Error::Unfinished(format!("{}: {cause}", self.nodes[self.current.get()]))
    }

    /// The status, how long the cluster asks to be left alone, and the body.
    pub fn once(
        &self,
        method: &Method,
        path: &str,
        body: Option<&Value>,
    ) -> Result<(u16, Option<u64>, Vec<u8>), ureq::Error> {
        let node = self.nodes[self.current.get()].as_str().trim_end_matches('/');
        let mut request = Request::builder()
            .method(method)
            .uri(format!("{node}/{path}"))
            .header("content-type", "application/json");
        if let Some(Credentials(value)) = self.credentials {
            request = request.header("authorization", value);
        }
        let mut response = self.agent.run(request.body(body.map(Value::to_string).unwrap_or_default())?)?;
        let pause =
            response.headers().get("retry-after").and_then(|seconds| seconds.to_str().ok()?.parse().ok());
        Ok((
            response.status().as_u16(),
            pause,
            response.body_mut().with_config().limit(LARGEST_ANSWER).read_to_vec()?,
        ))
    }

    pub fn ask(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Answer> {
        let mut tries = 0;
        loop {
            self.meter.keep_going()?;
            tries += 1;
            let is_last = tries == MOST_TRIES;
            let asked_pause = match self.once(&method, path, body) {
                Ok((200, _, body)) => return Ok(Answer::Body(body)),
                Ok((401, ..)) => {
                    let names = "EVLOCK_OPENSEARCH_USER and EVLOCK_OPENSEARCH_PASSWORD, EVLOCK_OPENSEARCH_API_KEY or EVLOCK_OPENSEARCH_TOKEN";
                    return Err(
                        self.failed(format!("it refuses the credentials, or wants some; set {names}"))
                    );
                }
                Ok((429 | 502 | 504, pause, _)) if !is_last => pause,
                Ok((status, _, body)) => return Ok(Answer::Refused(status, reason(&body))),
                Err(ureq::Error::BodyExceedsLimit(_)) => return Ok(Answer::TooLarge),
                Err(error) if error.to_string().contains("certificate") => {
                    return Err(self.failed(format!("{error}; SSL_CERT_FILE names the authority to trust")));
                }
                Err(error) if is_last => return Err(self.failed(error)),
                Err(_) => None,
            };
            self.current.set((self.current.get() + 1) % self.nodes.len());
            std::thread::sleep(
                asked_pause.map_or(FIRST_PAUSE * (1 << tries) / 2, Duration::from_secs).min(LONGEST_PAUSE),
            );
        }
    }
}

/// Only the cluster's own form of error is repeated, since a proxy's page may echo the request's headers.
fn reason(body: &[u8]) -> String {
    let answer = serde_json::from_slice::<Value>(body).unwrap_or_default();
    let reason = [&answer["error"]["root_cause"][0]["reason"], &answer["error"]["reason"]]
        .into_iter()
        .find_map(Value::as_str);
    shown(&shortened(reason.unwrap_or("no reason is given"), 200))
}
