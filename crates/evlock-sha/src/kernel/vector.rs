//! One word of every stream in each vector. The rounds are written once, over each width's operations.

/// Expects `Vector`, `LANES`, `message` and the operations on vectors to be in scope.
macro_rules! compression {
    ($features:literal) => {
        #[target_feature(enable = $features)]
        pub fn compress(states: &mut [State; LANES], blocks: [&[Block]; LANES]) {
            let across = |word: usize| states.map(|state| state[word]);
            // SAFETY: a vector is as many words as there are lanes, and any bits are valid in both.
            let mut state = unsafe { transmute::<[[u32; LANES]; 8], [Vector; 8]>(from_fn(across)) };
            let count = blocks[0].len();
            assert!(blocks.iter().all(|blocks| blocks.len() == count));
            let (early_constants, last_constants) = ROUND_CONSTANTS.split_at(48);
            for index in 0..count {
                let mut w = message(&blocks, index);
                let [mut a, mut b, mut c, mut d, mut e, mut f, mut g, mut h] = state;
                macro_rules! round {
                    ($word:expr, $constant:expr) => {
                        let s1 = xor3(rotate!(e, 6), rotate!(e, 11), rotate!(e, 25));
                        let s0 = xor3(rotate!(a, 2), rotate!(a, 13), rotate!(a, 22));
                        let sum = add(add(add(h, $word), splat($constant as i32)), add(s1, choose(e, f, g)));
                        (h, g, f, e) = (g, f, e, add(d, sum));
                        (d, c, b, a) = (c, b, a, add(sum, add(s0, majority(a, b, c))));
                    };
                }
                // Unrolled, so that the schedule's indexes are constants and it stays in registers.
                for constants in early_constants.as_chunks::<16>().0 {
                    sixteen_times!(t, {
                        round!(w[t], constants[t]);
                        let (early, late) = (w[(t + 1) % 16], w[(t + 14) % 16]);
                        let s0 = xor3(rotate!(early, 7), rotate!(early, 18), shift!(early, 3));
                        let s1 = xor3(rotate!(late, 17), rotate!(late, 19), shift!(late, 10));
                        w[t] = add(add(w[t], s0), add(w[(t + 9) % 16], s1));
                    });
                }
                sixteen_times!(t, {
                    round!(w[t], last_constants[t]);
                });
                for (word, worked) in state.iter_mut().zip([a, b, c, d, e, f, g, h]) {
                    *word = add(*word, worked);
                }
            }
            // SAFETY: as above.
            let words = unsafe { transmute::<[Vector; 8], [[u32; LANES]; 8]>(state) };
            *states = from_fn(|lane| from_fn(|word| words[word][lane]));
        }
    };
}

macro_rules! sixteen_times {
    ($t:ident, $body:block) => { sixteen_times!($t, $body, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15) };
    ($t:ident, $body:block, $($value:literal)*) => { $({ let $t: usize = $value; $body })* };
}

/// Turns each 4 by 4 square of words over, within every 128 bits of four rows.
macro_rules! turn_squares {
    ($rows:expr, $low32:ident, $high32:ident, $low64:ident, $high64:ident) => {{
        let [p, q, r, s] = $rows;
        let (pq_low, pq_high, rs_low, rs_high) = ($low32(p, q), $high32(p, q), $low32(r, s), $high32(r, s));
        [$low64(pq_low, rs_low), $high64(pq_low, rs_low), $low64(pq_high, rs_high), $high64(pq_high, rs_high)]
    }};
}

pub mod avx512 {
    use std::{
        arch::x86_64::{__m512i as Vector, _mm512_add_epi32 as add, _mm512_set1_epi32 as splat, *},
        array::from_fn,
        mem::transmute,
    };

    use super::super::{Block, ROUND_CONSTANTS, State};

    const LANES: usize = 16;
    // Each number is the truth table of a function of three bits.
    const XOR: i32 = 0x96;
    const CHOOSE: i32 = 0xca;
    const MAJORITY: i32 = 0xe8;

    macro_rules! rotate {
        ($x:expr, $by:literal) => {
            _mm512_ror_epi32::<$by>($x)
        };
    }
    macro_rules! shift {
        ($x:expr, $by:literal) => {
            _mm512_srli_epi32::<$by>($x)
        };
    }

    #[target_feature(enable = "avx512f")]
    fn xor3(x: Vector, y: Vector, z: Vector) -> Vector {
        _mm512_ternarylogic_epi32::<XOR>(x, y, z)
    }

    #[target_feature(enable = "avx512f")]
    fn choose(x: Vector, y: Vector, z: Vector) -> Vector {
        _mm512_ternarylogic_epi32::<CHOOSE>(x, y, z)
    }

    #[target_feature(enable = "avx512f")]
    fn majority(x: Vector, y: Vector, z: Vector) -> Vector {
        _mm512_ternarylogic_epi32::<MAJORITY>(x, y, z)
    }

    /// Word `t` of every lane's block, as vector `t`.
    #[inline]
    #[target_feature(enable = "avx512f,avx512bw")]
    fn message(blocks: &[&[Block]; LANES], index: usize) -> [Vector; 16] {
        let big_endian = _mm512_set4_epi32(0x0c0d_0e0f, 0x0809_0a0b, 0x0405_0607, 0x0001_0203);
        let row = |lane: usize| {
            // SAFETY: a block is the 64 bytes that are loaded.
            let bytes = unsafe { _mm512_loadu_si512(blocks[lane][index].as_ptr().cast()) };
            _mm512_shuffle_epi8(bytes, big_endian)
        };
        let mut squares = [[big_endian; 4]; 4];
        for (group, square) in squares.iter_mut().enumerate() {
            let rows = [row(4 * group), row(4 * group + 1), row(4 * group + 2), row(4 * group + 3)];
            *square = turn_squares!(
                rows,
                _mm512_unpacklo_epi32,
                _mm512_unpackhi_epi32,
                _mm512_unpacklo_epi64,
                _mm512_unpackhi_epi64
            );
        }
        let (even, odd) =
            (|x, y| _mm512_shuffle_i32x4::<0x88>(x, y), |x, y| _mm512_shuffle_i32x4::<0xdd>(x, y));
        let mut words = [big_endian; 16];
        for t in 0..4 {
            let (p, q, r, s) = (squares[0][t], squares[1][t], squares[2][t], squares[3][t]);
            let (pq_even, pq_odd, rs_even, rs_odd) = (even(p, q), odd(p, q), even(r, s), odd(r, s));
            (words[t], words[t + 8]) = (even(pq_even, rs_even), odd(pq_even, rs_even));
            (words[t + 4], words[t + 12]) = (even(pq_odd, rs_odd), odd(pq_odd, rs_odd));
        }
        words
    }

    compression!("avx512f,avx512bw");
}

pub mod avx2 {
    use std::{
        arch::x86_64::{__m256i as Vector, _mm256_add_epi32 as add, _mm256_set1_epi32 as splat, *},
        array::from_fn,
        mem::transmute,
    };

    use super::super::{Block, ROUND_CONSTANTS, State};

    const LANES: usize = 8;

    macro_rules! rotate {
        ($x:expr, $by:literal) => {
            _mm256_or_si256(_mm256_srli_epi32::<$by>($x), _mm256_slli_epi32::<{ 32 - $by }>($x))
        };
    }
    macro_rules! shift {
        ($x:expr, $by:literal) => {
            _mm256_srli_epi32::<$by>($x)
        };
    }

    #[target_feature(enable = "avx2")]
    fn xor3(x: Vector, y: Vector, z: Vector) -> Vector {
        _mm256_xor_si256(_mm256_xor_si256(x, y), z)
    }

    #[target_feature(enable = "avx2")]
    fn choose(x: Vector, y: Vector, z: Vector) -> Vector {
        _mm256_xor_si256(_mm256_and_si256(x, _mm256_xor_si256(y, z)), z)
    }

    #[target_feature(enable = "avx2")]
    fn majority(x: Vector, y: Vector, z: Vector) -> Vector {
        choose(_mm256_xor_si256(x, y), z, y)
    }

    /// Word `t` of every lane's block, as vector `t`.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn message(blocks: &[&[Block]; LANES], index: usize) -> [Vector; 16] {
        let big_endian =
            _mm256_broadcastsi128_si256(_mm_set_epi32(0x0c0d_0e0f, 0x0809_0a0b, 0x0405_0607, 0x0001_0203));
        let mut words = [big_endian; 16];
        for half in 0..2 {
            let row = |lane: usize| {
                // SAFETY: half of a block is the 32 bytes that are loaded.
                let bytes = unsafe { _mm256_loadu_si256(blocks[lane][index][32 * half..].as_ptr().cast()) };
                _mm256_shuffle_epi8(bytes, big_endian)
            };
            let square = |first: usize| {
                let rows = [row(first), row(first + 1), row(first + 2), row(first + 3)];
                turn_squares!(
                    rows,
                    _mm256_unpacklo_epi32,
                    _mm256_unpackhi_epi32,
                    _mm256_unpacklo_epi64,
                    _mm256_unpackhi_epi64
                )
            };
            let (top, bottom) = (square(0), square(4));
            for t in 0..4 {
                words[8 * half + t] = _mm256_permute2x128_si256::<0x20>(top[t], bottom[t]);
                words[8 * half + t + 4] = _mm256_permute2x128_si256::<0x31>(top[t], bottom[t]);
            }
        }
        words
    }

    compression!("avx2");
}
