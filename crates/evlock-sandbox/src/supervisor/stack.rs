//! Unwinds a stopped thread from outside, by the call frame information of its programs.

use std::{
    collections::HashMap,
    fs::{self, File},
    ops::Range,
    os::unix::fs::FileExt,
};

use addr2line::gimli::{
    BaseAddresses, CfaRule, EhFrame, EhFrameHdr, LittleEndian, Register, RegisterRule, UnwindContext,
    UnwindSection,
};
use object::{Object, ObjectSection, ObjectSegment, ReadCache};

use crate::sys::{Registers, Stopped};

const DEEPEST: usize = 400;
/// By their DWARF numbers.
const STACK_POINTER: usize = if cfg!(target_arch = "x86_64") { 7 } else { 31 };
const RETURN_ADDRESS: usize = if cfg!(target_arch = "x86_64") { 16 } else { 30 };

#[derive(Default)]
pub(super) struct Stack {
    /// Innermost first.
    pub calls: Vec<Call>,
    pub is_cut: bool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Call {
    pub module: String,
    /// As the module was linked.
    pub address: u64,
    /// Whether the code in memory is no longer what the file holds.
    pub is_patched: bool,
}

/// Executable memory that comes from a file.
pub(super) struct MappedFile {
    pub addresses: Range<u64>,
    pub offset: u64,
    pub path: String,
    is_patched: bool,
}

pub(super) fn mappings(thread: i32) -> Vec<MappedFile> {
    let (mut found, mut is_wanted) = (Vec::<MappedFile>::new(), false);
    for line in fs::read_to_string(format!("/proc/{thread}/smaps")).unwrap_or_default().lines() {
        let mut fields = line.splitn(6, ' ');
        let hex = |text| u64::from_str_radix(text, 16).ok();
        match fields.next().unwrap_or_default().split_once('-') {
            Some((start, end)) => {
                let executable = fields.next().is_some_and(|mode| mode.contains('x'));
                let (offset, path) =
                    (fields.next().and_then(hex), fields.nth(2).unwrap_or_default().trim_start());
                is_wanted = executable && path.starts_with('/');
                if let (true, Some(start), Some(end), Some(offset)) =
                    (is_wanted, hex(start), hex(end), offset)
                {
                    found.push(MappedFile {
                        addresses: start..end,
                        offset,
                        path: path.into(),
                        is_patched: false,
                    });
                }
            }
            None if is_wanted && line.starts_with("Anonymous:") && !line.ends_with(" 0 kB") => {
                found.last_mut().into_iter().for_each(|mapping| mapping.is_patched = true);
            }
            None => {}
        }
    }
    found
}

/// What unwinding needs of one program or library.
#[derive(Default)]
struct Module {
    /// Each segment's place in the file, and its address.
    segments: Vec<(Range<u64>, u64)>,
    frames: (u64, Vec<u8>),
    index: (u64, Vec<u8>),
}

impl Module {
    fn read(path: &str) -> Option<Self> {
        fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
        let cache = ReadCache::new(File::open(path).ok()?);
        let file = object::File::parse(&cache).ok()?;
        let section = |name| {
            file.section_by_name(name).and_then(|found| Some((found.address(), found.data().ok()?.to_vec())))
        };
        let segments = file.segments().map(|segment| {
            let (start, size) = segment.file_range();
            (start..start.saturating_add(size), segment.address())
        });
        Some(Self {
            segments: segments.collect(),
            frames: section(".eh_frame").unwrap_or_default(),
            index: section(".eh_frame_hdr").unwrap_or_default(),
        })
    }

    fn address_of(&self, offset: u64) -> Option<u64> {
        let (place, address) = self.segments.iter().find(|(place, _)| place.contains(&offset))?;
        address.checked_add(offset - place.start)
    }

    /// The registers of the caller of the code at `address`.
    fn caller(
        &self,
        address: u64,
        registers: &[u64; 32],
        read: impl Fn(u64) -> Option<u64>,
    ) -> Option<Registers> {
        let bases = BaseAddresses::default().set_eh_frame(self.frames.0).set_eh_frame_hdr(self.index.0);
        let frames = EhFrame::new(&self.frames.1, LittleEndian);
        let index = EhFrameHdr::new(&self.index.1, LittleEndian).parse(&bases, 8).ok();
        let entry = match index.as_ref().and_then(|index| index.table()) {
            Some(table) => table.fde_for_address(&frames, &bases, address, EhFrame::cie_from_offset),
            None => frames.fde_for_address(&bases, address, EhFrame::cie_from_offset),
        };
        let mut context = UnwindContext::new();
        let row = entry.ok()?.unwind_info_for_address(&frames, &bases, &mut context, address).ok()?;
        let &CfaRule::RegisterAndOffset { register, offset } = row.cfa() else { return None };
        let frame = registers.get(usize::from(register.0))?.wrapping_add_signed(offset);
        let mut outer = *registers;
        for (number, value) in outer.iter_mut().enumerate() {
            match row.register(Register(number as u16)) {
                Some(RegisterRule::Offset(offset)) => {
                    *value = read(frame.wrapping_add_signed(offset)).unwrap_or(0)
                }
                Some(RegisterRule::Undefined) => *value = 0,
                _ => {}
            }
        }
        outer[STACK_POINTER] = frame;
        // Arm may sign an address in its top bits.
        Some((outer, outer[RETURN_ADDRESS] & ((1 << 48) - 1)))
    }
}

pub(super) fn unwind(thread: Stopped) -> Stack {
    let mut stack = Stack::default();
    let (Ok((mut registers, mut counter)), Ok(memory)) =
        (thread.registers(), File::open(format!("/proc/{}/mem", thread.0)))
    else {
        return stack;
    };
    let read = |address| {
        let mut bytes = [0; 8];
        memory.read_exact_at(&mut bytes, address).ok().map(|()| u64::from_ne_bytes(bytes))
    };
    let (mappings, mut modules) = (mappings(thread.0), HashMap::new());
    for depth in 0..DEEPEST {
        // A return address is just past its call.
        let inside = if depth == 0 { counter } else { counter.wrapping_sub(1) };
        let Some(mapping) = mappings.iter().find(|mapping| mapping.addresses.contains(&inside)) else {
            if depth > 0 {
                return stack;
            }
            // A call through a bad pointer: the caller is the one to blame.
            let pushed = || read(registers[STACK_POINTER]).unwrap_or(0);
            counter = if cfg!(target_arch = "x86_64") { pushed() } else { registers[RETURN_ADDRESS] };
            registers[STACK_POINTER] =
                registers[STACK_POINTER].wrapping_add(if cfg!(target_arch = "x86_64") { 8 } else { 0 });
            continue;
        };
        let module =
            modules.entry(&mapping.path).or_insert_with(|| Module::read(&mapping.path).unwrap_or_default());
        let address =
            module.address_of(inside - mapping.addresses.start + mapping.offset).unwrap_or_default();
        stack.calls.push(Call { module: mapping.path.clone(), address, is_patched: mapping.is_patched });
        let Some(caller) = module.caller(address, &registers, read) else { return stack };
        (registers, counter) = caller;
    }
    Stack { is_cut: true, ..stack }
}
