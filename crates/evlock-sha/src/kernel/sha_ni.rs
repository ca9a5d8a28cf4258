//! Two streams through the SHA instructions. Each round waits for the one before, and the other
//! stream's round fits in that wait.

use std::{arch::x86_64::*, mem::transmute};

use super::{Block, ROUND_CONSTANTS, State};

const LANES: usize = 2;

/// The instructions keep the words as `abef` and `cdgh`, the first of each highest.
const ORDER: [usize; 8] = [5, 4, 1, 0, 7, 6, 3, 2];

#[target_feature(enable = "sha,sse4.1")]
pub fn compress(states: &mut [State; LANES], blocks: [&[Block]; LANES]) {
    let big_endian = _mm_set_epi32(0x0c0d_0e0f, 0x0809_0a0b, 0x0405_0607, 0x0001_0203);
    // SAFETY: here and below, the sizes are the same and any bits are valid in words, bytes and vectors.
    let constants = unsafe { transmute::<[u32; 64], [__m128i; 16]>(ROUND_CONSTANTS) };
    // SAFETY: as above.
    let mut packed =
        states.map(|state| unsafe { transmute::<State, [__m128i; 2]>(ORDER.map(|word| state[word])) });
    for (first, second) in blocks[0].iter().zip(blocks[1]) {
        // SAFETY: as above.
        let mut w = unsafe { transmute::<[Block; LANES], [[__m128i; 4]; LANES]>([*first, *second]) };
        let mut worked = packed;
        macro_rules! four_rounds {
            ($($step:literal)*) => {$(
                for ([abef, cdgh], w) in worked.iter_mut().zip(&mut w) {
                    let [oldest, older, newer, newest] = [$step % 4, ($step + 1) % 4, ($step + 2) % 4, ($step + 3) % 4];
                    w[oldest] = if $step < 4 {
                        _mm_shuffle_epi8(w[oldest], big_endian)
                    } else {
                        let early = _mm_sha256msg1_epu32(w[oldest], w[older]);
                        _mm_sha256msg2_epu32(_mm_add_epi32(early, _mm_alignr_epi8::<4>(w[newest], w[newer])), w[newest])
                    };
                    let sum = _mm_add_epi32(w[oldest], constants[$step]);
                    *cdgh = _mm_sha256rnds2_epu32(*cdgh, *abef, sum);
                    *abef = _mm_sha256rnds2_epu32(*abef, *cdgh, _mm_shuffle_epi32::<0x0e>(sum));
                }
            )*};
        }
        four_rounds!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
        for (half, worked) in packed.as_flattened_mut().iter_mut().zip(worked.as_flattened()) {
            *half = _mm_add_epi32(*half, *worked);
        }
    }
    for (state, packed) in states.iter_mut().zip(packed) {
        // SAFETY: as above.
        let words = unsafe { transmute::<[__m128i; 2], State>(packed) };
        ORDER.iter().zip(words).for_each(|(&word, value)| state[word] = value);
    }
}
