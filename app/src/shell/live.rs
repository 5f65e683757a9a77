//! The tab's one WebSocket. It reconnects by itself and takes each watched run up from its cursor.

use std::collections::HashMap;

use futures::{
    StreamExt,
    channel::mpsc::{UnboundedReceiver, UnboundedSender, unbounded},
};
use gloo_timers::{callback::Timeout, future::TimeoutFuture};
use leptos::{ev, prelude::*, task::spawn_local};
use muster_model::{ClientMessage, ErrorCode, Event, Id, ServerMessage};
use wasm_bindgen::{JsCast, closure::Closure};
use web_sys::{MessageEvent, WebSocket};

use crate::api;

/// The server pings after 15 quiet seconds.
const SILENCE_MS: u32 = 25_000;
const CONNECT_MS: u32 = 8_000;
/// Events that arrive within this time are drawn together.
const DRAW_MS: u32 = 40;

#[derive(Clone, Copy)]
pub struct Live {
    /// Something that pages show has changed.
    pub changed: Trigger,
    /// A running agent's one-line activity has changed.
    pub activity: Trigger,
    pub lost: RwSignal<bool>,
    inputs: StoredValue<UnboundedSender<Input>>,
}

type Sink = UnboundedSender<Vec<Event>>;

enum Input {
    Watch {
        run_id: Id,
        after: i64,
        sink: Sink,
    },
    Unwatch {
        run_id: Id,
        sink: Sink,
    },
    /// A text from the numbered attempt's socket, or `None` when it closed.
    Frame(u32, Option<String>),
    /// The numbered attempt's timer ran out.
    Due(u32),
    /// The device woke or changed networks, so the socket may be dead without knowing it.
    Wake,
}

impl Live {
    pub(super) fn new(path: String) -> Self {
        let (sender, receiver) = unbounded();
        let live = Self {
            changed: Trigger::new(),
            activity: Trigger::new(),
            lost: RwSignal::new(false),
            inputs: StoredValue::new(sender),
        };
        if cfg!(feature = "hydrate") {
            spawn_local(Link::new(live, path).run(receiver));
            window_event_listener(ev::online, move |_| live.send(Input::Wake));
            window_event_listener(ev::offline, move |_| live.send(Input::Wake));
            window_event_listener_untyped("visibilitychange", move |_| {
                if !document().hidden() {
                    live.send(Input::Wake);
                }
            });
        }
        live
    }

    /// Reads again what the page shows, without waiting to be told.
    pub fn refresh(self) {
        self.changed.notify();
    }

    /// Hands a run's events after `after` to `receive`, in order and once each, until the current owner is cleaned up.
    pub fn watch(self, run_id: Id, after: i64, receive: impl Fn(Vec<Event>) + 'static) {
        let (sink, batches) = unbounded();
        self.send(Input::Watch { run_id, after, sink: sink.clone() });
        let open = sink.clone();
        spawn_local(async move {
            let mut batches = batches.ready_chunks(1024);
            while let Some(batches) = batches.next().await.filter(|_| !open.is_closed()) {
                receive(batches.into_iter().flatten().collect());
                TimeoutFuture::new(DRAW_MS).await;
            }
        });
        on_cleanup(move || {
            sink.close_channel();
            self.send(Input::Unwatch { run_id, sink });
        });
    }

    fn send(self, input: Input) {
        let _ = self.inputs.read_value().unbounded_send(input);
    }
}

struct Link {
    live: Live,
    path: String,
    watches: HashMap<Id, (i64, Sink)>,
    socket: Option<Socket>,
    /// The server has spoken on this socket.
    open: bool,
    attempt: u32,
    failures: u32,
    timer: Option<Timeout>,
}

impl Link {
    fn new(live: Live, path: String) -> Self {
        Self { live, path, watches: HashMap::new(), socket: None, open: false, attempt: 0, failures: 0, timer: None }
    }

    async fn run(mut self, mut inputs: UnboundedReceiver<Input>) {
        self.connect();
        while let Some(input) = inputs.next().await {
            match input {
                Input::Watch { run_id, after, sink } => {
                    self.watches.insert(run_id, (after, sink));
                    self.tell(&ClientMessage::Watch { run_id, after });
                }
                Input::Unwatch { run_id, sink } => {
                    if self.watches.get(&run_id).is_some_and(|(_, current)| current.same_receiver(&sink)) {
                        self.watches.remove(&run_id);
                        self.tell(&ClientMessage::Unwatch { run_id });
                    }
                }
                Input::Frame(attempt, _) | Input::Due(attempt) if attempt != self.attempt => {}
                Input::Frame(_, Some(text)) => self.hear(&text),
                Input::Frame(_, None) | Input::Due(_) if self.socket.is_some() => self.back_off(),
                Input::Frame(..) => {}
                Input::Due(_) | Input::Wake => self.connect(),
            }
        }
    }

    fn connect(&mut self) {
        self.attempt += 1;
        self.open = false;
        self.socket = Socket::open(&self.path, self.live, self.attempt);
        self.set_timer(CONNECT_MS);
    }

    fn back_off(&mut self) {
        self.socket = None;
        self.open = false;
        self.set_timer((250 << self.failures.min(5)) + (js_sys::Math::random() * 250.0) as u32);
        self.failures += 1;
        // A link that heals at the first try is not worth a banner.
        if self.failures > 1 {
            self.live.lost.set(true);
            // A refused socket does not say why; a server function does.
            spawn_local(async {
                if api::overview().await.is_err_and(|fault| fault.code == ErrorCode::Unauthenticated) {
                    let _ = location().reload();
                }
            });
        }
    }

    fn hear(&mut self, text: &str) {
        self.set_timer(SILENCE_MS);
        if !self.open {
            (self.open, self.failures) = (true, 0);
            self.live.lost.set(false);
            for (&run_id, &(after, _)) in &self.watches {
                self.tell(&ClientMessage::Watch { run_id, after });
            }
        }
        match serde_json::from_str(text) {
            Ok(ServerMessage::Changed) => self.live.changed.notify(),
            Ok(ServerMessage::Activity) => self.live.activity.notify(),
            Ok(ServerMessage::Events { run_id, mut events }) => {
                if let Some((cursor, sink)) = self.watches.get_mut(&run_id) {
                    // Events of a watch that was just replaced may still be on their way.
                    events.retain(|event| {
                        let next = event.seq == *cursor + 1;
                        *cursor += i64::from(next);
                        next
                    });
                    let _ = sink.unbounded_send(events);
                }
            }
            Ok(ServerMessage::Ping) | Err(_) => {}
        }
    }

    fn tell(&self, message: &ClientMessage) {
        if let (true, Some(socket), Ok(text)) = (self.open, &self.socket, serde_json::to_string(message)) {
            let _ = socket.socket.send_with_str(&text);
        }
    }

    fn set_timer(&mut self, millis: u32) {
        let (live, attempt) = (self.live, self.attempt);
        self.timer = Some(Timeout::new(millis, move || live.send(Input::Due(attempt))));
    }
}

struct Socket {
    socket: WebSocket,
    _listener: Closure<dyn Fn(web_sys::Event)>,
}

impl Socket {
    fn open(path: &str, live: Live, attempt: u32) -> Option<Self> {
        let socket = WebSocket::new(&(location().origin().ok()?.replacen("http", "ws", 1) + path)).ok()?;
        let listener = Closure::<dyn Fn(web_sys::Event)>::new(move |event: web_sys::Event| {
            let text = event.dyn_ref::<MessageEvent>().and_then(|message| message.data().as_string());
            live.send(Input::Frame(attempt, text));
        });
        socket.set_onmessage(Some(listener.as_ref().unchecked_ref()));
        socket.set_onclose(Some(listener.as_ref().unchecked_ref()));
        Some(Self { socket, _listener: listener })
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        self.socket.set_onmessage(None);
        self.socket.set_onclose(None);
        let _ = self.socket.close();
    }
}
