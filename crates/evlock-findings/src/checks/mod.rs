//! The checks of what a finding points at.

mod location;
mod reference;
mod resolve;

pub use location::LocationCheck;
pub use reference::ReferenceCheck;
