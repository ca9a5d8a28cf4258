//! SHA-256 of many streams at once. One stream cannot be hashed in parallel, but each lane of a vector
//! can hash a stream of its own. Streams too long to share the lanes, and other processors, use ring.

mod kernel;
mod lanes;
#[cfg(test)]
mod tests;

use std::{
    io::{self, Read},
    sync::atomic::{AtomicUsize, Ordering},
};

pub use kernel::Kernel;

pub type Digest = [u8; 32];

/// How much of a stream is read at a time when it is hashed alone.
pub const BUFFER: usize = 128 << 10;

/// Streams to be hashed, which any number of threads can work through together.
pub struct Batch {
    kernel: Kernel,
    alone: Queue,
    in_lanes: Queue,
}

struct Queue {
    numbers: Vec<usize>,
    next: AtomicUsize,
}

impl Queue {
    fn pop(&self) -> Option<usize> {
        self.numbers.get(self.next.fetch_add(1, Ordering::Relaxed)).copied()
    }
}

impl Batch {
    /// `sizes` only guide the plan: a stream is hashed to its real end.
    pub fn new(kernel: Kernel, sizes: &[u64], threads: usize) -> Self {
        // The longest go first, so that the lanes end together.
        let mut numbers: Vec<_> = (0..sizes.len()).collect();
        numbers.sort_by_key(|&number| std::cmp::Reverse(sizes[number] >> 12));
        let mut left: u128 = sizes.iter().map(|&size| u128::from(size) + 1).sum();
        // A stream is a straggler unless the rest can keep enough lanes busy for as long as it lasts.
        let is_straggler = |&&number: &&usize| {
            let size = u128::from(sizes[number]) + 1;
            let is_straggler =
                kernel.fewest_busy_lanes().is_none_or(|lanes| size * (lanes * threads) as u128 > left);
            left -= size;
            is_straggler
        };
        let stragglers = numbers.iter().take_while(is_straggler).count();
        let queue = |numbers| Queue { numbers, next: AtomicUsize::new(0) };
        Self { kernel, in_lanes: queue(numbers.split_off(stragglers)), alone: queue(numbers) }
    }

    /// Hashes streams until none is left. `open` gives the one with that number, or nothing to pass it over.
    pub fn work<R: Read>(
        &self,
        open: impl Fn(usize) -> Option<R>,
        mut done: impl FnMut(R, io::Result<Digest>),
    ) {
        let next = |queue: &Queue| std::iter::from_fn(|| queue.pop()).find_map(&open);
        let mut buffer = Vec::new();
        while let Some(mut stream) = next(&self.alone) {
            buffer.resize(BUFFER, 0);
            let digest = alone(&mut stream, &mut buffer);
            done(stream, digest);
        }
        if !self.in_lanes.numbers.is_empty() {
            lanes::hash(self.kernel, || next(&self.in_lanes), done);
        }
    }
}

/// One stream, by ring.
pub fn alone(stream: &mut impl Read, buffer: &mut [u8]) -> io::Result<Digest> {
    let mut context = ring::digest::Context::new(&ring::digest::SHA256);
    loop {
        match read(stream, buffer)? {
            0 => break,
            length => context.update(&buffer[..length]),
        }
    }
    context.finish().as_ref().try_into().map_err(io::Error::other)
}

fn read(stream: &mut impl Read, buffer: &mut [u8]) -> io::Result<usize> {
    loop {
        match stream.read(buffer) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            read => return read,
        }
    }
}
