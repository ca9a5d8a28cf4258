//! The folder for what can be made again: builds and indexes.

use std::{
    fs::{self, DirBuilder},
    os::unix::fs::{DirBuilderExt, MetadataExt},
    path::{Path, PathBuf},
};

use evlock_core::{Error, ErrorCode, Result};

use crate::describe;

/// `evlock` in the user's cache folder, whether or not it exists.
pub fn usual_cache() -> Option<PathBuf> {
    let variable = |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    Some(variable("XDG_CACHE_HOME").or(variable("HOME").map(|home| home.join(".cache")))?.join("evlock"))
}

/// Makes `folder`, which is by default `evlock` in the user's cache folder.
pub fn cache_folder(folder: Option<&Path>) -> Result<PathBuf> {
    let user = rustix::process::geteuid().as_raw();
    let make = |folder: &Path| DirBuilder::new().recursive(true).mode(0o700).create(folder);
    let usual = || {
        usual_cache()
            .filter(|usual| make(usual).is_ok())
            .unwrap_or(std::env::temp_dir().join(format!("evlock-cache-{user}")))
    };
    let folder = folder.map_or_else(usual, Into::into);
    let failed = |error| Error::Unfinished(format!("the cache {}: {}", folder.display(), describe(&error)));
    let metadata = make(&folder).and_then(|()| fs::metadata(&folder)).map_err(failed)?;
    // Whoever can write here can make a false report reproduce, or hide a record.
    if metadata.uid() != user || metadata.mode() & 0o002 != 0 {
        return Err(ErrorCode::NotAllowed
            .error(format!("the cache {} is not yours alone; name another with --cache", folder.display())));
    }
    folder.canonicalize().map_err(failed)
}
