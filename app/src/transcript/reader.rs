//! Moves the window: with the reader's scrolling, and with live events while it holds the end.

use leptos::{html, prelude::*, task::spawn_local};
use muster_model::{Event, Id, Run};
use web_sys::{DomRectReadOnly, HtmlElement};

use super::{
    fetch::{Source, read_after, read_before, sources},
    window::{BUDGET, Entry, Window},
};
use crate::{
    api::Reply,
    shell::{Shell, shell},
    ui::find_all,
};

/// Within this many pixels of an edge, a reader counts as being at it.
const NEAR: i32 = 40;

#[derive(Clone, Copy)]
pub struct Reader {
    pub window: RwSignal<Window>,
    /// The window holds the latest event, and takes new ones.
    pub at_end: RwSignal<bool>,
    pub has_earlier: Memo<bool>,
    /// The reader is looking at the latest event.
    pub following: Memo<bool>,
    pub scroller: NodeRef<html::Section>,
    at_bottom: RwSignal<bool>,
    runs: Memo<Vec<Run>>,
    log: bool,
    /// Counts the moves, so that only the last one asked for is made.
    moves: StoredValue<u32>,
    moving: StoredValue<bool>,
    holding: StoredValue<bool>,
    shell: Shell,
}

impl Reader {
    pub fn new(runs: Memo<Vec<Run>>, log: bool, tail: Window) -> Self {
        let (window, at_end, at_bottom) = (RwSignal::new(tail), RwSignal::new(true), RwSignal::new(true));
        let has_earlier = Memo::new(move |_| {
            window.read().first().is_some_and(|(id, seq)| seq > 0 || runs.read().iter().any(|run| run.id < id))
        });
        let reader = Self {
            window,
            at_end,
            has_earlier,
            following: Memo::new(move |_| at_end.get() && at_bottom.get()),
            scroller: NodeRef::new(),
            at_bottom,
            runs,
            log,
            moves: StoredValue::new(0),
            moving: StoredValue::new(false),
            holding: StoredValue::new(false),
            shell: shell(),
        };
        reader.follow_runs();
        reader
    }

    /// Watches the window's last run until its log is complete, then opens the next.
    fn follow_runs(self) {
        let last = Memo::new(move |_| self.window.read().last());
        let unfinished = Memo::new(move |_| {
            let (run_id, seq) = last.get()?;
            let open = |run: &Run| run.id == run_id && (run.finished_at.is_none() || seq < run.last_seq);
            let runs = self.runs.read();
            (runs.iter().any(open) && sources(&runs, self.log).contains(&(run_id, true))).then_some(run_id)
        });
        Effect::new(move || {
            if let (true, Some(run_id), Some((_, after))) = (self.at_end.get(), unfinished.get(), last.get_untracked())
            {
                self.shell.live.watch(run_id, after, move |events| self.receive(run_id, events));
            }
        });
        let next = Memo::new(move |_| {
            let after = last.get().map(|(run_id, _)| run_id);
            let next = self.runs.read().iter().map(|run| run.id).find(|id| Some(*id) > after);
            next.filter(|_| self.at_end.get() && unfinished.get().is_none())
        });
        // Not from within the effect, which would miss the change that it makes itself.
        Effect::new(move || {
            if let Some(run_id) = next.get() {
                queue_microtask(move || {
                    if next.try_get_untracked() == Some(Some(run_id)) {
                        self.grow([Entry::opening(run_id)]);
                    }
                });
            }
        });
    }

    fn receive(self, run_id: Id, events: Vec<Event>) {
        let follows = |event: &Event| self.window.read_untracked().last() == Some((run_id, event.seq - 1));
        if self.at_end.get_untracked() && events.first().is_some_and(follows) {
            self.grow(events.into_iter().map(|event| Entry::of(run_id, event)));
        }
    }

    /// What a reader has scrolled up to stays; the window lets go of the end instead.
    fn grow(self, entries: impl IntoIterator<Item = Entry>) {
        let mut window = self.window.write();
        window.append(entries);
        if self.at_bottom.get_untracked() {
            window.keep_end(BUDGET);
        } else {
            self.hold_place(DomRectReadOnly::top);
            if window.keep_start(BUDGET) {
                self.at_end.set(false);
            }
        }
    }

    /// Keeps an edge of the first visible row where it is through the change that follows. Browsers' own anchoring
    /// gives up when Leptos moves that row, and not all of them have it.
    fn hold_place(self, edge: fn(&DomRectReadOnly) -> f64) {
        let Some(scroller) = self.scroller.get_untracked() else { return };
        let top = scroller.get_bounding_client_rect().top();
        let visible = |row: &HtmlElement| row.get_bounding_client_rect().bottom() > top;
        let Some(row) = find_all("[data-rows] > *").into_iter().find(visible) else { return };
        let before = edge(&row.get_bounding_client_rect());
        // Changes before the next frame share one correction.
        if std::mem::replace(&mut *self.holding.write_value(), true) {
            return;
        }
        let restore = move || {
            self.holding.try_set_value(false);
            let shift = (edge(&row.get_bounding_client_rect()) - before).round() as i32;
            if row.is_connected() && shift != 0 {
                self.scroll_to(|offset| offset + shift);
            }
            self.scrolled();
        };
        request_animation_frame(restore);
    }

    pub fn scrolled(self) {
        let Some(scroller) = self.scroller.try_get_untracked().flatten() else { return };
        // In a reversed column the offset counts from the end, and is negative.
        let below = -scroller.scroll_top();
        let above = scroller.scroll_height() - scroller.client_height() - below;
        if self.at_bottom.get_untracked() != (below < NEAR) {
            self.at_bottom.set(below < NEAR);
        }
        if self.holding.get_value() {
            return;
        }
        if above < NEAR && below >= NEAR && self.has_earlier.get_untracked() {
            self.show_earlier();
        } else if below < NEAR && above >= NEAR && !self.at_end.get_untracked() {
            self.show_later();
        }
    }

    pub fn show_earlier(self) {
        let first = self.window.read_untracked().first();
        self.step(read_before(self.sources(), first), move |earlier| {
            let mut window = self.window.write();
            if window.first() == first {
                self.hold_place(DomRectReadOnly::bottom);
                window.prepend(earlier.entries);
                if window.keep_start(BUDGET) {
                    self.at_end.set(false);
                }
            }
        });
    }

    pub fn show_later(self) {
        let last = self.window.read_untracked().last();
        self.step(read_after(self.sources(), last), move |(later, at_end)| {
            self.hold_place(DomRectReadOnly::top);
            let mut window = self.window.write();
            window.append(later.entries);
            window.keep_end(BUDGET);
            self.at_end.set(at_end);
        });
    }

    pub fn jump_to_start(self) {
        self.jump(read_after(self.sources(), None), move |(start, at_end)| self.replace(start, at_end, -(1 << 24)));
    }

    pub fn jump_to_end(self) {
        if self.at_end.get_untracked() {
            self.scroll_to(|_| 0);
        } else {
            self.jump(read_before(self.sources(), None), move |tail| self.replace(tail, true, 0));
        }
    }

    fn replace(self, window: Window, at_end: bool, offset: i32) {
        self.window.set(window);
        self.at_end.set(at_end);
        self.at_bottom.set(offset == 0);
        request_animation_frame(move || self.scroll_to(|_| offset));
    }

    fn scroll_to(self, offset: impl FnOnce(i32) -> i32) {
        if let Some(scroller) = self.scroller.try_get_untracked().flatten() {
            scroller.set_scroll_top(offset(scroller.scroll_top()));
        }
    }

    fn sources(self) -> Vec<Source> {
        sources(&self.runs.read_untracked(), self.log)
    }

    /// A move that gives way to one that is under way.
    fn step<T>(self, read: impl Future<Output = Reply<T>> + 'static, apply: impl FnOnce(T) + 'static) {
        if !self.moving.get_value() {
            self.jump(read, apply);
        }
    }

    fn jump<T>(self, read: impl Future<Output = Reply<T>> + 'static, apply: impl FnOnce(T) + 'static) {
        let this_move = self.moves.get_value() + 1;
        self.moves.set_value(this_move);
        self.moving.set_value(true);
        spawn_local(async move {
            let reply = read.await;
            if self.moves.try_get_value() == Some(this_move) {
                self.moving.set_value(false);
                reply.map_or_else(|fault| self.shell.toasts.problem(fault.message), apply);
            }
        });
    }
}
