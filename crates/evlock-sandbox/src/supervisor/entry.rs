//! Notes the code of the target that runs natively: its programs, and its functions, each of which
//! gets a breakpoint until its first call.

use std::{
    collections::HashMap,
    fs::{self, File},
    os::unix::fs::FileExt,
    path::Path,
};

use addr2line::Loader;
use object::{Object, ObjectSegment, ObjectSymbol, ReadCache, SymbolKind};

use super::{
    owners::{Namer, is_writable},
    process,
    stack::{MappedFile, mappings},
};
use crate::sys::{BREAKPOINT, Stopped};

/// A sanitizer gives each source file functions that run without being called.
const CONSTRUCTORS: [&str; 4] = ["_sub_", "_GLOBAL__", "asan.module_", "_Z41__static_initialization"];
const MOST_ENTERED: usize = 2000;
const SHELLS: [&str; 2] = ["sh", "bash"];

struct Breakpoint {
    original: [u8; BREAKPOINT.len()],
    /// None at a program's start, when its libraries have been loaded.
    function: Option<String>,
}

#[derive(Default)]
pub(super) struct Entry {
    pub entered: Vec<String>,
    /// By program and address, since a fork has the breakpoints of its parent.
    breakpoints: HashMap<(String, u64), Breakpoint>,
}

fn memory(thread: Stopped) -> Option<File> {
    File::options().read(true).write(true).open(format!("/proc/{}/mem", thread.0)).ok()
}

fn entry_point(thread: Stopped) -> Option<u64> {
    let vector = fs::read(format!("/proc/{}/auxv", thread.0)).ok()?;
    let words = Vec::from_iter(vector.as_chunks().0.iter().map(|&word| u64::from_ne_bytes(word)));
    words.as_chunks().0.iter().find_map(|&[key, value]| (key == libc::AT_ENTRY).then_some(value))
}

/// The target's functions in a mapping, each with its address in memory.
fn functions(mapping: &MappedFile, namer: &Namer<'_>) -> Option<Vec<(u64, String)>> {
    let cache = ReadCache::new(File::open(&mapping.path).ok()?);
    let (file, loader) = (object::File::parse(&cache).ok()?, Loader::new(&mapping.path).ok()?);
    let is_as_built = namer.own_file(&mapping.path).is_some();
    let in_memory = |address: u64| {
        let segment = file.segments().find(|at| address.wrapping_sub(at.address()) < at.size())?;
        let offset = (address - segment.address()).checked_add(segment.file_range().0)?;
        let address = offset.checked_sub(mapping.offset)?.checked_add(mapping.addresses.start)?;
        mapping.addresses.contains(&address).then_some(address)
    };
    let symbols = file.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text && symbol.size() > 0);
    let own = symbols.filter_map(|symbol| {
        let name =
            symbol.name().ok().filter(|name| !CONSTRUCTORS.iter().any(|&mark| name.starts_with(mark)))?;
        let is_own = match loader.find_location(symbol.address()).ok().flatten().and_then(|at| at.file) {
            Some(source) => namer.own_file(source).is_some(),
            None => is_as_built && symbol.is_global(),
        };
        let address = in_memory(symbol.address()).filter(|_| is_own)?;
        Some((address, addr2line::demangle_auto(name.into(), None).into_owned()))
    });
    Some(own.collect())
}

impl Entry {
    /// Called when a process has begun a new program.
    pub fn started(&mut self, thread: Stopped, namer: &Namer<'_>) {
        let (program, arguments) = (process::program(thread.0), process::arguments(thread.0));
        // Python's and Node's scripts are left to their probes, which see whether they get past loading.
        let is_interpreter = |name: &str| SHELLS.contains(&name) || ["perl", "ruby", "php"].contains(&name);
        let script = match &arguments[..] {
            [first, script, ..] if is_interpreter(process::name_of(first)) => {
                Path::new(&format!("/proc/{}/cwd", thread.0)).join(script).canonicalize().ok()
            }
            _ => None,
        };
        self.note(namer.own_file(&program).or_else(|| namer.own_file(script?.to_str()?)));
        if let Some(address) = entry_point(thread).filter(|_| is_writable(Path::new(&program))) {
            self.plant(thread, [(address, None)]);
        }
    }

    fn note(&mut self, name: Option<String>) {
        let is_new = |name: &String| self.entered.len() < MOST_ENTERED && !self.entered.contains(name);
        let name = name.filter(is_new);
        self.entered.extend(name);
    }

    fn plant(&mut self, thread: Stopped, places: impl IntoIterator<Item = (u64, Option<String>)>) {
        let (Some(memory), program) = (memory(thread), process::program(thread.0)) else { return };
        for (address, function) in places {
            let mut original = BREAKPOINT;
            if memory.read_exact_at(&mut original, address).is_ok()
                && original != BREAKPOINT
                && memory.write_all_at(&BREAKPOINT, address).is_ok()
            {
                self.breakpoints.insert((program.clone(), address), Breakpoint { original, function });
            }
        }
    }

    /// Whether the trap that stopped `thread` is one of these breakpoints, which is then taken out.
    pub fn trapped(&mut self, thread: Stopped, namer: &Namer<'_>) -> bool {
        let (Ok(address), Some(memory)) = (thread.trap_address(), memory(thread)) else { return false };
        let Some(Breakpoint { original, function }) =
            self.breakpoints.get(&(process::program(thread.0), address))
        else {
            return false;
        };
        // Both fail only if the process was killed meanwhile.
        let _ = memory.write_all_at(original, address).and_then(|()| thread.continue_at(address));
        match function {
            Some(_) => self.note(function.clone()),
            None => {
                let built = mappings(thread.0).into_iter().filter(|at| is_writable(Path::new(&at.path)));
                let places = Vec::from_iter(built.filter_map(|mapping| functions(&mapping, namer)).flatten());
                self.plant(thread, places.into_iter().map(|(address, name)| (address, Some(name))));
            }
        }
        true
    }
}
