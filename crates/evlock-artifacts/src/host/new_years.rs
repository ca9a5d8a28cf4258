//! Where the year changes in a log whose lines give only the month.

/// Lines may be out of order, so each is taken to lie in the year that brings it nearest to the one before.
#[derive(Default)]
pub(super) struct NewYears {
    /// From each offset on, how many have passed since the first line.
    passed: Vec<(u64, i16)>,
    last_month: Option<usize>,
}

impl NewYears {
    pub fn add(&mut self, offset: u64, month: usize) {
        let so_far = self.before(offset);
        match self.last_month.replace(month) {
            Some(last) if last >= month + 6 => self.passed.push((offset, so_far.saturating_add(1))),
            Some(last) if month > last + 6 && so_far > 0 => self.passed.push((offset, so_far - 1)),
            _ => {}
        }
    }

    pub fn before(&self, offset: u64) -> i16 {
        let reached = &self.passed[..self.passed.partition_point(|&(from, _)| from <= offset)];
        reached.last().map_or(0, |&(_, count)| count)
    }
}

#[test]
fn a_line_lies_nearest_to_the_one_before() {
    let (months, mut found) = ([1, 0, 5, 11, 0, 11, 0, 1, 6, 11, 2], NewYears::default());
    (0..).zip(months).for_each(|(offset, month)| found.add(offset, month));
    assert_eq!(Vec::from_iter((0..11).map(|offset| found.before(offset))), [0, 0, 0, 0, 1, 0, 1, 1, 1, 1, 2]);
}
