//! Which files have which words. Building it reads source files once, and parses none.

use rustc_hash::FxHashMap;

#[derive(Default)]
pub(super) struct WordIndex {
    paths: Vec<String>,
    /// For each word, its files in rising order.
    files: FxHashMap<Box<[u8]>, Vec<u32>>,
}

fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|&byte| !byte.is_ascii_alphanumeric() && byte != b'_').filter(|word| !word.is_empty())
}

impl WordIndex {
    /// Files must be added in the order of their paths.
    pub fn add(&mut self, path: String, text: &[u8]) {
        let number = self.paths.len() as u32;
        self.paths.push(path);
        // Without its zeros, UTF-16 has the same ASCII words.
        let narrowed: Option<Vec<u8>> = text
            .iter()
            .take(64)
            .any(|&byte| byte == 0)
            .then(|| text.iter().copied().filter(|&byte| byte != 0).collect());
        for word in words(narrowed.as_deref().unwrap_or(text)) {
            match self.files.get_mut(word) {
                Some(files) if files.last() == Some(&number) => {}
                Some(files) => files.push(number),
                None => drop(self.files.insert(word.into(), vec![number])),
            }
        }
    }

    /// The files that have every one of `wanted`.
    pub fn having(&self, wanted: &[String]) -> Vec<&str> {
        let mut lists: Vec<&[u32]> = wanted
            .iter()
            .flat_map(|text| words(text.as_bytes()))
            .map(|word| self.files.get(word).map_or(&[][..], Vec::as_slice))
            .collect();
        lists.sort_by_key(|files| files.len());
        // A name with no ASCII in it could be in any file.
        let Some((rarest, others)) = lists.split_first() else {
            return self.paths.iter().map(String::as_str).collect();
        };
        let common =
            rarest.iter().filter(|file| others.iter().all(|files| files.binary_search(file).is_ok()));
        common.map(|&file| self.paths[file as usize].as_str()).collect()
    }
}
