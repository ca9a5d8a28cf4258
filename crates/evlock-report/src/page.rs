//! `report.html`: one self-contained page. The template escapes every value.

use askama::Template;
use evlock_core::{Annex, ClaimVerdict, Error, Result, Verdict};

use crate::{Excerpts, by_attention, caption, excerpt::spans_shown, provenance, shown, tally};

#[derive(Template)]
#[template(path = "report.html", whitespace = "minimize")]
struct Page<'a> {
    verdict: &'a Verdict,
    claims: Vec<&'a ClaimVerdict>,
    excerpts: &'a Excerpts,
}

pub fn page(verdict: &Verdict, excerpts: &Excerpts, _annex: &Annex) -> Result<String> {
    let page = Page { verdict, claims: by_attention(&verdict.claims), excerpts };
    page.render().map_err(|error| Error::Unfinished(format!("report.html cannot be rendered: {error}")))
}
