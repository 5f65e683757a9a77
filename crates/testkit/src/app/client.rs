//! HTTP calls to the test app.

use muster_model::{Event, Id};
use reqwest::{Method, RequestBuilder, Response, header};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::net::TcpStream;
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream, tungstenite::client::IntoClientRequest};

use super::App;

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: header::HeaderMap,
    pub text: String,
}

impl Reply {
    pub async fn of(request: RequestBuilder) -> Self {
        let response = request.send().await.expect("the server answers");
        Self {
            status: response.status().as_u16(),
            headers: response.headers().clone(),
            text: response.text().await.expect("a body"),
        }
    }

    #[track_caller]
    pub fn ok<T: DeserializeOwned>(&self) -> T {
        assert!((200..300).contains(&self.status), "{} {}", self.status, self.text);
        serde_json::from_str(&self.text).expect("the reply has the documented shape")
    }

    /// Checks that this is a problem document with that status and field, and returns its detail.
    #[track_caller]
    pub fn refused(&self, status: u16, field: Option<&str>) -> String {
        let problem: Value = serde_json::from_str(&self.text).unwrap_or_default();
        assert_eq!((self.status, problem["field"].as_str()), (status, field), "{}", self.text);
        assert_eq!(self.headers[header::CONTENT_TYPE], "application/problem+json");
        problem["detail"].as_str().expect("a detail").to_owned()
    }
}

impl App {
    /// A signed request to a path under `/api/v1`.
    pub fn api(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}/api/v1{path}", self.server.url)).bearer_auth(&self.token)
    }

    pub async fn send(&self, method: Method, path: &str, body: Option<Value>) -> Reply {
        Reply::of(body.iter().fold(self.api(method, path), |request, body| request.json(body))).await
    }

    pub async fn get(&self, path: &str) -> Reply {
        self.send(Method::GET, path, None).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Reply {
        self.send(Method::POST, path, Some(body)).await
    }

    pub async fn patch(&self, path: &str, body: Value) -> Reply {
        self.send(Method::PATCH, path, Some(body)).await
    }

    pub async fn delete(&self, path: &str) -> Reply {
        self.send(Method::DELETE, path, None).await
    }

    /// The live socket that a tab would have.
    pub async fn socket(&self) -> WebSocketStream<MaybeTlsStream<TcpStream>> {
        let mut request =
            format!("{}/live", self.server.url.replacen("http", "ws", 1)).into_client_request().expect("a URL");
        request
            .headers_mut()
            .insert(header::AUTHORIZATION, format!("Bearer {}", self.token).parse().expect("a header"));
        tokio_tungstenite::connect_async_with_config(request, None, true).await.expect("a socket").0
    }

    pub async fn stream(&self, run_id: Id, after: i64) -> EventStream {
        let request = self.api(Method::GET, &format!("/runs/{run_id}/stream")).header("last-event-id", after);
        let response = request.send().await.and_then(Response::error_for_status).expect("a stream");
        EventStream { response, unread: Vec::new(), start: 0 }
    }
}

/// A run's server-sent events.
pub struct EventStream {
    response: Response,
    unread: Vec<u8>,
    start: usize,
}

impl EventStream {
    /// `None` at the end of the stream.
    pub async fn next(&mut self) -> Option<Event> {
        loop {
            while let Some(length) = self.unread[self.start..].iter().position(|&byte| byte == b'\n') {
                let line = &self.unread[self.start..self.start + length];
                self.start += length + 1;
                if let Some(json) = line.strip_prefix(b"data: ") {
                    return Some(serde_json::from_slice(json).expect("an event"));
                }
            }
            self.unread.drain(..std::mem::take(&mut self.start));
            self.unread.extend(self.response.chunk().await.expect("an unbroken stream")?);
        }
    }
}
