//! Dragging cards within and between Backlog and Queued, with a mouse or, by the grip, a finger.

use leptos::{ev, prelude::*};
use muster_model::{Id, Lane, TaskMove};
use web_sys::{Element, PointerEvent};

use crate::{
    api,
    shell::Shell,
    ui::{find, find_all},
};

/// A press that moves less than this many pixels is a click.
const SLACK: i32 = 5;
/// A lane scrolls while the pointer is this near its edge.
const EDGE: f64 = 48.0;

#[derive(Clone)]
struct Press {
    id: Id,
    title: String,
    at: (i32, i32),
}

#[derive(Clone, Copy)]
pub struct Drag {
    press: StoredValue<Option<Press>>,
    held: RwSignal<Option<Id>>,
    target: RwSignal<Option<TaskMove>>,
    pointer: RwSignal<(i32, i32)>,
}

impl Drag {
    pub fn new(shell: Shell) -> Self {
        let drag = Self {
            press: StoredValue::new(None),
            held: RwSignal::new(None),
            target: RwSignal::new(None),
            pointer: RwSignal::new((0, 0)),
        };
        let release = move |_| {
            if let (Some(id), Some(to)) = (drag.held.get_untracked(), drag.target.get_untracked()) {
                shell.act(api::move_task(id, to));
            }
            drag.end();
        };
        // On the window, so that a drag outlives its card being redrawn.
        let listeners = [
            window_event_listener(ev::pointermove, move |event| drag.follow(&event)),
            window_event_listener(ev::pointerup, release),
            window_event_listener(ev::pointercancel, move |_| drag.end()),
            window_event_listener(ev::keyup, move |event| {
                if drag.press.read_value().is_some() && event.key() == "Escape" {
                    drag.end();
                }
            }),
        ];
        on_cleanup(move || listeners.into_iter().for_each(WindowListenerHandle::remove));
        drag
    }

    pub fn press(self, event: &PointerEvent, id: Id, title: String) {
        let within = |selector| event_target::<Element>(event).closest(selector).is_ok_and(|found| found.is_some());
        // A finger anywhere else on the card scrolls the page.
        if event.button() == 0
            && !within("button, [popover]")
            && (event.pointer_type() == "mouse" || within("[data-grip]"))
        {
            self.press.set_value(Some(Press { id, title, at: (event.client_x(), event.client_y()) }));
        }
    }

    pub fn holds(self, id: Id) -> bool {
        self.held.get() == Some(id)
    }

    pub fn aims_at(self, place: &TaskMove) -> bool {
        self.target.read().as_ref() == Some(place)
    }

    fn follow(self, event: &PointerEvent) {
        let Some(Press { id, at, .. }) = self.press.get_value() else { return };
        let (x, y) = (event.client_x(), event.client_y());
        if self.held.read_untracked().is_none() {
            if (x - at.0).abs().max((y - at.1).abs()) < SLACK {
                return;
            }
            self.held.set(Some(id));
        }
        self.pointer.set((x, y));
        let target = place_at(id, x.into(), y.into());
        if target != *self.target.read_untracked() {
            self.target.set(target);
        }
    }

    fn end(self) {
        if self.press.write_value().take().is_some() {
            self.held.set(None);
            self.target.set(None);
        }
    }

    /// The card under the pointer. Its backdrop takes the release, which would otherwise click the card's link.
    pub fn ghost(self) -> impl IntoView {
        move || {
            let title = self.held.get().and(self.press.get_value())?.title;
            Some(view! {
                <div class="fixed inset-0 z-30 cursor-grabbing" aria-hidden="true">
                    <div
                        class="panel absolute w-52 rotate-2 truncate border-accent p-3 font-medium"
                        style:left=move || format!("{}px", self.pointer.get().0 - 100)
                        style:top=move || format!("{}px", self.pointer.get().1 + 10)
                    >
                        {title}
                    </div>
                </div>
            })
        }
    }
}

/// Where card `held` would land, scrolling the lane if the pointer is near its top or bottom.
fn place_at(held: Id, x: f64, y: f64) -> Option<TaskMove> {
    [Lane::Backlog, Lane::Queued].into_iter().find_map(|lane| {
        let area = find(&format!("[data-lane={lane}]"))?.get_bounding_client_rect();
        if !(area.left()..area.right()).contains(&x) || !(area.top()..area.bottom()).contains(&y) {
            return None;
        }
        let step = 12.0 * (f64::from(y > area.bottom() - EDGE) - f64::from(y < area.top() + 2.0 * EDGE));
        find(&format!("[data-lane={lane}] [data-cards]"))?.scroll_by_with_x_and_y(0.0, step);
        let before = find_all(&format!("[data-lane={lane}] [data-card]")).into_iter().find_map(|card| {
            let (id, area) = (card.dataset().get("card")?.parse().ok()?, card.get_bounding_client_rect());
            (id != held && y < area.top() + area.height() / 2.0).then_some(id)
        });
        Some(TaskMove { lane, before })
    })
}
