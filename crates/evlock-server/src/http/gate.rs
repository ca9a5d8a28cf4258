//! What every request passes first: its origin, its rate, its token and its media type.

use std::{
    net::{IpAddr, Ipv6Addr, SocketAddr},
    time::Instant,
};

use axum::{
    extract::{MatchedPath, Request, State},
    http::{HeaderMap, HeaderValue, StatusCode, header, uri::Authority},
    middleware::Next,
    response::{IntoResponse, Response},
};
use evlock::Digest;
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter, clock::Clock};

use super::{Options, Problem, Shared};

/// Past this many buckets, those that are full again are dropped.
const MOST_BUCKETS: usize = 10_000;

pub(super) struct Gate {
    /// Digests are compared, so the time taken tells nothing of the token, not even its length.
    token: Option<Digest>,
    /// One bucket for the token, and one for each address that lacks it.
    limiter: Option<DefaultKeyedRateLimiter<Option<IpAddr>>>,
}

impl Gate {
    pub fn new(options: &Options) -> Self {
        let limiter = options.rate_limit.map(|limit| RateLimiter::keyed(Quota::per_minute(limit)));
        Self { token: options.token.as_ref().map(Digest::of), limiter }
    }

    fn check(&self, request: &Request) -> Result<(), Problem> {
        let headers = request.headers();
        if self.token.is_none() && !is_from_this_machine(headers) {
            return Err(Problem::new(
                StatusCode::FORBIDDEN,
                "with no token set, Host and Origin must name this machine's loopback",
            ));
        }
        if request.uri().path().starts_with("/v1") {
            let has_token = self.token.is_some_and(|token| {
                offered_tokens(headers).any(|offered| is_same(Digest::of(offered), token))
            });
            let peer = request.extensions().get::<SocketAddr>().map(|peer| network_of(peer.ip()));
            self.spend(peer.filter(|_| !has_token))?;
            if self.token.is_some() && !has_token {
                return Err(Problem::new(
                    StatusCode::UNAUTHORIZED,
                    "give the token in x-api-token, or as a bearer token",
                ));
            }
        }
        let media_type = text_of(headers, header::CONTENT_TYPE.as_str()).unwrap_or_default().to_lowercase();
        if media_type
            .split(';')
            .next()
            .is_some_and(|essence| essence.contains("/xml") || essence.contains("+xml"))
        {
            return Err(Problem::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, "XML is never read; send JSON"));
        }
        Ok(())
    }

    fn spend(&self, bucket: Option<IpAddr>) -> Result<(), Problem> {
        let Some(limiter) = &self.limiter else { return Ok(()) };
        if limiter.len() > MOST_BUCKETS {
            limiter.retain_recent();
        }
        limiter.check_key(&bucket).map_err(|refused| {
            Problem::come_back(
                refused.wait_time_from(limiter.clock().now()).as_secs() + 1,
                "the rate limit was reached",
            )
        })
    }
}

fn is_same(a: Digest, b: Digest) -> bool {
    let differences = a
        .to_string()
        .bytes()
        .zip(b.to_string().bytes())
        .fold(0, |all, (a, b)| std::hint::black_box(all | a ^ b));
    differences == 0
}

/// One IPv6 client has a whole /64.
fn network_of(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    }
}

fn text_of<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name).map(|value| value.to_str().unwrap_or("?"))
}

fn offered_tokens(headers: &HeaderMap) -> impl Iterator<Item = &str> {
    let authorization = text_of(headers, "authorization").and_then(|value| value.split_once(' '));
    let bearer = authorization
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .map(|(_, token)| token.trim());
    text_of(headers, "x-api-token").into_iter().chain(bearer)
}

/// A page in a browser can reach loopback, by its own origin or by rebinding its name.
fn is_from_this_machine(headers: &HeaderMap) -> bool {
    let host = text_of(headers, "host").unwrap_or_default();
    let is_loopback = host.parse::<Authority>().is_ok_and(|authority| {
        let name = authority.host().trim_matches(['[', ']']);
        !host.contains('@')
            && (name.eq_ignore_ascii_case("localhost")
                || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback()))
    });
    is_loopback
        && text_of(headers, "origin").is_none_or(|origin| origin.strip_prefix("http://") == Some(host))
}

pub(super) async fn admit(State(app): Shared, request: Request, next: Next) -> Response {
    // The route's pattern is logged, and never what the client wrote.
    let route = request.extensions().get::<MatchedPath>().map_or("-", MatchedPath::as_str).to_owned();
    let method =
        ["GET", "HEAD", "POST", "PUT"].into_iter().find(|known| request.method() == known).unwrap_or("-");
    let started = Instant::now();
    let mut response = match app.gate.check(&request) {
        Ok(()) => next.run(request).await,
        Err(problem) => problem.into_response(),
    };
    if let Some(problem) = response.extensions_mut().remove::<Problem>() {
        *response.body_mut() = problem.body(&app.options).into();
        response.headers_mut().remove(header::CONTENT_LENGTH);
    }
    response.headers_mut().insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    (app.options.log)(&format!(
        "{method} {route} {} {} ms",
        response.status().as_u16(),
        started.elapsed().as_millis()
    ));
    response
}
