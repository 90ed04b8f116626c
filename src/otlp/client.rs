//! The HTTP client under the SDK's exporter.
//!
//! The SDK encodes and retries. Its own client follows redirects, takes headers and compression
//! from the environment, has no total deadline, hides a partial success and logs replies. This one
//! takes only the body from the SDK, and gives back only the status and `Retry-After`.

use std::error::Error;
use std::io::{self, Read};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{env, fmt};

use flate2::bufread::{GzDecoder, GzEncoder};
use http::header::{ACCEPT_ENCODING, CONTENT_ENCODING, CONTENT_TYPE, RETRY_AFTER};
use http::{HeaderValue, Request, Response, StatusCode};
use opentelemetry::Context;
use opentelemetry_http::{Bytes, HttpClient, HttpError};
use opentelemetry_otlp::{Compression, Protocol, WithExportConfig, WithHttpConfig};
use opentelemetry_proto::tonic::collector::logs::v1::ExportLogsServiceResponse;
use prost::Message;
use tokio::runtime::{self, Runtime};
use tokio::sync::watch;

use super::{Collector, ConfigError, Encoding, Failure};
use crate::json::without_bom;
use crate::sync::lock;

/// The limit that the SDK's own clients have.
const MAX_REPLY_BYTES: usize = 4 * 1024 * 1024;
/// No retry starts later than this after a request's first attempt.
const RETRY_WINDOW: Duration = Duration::from_secs(120);

/// How many of a request's records the collector rejected while taking the rest, or why it failed.
pub(super) type Outcome = Result<u64, Failure>;

pub(super) struct Client {
    collector: Collector,
    http: reqwest::Client,
    /// Runs on the thread that sends, so the host needs none. `None` only while being dropped.
    runtime: Option<Runtime>,
    is_stopped: watch::Sender<bool>,
    last_outcome: Mutex<Option<Outcome>>,
}

impl Client {
    pub(super) fn new(collector: Collector) -> Result<Arc<Self>, ConfigError> {
        let mut http = reqwest::Client::builder()
            .user_agent(concat!("tracing-pipe/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none());
        if collector.endpoint.scheme() == "http" {
            // Plain HTTP has to work on a machine with no certificates.
            http = http.tls_certs_only([]);
        }
        let host = collector.endpoint.host_str().unwrap_or_default().trim_matches(['[', ']']);
        if host == "localhost" || host.parse().is_ok_and(|ip: std::net::IpAddr| ip.is_loopback()) {
            http = http.no_proxy();
        }
        let http = http.build().map_err(ConfigError::start)?;
        let runtime = runtime::Builder::new_current_thread()
            .enable_all()
            // Names are resolved on other threads, whose logs must not be exported in a loop either.
            .on_thread_start(|| std::mem::forget(Context::enter_telemetry_suppressed_scope()))
            .build()
            .map_err(ConfigError::start)?;
        let (is_stopped, last_outcome) = Default::default();
        Ok(Arc::new(Self { collector, http, runtime: Some(runtime), is_stopped, last_outcome }))
    }

    /// Makes one of the SDK's exporters send through this client.
    pub(super) fn serve<B: WithExportConfig + WithHttpConfig>(self: &Arc<Self>, builder: B) -> B {
        let builder = builder
            .with_shared_http_client(Arc::clone(self) as _)
            // The SDK logs its endpoint, and ours may hold a key.
            .with_endpoint("http://collector.invalid")
            .with_protocol(self.format().0)
            .with_timeout(RETRY_WINDOW)
            .with_max_request_body_size(usize::MAX);
        // Ambient compression cannot be turned off, only replaced, and `body` can undo gzip.
        let asks_for_zstd = env::vars_os().any(|(name, value)| {
            name.as_encoded_bytes().starts_with(b"OTEL_EXPORTER_OTLP_")
                && value.to_string_lossy().trim().eq_ignore_ascii_case("zstd")
        });
        if asks_for_zstd { builder.with_compression(Compression::Gzip) } else { builder }
    }

    /// Ends the attempt in flight, and refuses later ones.
    pub(super) fn stop(&self) {
        self.is_stopped.send_replace(true);
    }

    /// The outcome of the last attempt since this was last called.
    pub(super) fn take_outcome(&self) -> Option<Outcome> {
        lock(&self.last_outcome).take()
    }

    fn format(&self) -> (Protocol, &'static str) {
        match self.collector.encoding {
            Encoding::Protobuf => (Protocol::HttpBinary, "application/x-protobuf"),
            #[cfg(feature = "otlp-json")]
            Encoding::Json => (Protocol::HttpJson, "application/json"),
        }
    }

    fn body(&self, mut body: Bytes) -> io::Result<Bytes> {
        // No request in either encoding starts as gzip does.
        if body.starts_with(&[0x1F, 0x8B]) {
            body = read_all(GzDecoder::new(&*body))?;
        }
        if body.len() > self.collector.max_request_bytes {
            return Err(io::Error::other("the request is over the byte limit"));
        }
        if self.collector.gzip {
            body = read_all(GzEncoder::new(&*body, flate2::Compression::fast()))?;
        }
        Ok(body)
    }

    async fn attempt(&self, body: Bytes) -> (Outcome, Option<HeaderValue>) {
        // Lets the pool notice connections that closed while this runtime stood still.
        tokio::task::yield_now().await;
        let mut request = (self.http.post(self.collector.endpoint.clone()))
            .header(ACCEPT_ENCODING, "identity")
            .headers(self.collector.headers.clone())
            .header(CONTENT_TYPE, self.format().1)
            .timeout(self.collector.timeout);
        if self.collector.gzip {
            request = request.header(CONTENT_ENCODING, "gzip");
        }
        match request.body(body).send().await {
            Err(error) if error.is_timeout() => (Err(Failure::TimedOut), None),
            Err(error) => {
                let failure =
                    if error.is_connect() { Failure::Unreachable } else { Failure::Disconnected };
                (Err(failure(root_cause(&error.without_url()))), None)
            }
            Ok(reply) if reply.status().is_success() => {
                (rejected_records(reply).await.ok_or(Failure::BadReply), None)
            }
            Ok(reply) => {
                let retry_after = reply.headers().get(RETRY_AFTER).cloned();
                (Err(Failure::Status(reply.status().as_u16())), retry_after)
            }
        }
    }
}

#[async_trait::async_trait]
impl HttpClient for Client {
    async fn send_bytes(&self, request: Request<Bytes>) -> Result<Response<Bytes>, HttpError> {
        let mut is_stopped = self.is_stopped.subscribe();
        let attempt = match (self.body(request.into_body()), &self.runtime) {
            (Ok(body), Some(runtime)) => runtime.block_on(async {
                tokio::select! {
                    biased;
                    _ = is_stopped.wait_for(|&is_stopped| is_stopped) => None,
                    attempt = self.attempt(body) => Some(attempt),
                }
            }),
            _ => None,
        };
        let (outcome, retry_after) = attempt.unwrap_or((Err(Failure::NotSent), None));
        let status = match &outcome {
            Ok(_) => StatusCode::OK,
            Err(Failure::Status(status)) => StatusCode::from_u16(*status)?,
            // Stand-ins that the SDK does and does not retry.
            Err(Failure::TimedOut | Failure::Unreachable(_) | Failure::Disconnected(_)) => {
                StatusCode::BAD_GATEWAY
            }
            Err(Failure::BadReply | Failure::NotSent) => StatusCode::BAD_REQUEST,
        };
        *lock(&self.last_outcome) = Some(outcome);
        let mut response = Response::builder().status(status).body(Bytes::new())?;
        response.headers_mut().extend(retry_after.map(|value| (RETRY_AFTER, value)));
        Ok(response)
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        // A plain drop would panic inside a host's async task.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.collector.fmt(f)
    }
}

fn read_all(mut reader: impl Read) -> io::Result<Bytes> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes)?;
    Ok(bytes.into())
}

/// Reads a successful reply. `None` if it is a web page, too long, or never ends.
async fn rejected_records(mut reply: reqwest::Response) -> Option<u64> {
    let mut body = Vec::new();
    while let Some(chunk) = reply.chunk().await.ok()? {
        body.extend_from_slice(&chunk);
        if body.len() > MAX_REPLY_BYTES {
            return None;
        }
    }
    // Some receivers answer in JSON whatever they were sent, and some with a bare "OK".
    let rejected = if let Ok(json) = serde_json::from_slice::<serde_json::Value>(&body) {
        let count = &json["partialSuccess"]["rejectedLogRecords"];
        count.as_u64().or_else(|| count.as_str()?.parse().ok())
    } else if let Ok(reply) = ExportLogsServiceResponse::decode(&*body) {
        reply.partial_success.and_then(|partial| partial.rejected_log_records.try_into().ok())
    } else if without_bom(&body).trim_ascii_start().starts_with(b"<") {
        return None;
    } else {
        None
    };
    Some(rejected.unwrap_or(0))
}

/// The innermost error, which says what happened and holds no URL.
pub(super) fn root_cause(mut error: &dyn Error) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    // It may quote a certificate, which comes from the peer.
    error.to_string().chars().filter(|c| (' '..='~').contains(c)).take(200).collect()
}
