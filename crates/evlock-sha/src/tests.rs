use std::sync::Mutex;

use proptest::{prelude::*, test_runner::RngSeed};

use super::*;

/// Gives its bytes a few at a time, and may fail at their end.
struct Trickle<'a> {
    number: usize,
    rest: &'a [u8],
    step: usize,
    fails: bool,
}

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.rest.is_empty() && self.fails {
            return Err(io::ErrorKind::Other.into());
        }
        let length = buffer.len().min(self.step);
        self.rest.read(&mut buffer[..length])
    }
}

fn text(length: usize, seed: usize) -> Vec<u8> {
    (0..length).map(|at| ((at + seed * 977).wrapping_mul(2_654_435_761) >> 13) as u8).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(8), ..ProptestConfig::default() })]

    #[test]
    fn every_kernel_of_this_processor_agrees_with_ring(
        lengths in prop::collection::vec(prop_oneof![8 => 0..200usize, 1 => 32_700..32_900usize, 1 => 0..140_000usize], 0..40),
        step in prop_oneof![1..100usize, Just(usize::MAX)],
        failing in 0..60usize,
        are_sizes_true: bool,
    ) {
        let texts: Vec<_> = lengths.iter().enumerate().map(|(seed, &length)| text(length, seed)).collect();
        let sizes: Vec<_> = lengths.iter().map(|&length| if are_sizes_true { length as u64 } else { 1 }).collect();
        let by_ring = |(number, text): (usize, &Vec<u8>)| (number, (number != failing).then(|| ring::digest::digest(&ring::digest::SHA256, text).as_ref().to_vec()));
        for kernel in Kernel::available() {
            let (batch, found) = (Batch::new(kernel, &sizes, 2), Mutex::new(Vec::new()));
            let open = |number: usize| Some(Trickle { number, rest: &texts[number], step, fails: number == failing });
            let work = || batch.work(open, |stream, digest| found.lock().unwrap().push((stream.number, digest.ok().map(Vec::from))));
            std::thread::scope(|scope| (scope.spawn(work), work()).1);
            let mut found = found.into_inner().unwrap();
            found.sort();
            prop_assert_eq!(found, texts.iter().enumerate().map(by_ring).collect::<Vec<_>>(), "{}", kernel.name());
        }
    }
}

/// This one needs no ring, so Miri can run it on the kernels that a processor lacks.
#[test]
fn every_lane_pads_every_length() {
    /// Every half of every digest, joined by exclusive or; from Python's hashlib.
    const FOLDED: u128 = 0x46999c2c5b98ad50be649818b405e3da;
    let texts: Vec<_> = (0..130).map(|length| text(length, length)).collect();
    for kernel in Kernel::available().into_iter().filter(|kernel| kernel.lanes() > 0) {
        let (mut streams, mut folded) = (texts.iter().map(Vec::as_slice), 0);
        lanes::hash(
            kernel,
            || streams.next(),
            |_, digest| {
                digest.unwrap().as_chunks().0.iter().for_each(|&half| folded ^= u128::from_be_bytes(half));
            },
        );
        assert_eq!(folded, FOLDED, "{}", kernel.name());
    }
}

#[test]
fn a_long_stream_stays_out_of_the_lanes() {
    let sizes = [&[1 << 30][..], &[4096; 100]].concat();
    for kernel in Kernel::available() {
        let stragglers = Batch::new(kernel, &sizes, 2).alone.numbers;
        assert_eq!((stragglers[0], stragglers.len()), (0, if kernel.lanes() > 0 { 1 } else { 101 }));
    }
    assert_eq!(Kernel::chosen(), Kernel::available()[0]);
}
