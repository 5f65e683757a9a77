//! The kit that pages are built from. Its look is in style/kit.css.

mod browser;
mod clock;
mod dialog;
mod field;
mod form;
pub mod format;
mod list;
mod marks;
mod menu;
mod sections;
mod toast;

pub use {browser::*, clock::*, dialog::*, field::*, form::*, list::*, marks::*, menu::*, sections::*, toast::*};
