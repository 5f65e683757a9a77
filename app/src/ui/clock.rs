//! Times. The first render uses the server's clock and no zone, so that both sides draw the same.

use std::time::Duration;

use js_sys::Date;
use leptos::prelude::*;
use muster_model::Timestamp;

use super::format;

const TICK: Duration = Duration::from_secs(5);

#[derive(Clone, Copy)]
pub struct Clock {
    now: RwSignal<Timestamp>,
    /// Turns true once the page is hydrated.
    pub in_browser: RwSignal<bool>,
}

impl Clock {
    pub fn provide(server_now: Timestamp) -> Self {
        let clock = Self { now: RwSignal::new(server_now), in_browser: RwSignal::new(false) };
        Effect::new(move || {
            clock.in_browser.set(true);
            // Counting from the server's time keeps ages right on a device whose clock is wrong.
            let start = Date::now();
            let tick = move || clock.now.set(server_now.plus(Duration::from_millis((Date::now() - start) as u64)));
            set_interval(tick, TICK);
        });
        provide_context(clock);
        clock
    }

    pub fn current() -> Self {
        expect_context()
    }

    /// "6 m"
    pub fn age(self, at: Timestamp) -> String {
        let age = self.now.get().since(at);
        if age.as_secs() < 60 { "now".to_owned() } else { format::rough(age) }
    }

    /// "in 13 h", for something that has not happened yet.
    pub fn wait(self, until: Timestamp) -> String {
        let wait = until.since(self.now.get());
        if wait <= TICK { "shortly".to_owned() } else { format!("in {}", format::rough(wait)) }
    }

    /// "6 m ago" or "in 13 h"
    pub fn relative(self, at: Timestamp) -> String {
        let now = self.now.get();
        match now.since(at) {
            _ if at.since(now) > 2 * TICK => self.wait(at),
            age if age.as_secs() < 60 => "just now".to_owned(),
            age => format!("{} ago", format::rough(age)),
        }
    }

    /// "13:12, 6 m ago" in the viewer's zone, with the date if it is not today.
    pub fn moment(self, at: Timestamp) -> String {
        if !self.in_browser.get() {
            return self.relative(at);
        }
        let date = Date::new(&(at.millis() as f64).into());
        let today = date.to_date_string() == Date::new_0().to_date_string();
        let style = if today { r#"{"timeStyle":"short"}"# } else { r#"{"dateStyle":"medium","timeStyle":"short"}"# };
        let options = js_sys::JSON::parse(style).unwrap_or_default();
        format!("{}, {}", String::from(date.to_locale_string("default", &options)), self.relative(at))
    }
}

/// Reads the value of a `datetime-local` field, which is in the viewer's zone.
pub fn local_time(text: &str) -> Option<Timestamp> {
    let millis = Date::parse(text);
    millis.is_finite().then(|| Timestamp::from_seconds((millis / 1000.0) as i64))
}
