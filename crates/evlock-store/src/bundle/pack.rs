use std::{
    io::{self, BufWriter, Write},
    path::Path,
};

use evlock_core::{Error, Result, data};
use zip::{CompressionMethod, ZipWriter, write::SimpleFileOptions};

use super::{Bundle, WITHHELD, Withheld, reader::LARGEST_FREELY_COMPRESSED, staging::mode_of, write_new};

/// A test of whether `glob` matches a path or its file name.
pub fn matching(glob: &str) -> Result<impl Fn(&str) -> bool> {
    let matcher = crate::glob(glob).map_err(Error::Input)?;
    Ok(move |path: &str| {
        matcher.is_match(path) || path.rsplit('/').next().is_some_and(|name| matcher.is_match(name))
    })
}

/// Writes `paths` of the bundle to a new zip file. The same bundle always gives the same bytes.
pub fn write_zip(bundle: &Bundle, paths: &[&str], withheld: &Withheld, out: &Path) -> Result<()> {
    write_new(out, |file| {
        let mut zip = ZipWriter::new(BufWriter::new(file));
        let options = SimpleFileOptions::DEFAULT
            .unix_permissions(0o400)
            .compression_method(CompressionMethod::Deflated);
        for &path in paths {
            let copied = bundle.with_reader(path, |reader, size| {
                // Large files are stored as they are, so that verifying can read them by offset.
                let options = options.unix_permissions(mode_of(path));
                let stored = options
                    .compression_method(CompressionMethod::Stored)
                    .large_file(size >= u64::from(u32::MAX));
                zip.start_file(path, if size > LARGEST_FREELY_COMPRESSED { stored } else { options })?;
                io::copy(reader, &mut zip)
            });
            copied.map_err(|cause| io::Error::other(format!("{path} {cause}")))??;
        }
        if !withheld.withheld.is_empty() {
            zip.start_file(WITHHELD, options)?;
            zip.write_all(data::pretty(withheld).as_bytes())?;
        }
        zip.finish()?.flush()
    })
}
