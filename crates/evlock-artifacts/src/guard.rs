//! Keeps a library's panic on damaged bytes from ending the run.

use std::{
    cell::Cell,
    panic::{self, AssertUnwindSafe},
    sync::Once,
};

thread_local! {
    static IS_GUARDED: Cell<bool> = const { Cell::new(false) };
}

/// Runs a library's parser, which may panic on damaged bytes. The caller tells of the damage, so such a
/// panic prints nothing; any other goes to the hook that was there before.
pub(crate) fn guarded<T>(parse: impl FnOnce() -> T) -> Option<T> {
    static QUIETEN: Once = Once::new();
    QUIETEN.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !IS_GUARDED.get() {
                usual(info);
            }
        }));
    });
    let was_guarded = IS_GUARDED.replace(true);
    let parsed = panic::catch_unwind(AssertUnwindSafe(parse)).ok();
    IS_GUARDED.set(was_guarded);
    parsed
}
