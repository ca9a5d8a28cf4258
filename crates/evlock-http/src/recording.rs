//! The exchanges of one file. Only an outline of each is held; the rest is decoded when it is asked for.

use std::{
    ops::Range,
    sync::{Arc, LazyLock, Mutex},
};

use evlock_core::{
    Cause, Digest, ErrorCode, Evidence, ExchangeName, Result, Role, Support, locked, text::Derived,
};
use hashlink::LruCache;

use crate::{
    Passage,
    exchange::{Exchange, Outline, is_addressed, url_of},
    read::{Form, Listing},
};

/// A larger file is read as plain text.
pub(crate) const LARGEST_RECORDING: u64 = 1 << 30;
/// How much of a file's start shows whether it is a recording.
const TELLING_BYTES: u64 = 64 << 10;
const MOST_REDIRECTS: usize = 20;

/// Why a file holds no exchanges, if it does not.
type Listed = std::result::Result<Arc<Recording>, Cause>;

/// Locked while its file is being read, so that two threads do not both read it.
type Slot = Arc<Mutex<Option<Listed>>>;

/// Many findings cite one file, and the page reads it again.
static RECENT: LazyLock<Mutex<LruCache<Digest, Slot>>> = LazyLock::new(|| Mutex::new(LruCache::new(32)));

pub struct Recording {
    pub(crate) form: Form,
    /// With the stored bytes of each, in the order of the file.
    pub(crate) outlines: Vec<(Range<u64>, Outline)>,
    /// Whether its maker may have left out cookies and credentials.
    pub(crate) may_be_sanitised: bool,
}

impl Recording {
    pub fn of(evidence: &Evidence) -> Result<Listed> {
        let slot = locked(&RECENT).entry(evidence.record().sha256).or_insert_with(Arc::default).clone();
        let mut slot = locked(&slot);
        Ok(match &*slot {
            Some(reading) => reading.clone(),
            None => slot.insert(Self::read(evidence)?).clone(),
        })
    }

    fn read(evidence: &Evidence) -> Result<Listed> {
        let Some(form) = Form::of(Derived::read(evidence, 0..TELLING_BYTES)?.bytes()) else {
            return Ok(Err(ErrorCode::Unsupported
                .because("it is not raw HTTP, curl's output, HAR, or a report of Burp, ZAP or nuclei")));
        };
        if evidence.size() > LARGEST_RECORDING {
            return Ok(Err(ErrorCode::OverLimit.because(format!(
                "it is larger than the limit of {} MiB for a recording",
                LARGEST_RECORDING >> 20
            ))));
        }
        let source = Derived::read(evidence, evidence.whole())?;
        Ok(form.list(&source).map(|Listing { outlines, may_be_sanitised }| {
            let stored = |(range, outline)| Some((source.stored(range)?, outline));
            Arc::new(Self {
                form,
                outlines: outlines.into_iter().filter_map(stored).collect(),
                may_be_sanitised,
            })
        }))
    }

    /// Whether its stored bytes hide what a reader, or masking, would look for.
    pub fn is_encoded(&self) -> bool {
        !matches!(self.form, Form::Raw | Form::Curl)
    }

    pub fn exchange(&self, evidence: &Evidence, index: usize) -> Result<Exchange> {
        let Some((range, _)) = self.outlines.get(index) else { return Ok(Exchange::default()) };
        Ok(self.form.exchange(&Derived::read(evidence, range.clone())?).unwrap_or_default())
    }

    pub(crate) fn outline(&self, index: usize) -> &Outline {
        &self.outlines[index].1
    }

    pub(crate) fn all(&self) -> Range<usize> {
        0..self.outlines.len()
    }

    /// The exchanges that begin in these stored bytes.
    pub(crate) fn within(&self, stored: Range<u64>) -> Range<usize> {
        let first_from = |offset| self.outlines.partition_point(|(range, _)| range.start < offset);
        first_from(stored.start)..first_from(stored.end)
    }

    /// Those of `among` that are meant.
    pub(crate) fn chosen(&self, among: Range<usize>, which: Option<&ExchangeName>) -> Vec<usize> {
        match which {
            None => among.collect(),
            Some(ExchangeName::Number(number)) => among.skip(number.get() - 1).take(1).collect(),
            Some(ExchangeName::Request(request)) => {
                among.filter(|&index| self.outline(index).is(request)).collect()
            }
        }
    }

    /// An exchange, and those that its redirects led to.
    pub(crate) fn chain(&self, first: usize) -> Vec<usize> {
        let next = |&index: &usize| {
            let outline = self.outline(index);
            let target = url_of(&outline.address)?.join(outline.location.as_ref()?).ok()?;
            let wanted = &target[url::Position::BeforeHost..url::Position::AfterQuery];
            (index + 1..self.outlines.len()).take(100).find(|&later| {
                let later = self.outline(later);
                later.method.is_empty() || is_addressed(&later.address, &format!("//{wanted}"))
            })
        };
        std::iter::successors(Some(first), next).take(MOST_REDIRECTS).collect()
    }

    /// How a sentence names an exchange.
    pub fn name(&self, index: usize) -> String {
        match self.outlines.get(index).and_then(|(_, outline)| outline.request()) {
            Some(request) if self.outlines.len() == 1 => format!("`{request}`"),
            Some(request) => format!("`{request}` (exchange {})", index + 1),
            None => format!("exchange {}", index + 1),
        }
    }

    /// Pins the stored bytes that a passage of `exchange` was decoded from.
    pub(crate) fn pin(
        &self,
        evidence: &Evidence,
        exchange: &Exchange,
        passage: &Passage,
        role: Role,
    ) -> Result<Support> {
        let stored = exchange.side(passage.side).and_then(|message| message.stored(passage.range.clone()));
        let mut span =
            evidence.pin(stored.unwrap_or_else(|| self.outlines[passage.index].0.clone()), role)?;
        span.locator = Some(passage.to_string());
        Ok(span)
    }
}
