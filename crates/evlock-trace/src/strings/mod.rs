//! What text can hold, what is done to it on its way, and what it can do where it lands.
//!
//! Two questions are asked, and each has its own means. That input cannot leave its context is shown
//! from an upper bound on its characters, through an [`Image`]. That it can is shown by running a
//! harmless probe through the same [`Edit`]s and [`Predicate`]s.

mod charset;
mod edit;
pub(crate) mod format;
mod image;
mod lexers;
mod pattern;
mod predicate;

pub(crate) use charset::Charset;
pub(crate) use edit::{Edit, Escape, Piece, normalised};
pub(crate) use image::Image;
pub use lexers::html_contexts;
pub(crate) use lexers::{Harm, INPUT, Lexer, OPAQUE, Setting, Syntax, Tail, placeholders};
pub(crate) use pattern::{Anchored, Dialect, Pattern};
pub(crate) use predicate::{Bound, Predicate, Trait};
