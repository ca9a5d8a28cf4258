//! Keeps each lane fed from its stream, and gives it the next stream when that one ends.

use std::io::{self, Read};

use crate::{
    Digest, Kernel,
    kernel::{BLOCK, Block, INITIAL, State},
};

/// Sixteen of these fit a second-level cache.
const CAPACITY: usize = 32 << 10;

struct Lane<R> {
    stream: R,
    /// Room for padding follows the capacity.
    buffer: Vec<u8>,
    /// The bytes that wait to be hashed.
    start: usize,
    end: usize,
    length: u64,
    is_padded: bool,
}

impl<R: Read> Lane<R> {
    fn blocks(&self) -> &[Block] {
        self.buffer[self.start..self.end].as_chunks().0
    }

    /// Afterwards it has a block, unless all is hashed.
    fn fill(&mut self) -> io::Result<()> {
        if self.is_padded || self.end - self.start >= BLOCK {
            return Ok(());
        }
        self.buffer.copy_within(self.start..self.end, 0);
        (self.start, self.end) = (0, self.end - self.start);
        while self.end < CAPACITY {
            let read = crate::read(&mut self.stream, &mut self.buffer[self.end..CAPACITY])?;
            (self.end, self.length) = (self.end + read, self.length + read as u64);
            if read == 0 {
                self.pad();
                break;
            }
        }
        Ok(())
    }

    fn pad(&mut self) {
        let end = (self.end + 9).next_multiple_of(BLOCK);
        self.buffer[self.end..end].fill(0);
        self.buffer[self.end] = 0x80;
        self.buffer[end - 8..end].copy_from_slice(&self.length.wrapping_mul(8).to_be_bytes());
        (self.end, self.is_padded) = (end, true);
    }
}

pub(crate) fn hash<R: Read>(
    kernel: Kernel,
    mut next: impl FnMut() -> Option<R>,
    mut done: impl FnMut(R, io::Result<Digest>),
) {
    let (mut lanes, mut states, mut spare) = (Vec::<Lane<R>>::new(), Vec::<State>::new(), Vec::new());
    loop {
        let mut index = 0;
        while index < kernel.lanes() {
            if index == lanes.len() {
                let Some(stream) = next() else { break };
                let buffer = spare.pop().unwrap_or_else(|| vec![0; CAPACITY + 2 * BLOCK]);
                lanes.push(Lane { stream, buffer, start: 0, end: 0, length: 0, is_padded: false });
                states.push(INITIAL);
            }
            let filled = lanes[index].fill();
            if filled.is_ok() && !lanes[index].blocks().is_empty() {
                index += 1;
                continue;
            }
            let (lane, state) = (lanes.swap_remove(index), states.swap_remove(index));
            spare.push(lane.buffer);
            done(lane.stream, filled.map(|()| std::array::from_fn(|at| state[at / 4].to_be_bytes()[at % 4])));
        }
        let Some(count) = lanes.iter().map(|lane| lane.blocks().len()).min() else { return };
        kernel.compress(&mut states, |index| &lanes[index].blocks()[..count]);
        lanes.iter_mut().for_each(|lane| lane.start += count * BLOCK);
    }
}
