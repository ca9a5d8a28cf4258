//! The checks of what a finding points at.

mod location;
mod lock_files;
mod package;
mod reference;
mod resolve;
mod review;

pub use location::LocationCheck;
pub use package::PackageCheck;
pub use reference::ReferenceCheck;
pub use review::ReviewCheck;
