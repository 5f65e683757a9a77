//! Small things that carry a meaning: icons, tones, avatars, badges and notes.

use icondata_core::Icon as Glyph;
use leptos::prelude::*;
use muster_model::Id;

#[derive(Clone, Copy, Debug, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Tone {
    Muted,
    Busy,
    Ask,
    Good,
    Bad,
}

impl Tone {
    /// The value for `data-tone`, which colours an element.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

pub fn icon(glyph: Glyph) -> AnyView {
    view! { <svg class="icon" viewBox="0 0 24 24" aria-hidden="true" inner_html=glyph.data></svg> }.into_any()
}

pub fn spinner() -> AnyView {
    let arc = icondata_lu::LuLoaderCircle.data;
    view! { <svg class="icon" data-turning="" viewBox="0 0 24 24" aria-hidden="true" inner_html=arc></svg> }.into_any()
}

pub fn avatar(agent_id: Id, handle: &str) -> AnyView {
    let initial: String = handle.chars().take(1).collect();
    view! { <span class="avatar" data-hue=agent_id % 6 data-initial=initial aria-hidden="true"></span> }.into_any()
}

pub fn tags(tags: impl IntoIterator<Item = String>) -> AnyView {
    let tags = tags.into_iter().map(|tag| view! { <span class="tag">{tag}</span> }).collect_view();
    view! { <span class="flex flex-wrap gap-1">{tags}</span> }.into_any()
}

/// A state in a few words, with the icon and colour that go with it.
#[derive(Clone, PartialEq)]
pub struct Mark {
    pub tone: Tone,
    pub glyph: Glyph,
    pub text: String,
}

impl Mark {
    pub fn new(tone: Tone, glyph: Glyph, text: impl Into<String>) -> Self {
        Self { tone, glyph, text: text.into() }
    }

    pub fn working(text: impl Into<String>) -> Self {
        Self::new(Tone::Busy, icondata_lu::LuLoaderCircle, text)
    }

    pub fn problem(text: impl Into<String>) -> Self {
        Self::new(Tone::Bad, icondata_lu::LuCircleX, text)
    }

    pub fn icon(&self) -> AnyView {
        if self.glyph == icondata_lu::LuLoaderCircle { spinner() } else { icon(self.glyph) }
    }

    /// One to three lines of coloured text.
    pub fn line(self) -> AnyView {
        view! {
            <span class="status" data-tone=self.tone.name()>
                {self.icon()}
                <span class="line-clamp-3 wrap-anywhere">{with_code(&self.text)}</span>
            </span>
        }
        .into_any()
    }

    pub fn badge(self) -> AnyView {
        view! {
            <span class="badge" data-tone=self.tone.name()>
                {self.icon()}
                {self.text}
            </span>
        }
        .into_any()
    }

    /// A tinted box with the whole text.
    pub fn note(self) -> AnyView {
        view! {
            <p class="note" data-tone=self.tone.name()>
                {self.icon()}
                <span class="min-w-0 whitespace-pre-wrap">{with_code(&self.text)}</span>
            </p>
        }
        .into_any()
    }
}

/// Plain text in which only `backticks` mean anything.
pub fn with_code(text: &str) -> AnyView {
    let pieces: Vec<_> = text.split('`').collect();
    let paired = pieces.len() % 2 == 1 && pieces.len() < 100 && !text.contains("``");
    if !paired || pieces.len() == 1 {
        return text.to_owned().into_any();
    }
    let piece = |(index, piece): (usize, &str)| match index % 2 {
        0 => (!piece.is_empty()).then(|| piece.to_owned()).into_any(),
        _ => view! { <code>{piece.to_owned()}</code> }.into_any(),
    };
    pieces.into_iter().enumerate().map(piece).collect_view().into_any()
}
