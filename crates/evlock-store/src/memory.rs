//! What a server remembers between requests, for as long as the files that it came from are unchanged.

use std::{
    fs::Metadata,
    hash::Hash,
    os::unix::fs::MetadataExt,
    sync::{Arc, Mutex},
    time::{Duration, SystemTime},
};

use evlock_core::{Digest, Hasher, locked};
use hashlink::LruCache;

use crate::{Root, intake::identity};

/// The state of some files, which any change to them alters.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Stamp(Digest);

/// A file system's clock moves in ticks, and a second change within one would leave the same time.
fn is_settled(metadata: &Metadata) -> bool {
    let tick = if metadata.ctime_nsec() == 0 { Duration::from_secs(2) } else { Duration::from_millis(20) };
    let changed = Duration::new(metadata.ctime().max(0) as u64, metadata.ctime_nsec() as u32);
    SystemTime::UNIX_EPOCH.elapsed().is_ok_and(|now| now.abs_diff(changed) > tick)
}

impl Stamp {
    /// Take it before reading. There is none for a file that was changed just now.
    pub fn of(metadata: &Metadata) -> Option<Self> {
        is_settled(metadata).then(|| Self(Digest::of(format!("{:?}", identity(metadata)))))
    }

    /// Of these files, with their names.
    pub fn of_files(root: &Root, names: &[String]) -> Option<Self> {
        let mut hasher = Hasher::default();
        for name in names {
            let metadata = root.path().join(name).symlink_metadata().ok();
            if !metadata.as_ref().is_none_or(is_settled) {
                return None;
            }
            hasher.update(format!("{name}\0{:?}\0", metadata.as_ref().map(identity)).as_bytes());
        }
        Some(Self(hasher.finish()))
    }
}

/// Roughly what an entry costs beside its value.
const OVERHEAD: usize = 256;

struct Entries<Key, Value> {
    /// Each with its size in bytes.
    by_use: LruCache<Key, (Stamp, Arc<Value>, usize)>,
    size: usize,
}

/// Values that were made from files. Past its room, those used longest ago are forgotten; the last never is.
pub struct Memory<Key, Value> {
    entries: Mutex<Entries<Key, Value>>,
    room: usize,
}

impl<Key: Hash + Eq, Value> Memory<Key, Value> {
    pub fn with_room(bytes: usize) -> Self {
        Self { entries: Mutex::new(Entries { by_use: LruCache::new_unbounded(), size: 0 }), room: bytes }
    }

    /// The value that was made under this same stamp, or else what `make` gives, with its size in bytes.
    pub fn recall<E>(
        &self,
        key: Key,
        stamp: Option<Stamp>,
        make: impl FnOnce() -> Result<(Value, usize), E>,
    ) -> Result<Arc<Value>, E> {
        {
            let mut entries = locked(&self.entries);
            match entries.by_use.get(&key) {
                Some((then, value, _)) if Some(*then) == stamp => return Ok(value.clone()),
                _ => entries.forget(&key),
            }
        }
        let (value, size) = make().map(|(value, size)| (Arc::new(value), size + OVERHEAD))?;
        if let Some(stamp) = stamp {
            let mut entries = locked(&self.entries);
            entries.forget(&key);
            while entries.size + size > self.room
                && let Some((_, (.., freed))) = entries.by_use.remove_lru()
            {
                entries.size -= freed;
            }
            entries.size += size;
            entries.by_use.insert(key, (stamp, value.clone(), size));
        }
        Ok(value)
    }
}

impl<Key: Hash + Eq, Value> Entries<Key, Value> {
    fn forget(&mut self, key: &Key) {
        self.size -= self.by_use.remove(key).map_or(0, |(.., size)| size);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_made_again_only_if_its_stamp_differs_or_it_was_crowded_out() {
        let (memory, mut made) = (Memory::with_room(2 * (1000 + OVERHEAD)), String::new());
        let [old, new] = ["old", "new"].map(|text| Some(Stamp(Digest::of(text))));
        let asked = [('a', old), ('b', old), ('a', old), ('c', old), ('a', old), ('b', old), ('b', new)];
        for (key, stamp) in asked.into_iter().chain([('b', new), ('d', None), ('d', None)]) {
            let make = || {
                made.push(key);
                Ok::<_, ()>((key, 1000))
            };
            assert_eq!(memory.recall(key, stamp, make), Ok(Arc::new(key)));
        }
        assert_eq!(made, "abcbbdd");
    }
}
