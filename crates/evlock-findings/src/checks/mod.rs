//! The checks of what a finding points at.

mod location;
mod reference;
mod resolve;
mod review;

pub use location::LocationCheck;
pub use reference::ReferenceCheck;
pub use review::ReviewCheck;
