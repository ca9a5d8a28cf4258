//! The compression function of FIPS 180-4, for several streams at once.

#![allow(unsafe_code)]

#[cfg(target_arch = "x86_64")]
mod sha_ni;
#[cfg(target_arch = "x86_64")]
mod vector;

use std::sync::LazyLock;

pub(crate) const BLOCK: usize = 64;
pub(crate) type Block = [u8; BLOCK];
pub(crate) type State = [u32; 8];

/// The first 32 bits of the fraction of the `root`th root of each of the first primes.
const fn fractions<const COUNT: usize>(root: u32) -> [u32; COUNT] {
    let (mut found, mut index, mut number) = ([0; COUNT], 0, 2u128);
    while index < COUNT {
        let mut divisor = 2;
        while number % divisor != 0 {
            divisor += 1;
        }
        if divisor == number {
            let (mut scaled, mut bit) = (0u128, 1 << 36);
            while bit > 0 {
                scaled |= if (scaled | bit).pow(root) <= number << (32 * root) { bit } else { 0 };
                bit >>= 1;
            }
            found[index] = scaled as u32;
            index += 1;
        }
        number += 1;
    }
    found
}

pub(crate) const INITIAL: State = fractions(2);
#[cfg(target_arch = "x86_64")]
static ROUND_CONSTANTS: [u32; 64] = fractions(3);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
enum Instructions {
    Avx512,
    ShaNi,
    Avx2,
    Ring,
}

/// A way of hashing that this processor has. No other can be made, which is what makes `compress` safe.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Kernel {
    instructions: Instructions,
    /// Whether ring has SHA instructions to use, and so is hard to beat.
    is_ring_fast: bool,
}

impl Kernel {
    /// The fastest first. The last is always ring.
    pub fn available() -> Vec<Self> {
        #[cfg(target_arch = "x86_64")]
        let found = [
            (
                Instructions::Avx512,
                is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512bw"),
            ),
            (Instructions::ShaNi, is_x86_feature_detected!("sha") && is_x86_feature_detected!("sse4.1")),
            (Instructions::Avx2, is_x86_feature_detected!("avx2")),
        ];
        #[cfg(not(target_arch = "x86_64"))]
        let found: [(Instructions, bool); 0] = [];
        let all: Vec<_> = found
            .into_iter()
            .filter_map(|(instructions, is_there)| is_there.then_some(instructions))
            .collect();
        let mut kernels = Vec::new();
        for (index, &instructions) in all.iter().chain([&Instructions::Ring]).enumerate() {
            kernels.push(Self {
                instructions,
                is_ring_fast: all.iter().skip(index).any(|&later| later == Instructions::ShaNi),
            });
        }
        kernels
    }

    /// The one that `EVLOCK_SHA` names, or else the fastest; and only one that agrees with ring here.
    pub fn chosen() -> Self {
        static CHOSEN: LazyLock<Kernel> = LazyLock::new(|| {
            let (wanted, mut all) = (std::env::var("EVLOCK_SHA").unwrap_or_default(), Kernel::available());
            all.sort_by_key(|kernel| kernel.name() != wanted);
            let ring = Kernel { instructions: Instructions::Ring, is_ring_fast: false };
            all.into_iter().find(|kernel| *kernel == ring || kernel.agrees_with_ring()).unwrap_or(ring)
        });
        *CHOSEN
    }

    fn agrees_with_ring(self) -> bool {
        let text: Vec<u8> = (0..=255).collect();
        let (mut streams, mut agrees) =
            ((0..self.lanes()).map(|lane| std::io::Cursor::new(&text[lane..100 + 3 * lane])), true);
        crate::lanes::hash(
            self,
            || streams.next(),
            |stream, digest| {
                agrees &= digest.is_ok_and(|digest| {
                    digest == ring::digest::digest(&ring::digest::SHA256, stream.get_ref()).as_ref()
                });
            },
        );
        agrees
    }

    pub fn name(self) -> &'static str {
        match self.instructions {
            Instructions::Avx512 => "avx512",
            Instructions::ShaNi => "sha_ni",
            Instructions::Avx2 => "avx2",
            Instructions::Ring => "ring",
        }
    }

    pub(crate) fn lanes(self) -> usize {
        match self.instructions {
            Instructions::Avx512 => 16,
            Instructions::ShaNi => 2,
            Instructions::Avx2 => 8,
            Instructions::Ring => 0,
        }
    }

    /// With fewer lanes busy than this, ring is faster.
    pub(crate) fn fewest_busy_lanes(self) -> Option<usize> {
        match self.instructions {
            Instructions::Avx512 if self.is_ring_fast => Some(12),
            Instructions::Avx512 | Instructions::Avx2 => Some(3),
            Instructions::ShaNi => Some(2),
            Instructions::Ring => None,
        }
    }

    /// Each state takes in the blocks of its lane. Every lane has the same number of them.
    #[cfg(target_arch = "x86_64")]
    pub(crate) fn compress<'a>(self, states: &mut [State], blocks_of: impl Fn(usize) -> &'a [Block]) {
        /// Idle lanes repeat the first, and their results are dropped.
        fn filled<'a, const LANES: usize>(
            states: &mut [State],
            blocks_of: impl Fn(usize) -> &'a [Block],
            run: impl Fn(&mut [State; LANES], [&[Block]; LANES]),
        ) {
            let lane = |index| if index < states.len() { index } else { 0 };
            let mut all = std::array::from_fn(|index| states[lane(index)]);
            run(&mut all, std::array::from_fn(|index| blocks_of(lane(index))));
            states.copy_from_slice(&all[..states.len()]);
        }
        // SAFETY: a kernel is made only by `available`, which has found its instructions.
        unsafe {
            match self.instructions {
                Instructions::Avx512 => {
                    filled(states, blocks_of, |all, blocks| vector::avx512::compress(all, blocks))
                }
                Instructions::Avx2 => {
                    filled(states, blocks_of, |all, blocks| vector::avx2::compress(all, blocks))
                }
                Instructions::ShaNi => filled(states, blocks_of, |all, blocks| sha_ni::compress(all, blocks)),
                Instructions::Ring => unreachable!("ring has no lanes"),
            }
        }
    }

    #[cfg(not(target_arch = "x86_64"))]
    pub(crate) fn compress<'a>(self, _: &mut [State], _: impl Fn(usize) -> &'a [Block]) {
        unreachable!("ring has no lanes")
    }
}
