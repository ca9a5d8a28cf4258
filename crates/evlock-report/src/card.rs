//! `verdict.md`: the verdict as a table.

use std::io::{self, Write};

use evlock_core::{
    ClaimVerdict, Extras, PackedVerdict, Support,
    text::{escaped, shortened},
};

use crate::{against_baseline, groups, provenance, provisos, shown, tally, warnings};

const MOST_WARNINGS_ABOVE: usize = 3;
const MOST_SPANS: usize = 12;

fn cited(span: &Support) -> String {
    format!(
        "{}:{} (bytes {}..{}, `{}`)",
        escaped(&span.source),
        span.line,
        span.start,
        span.end,
        span.sha256.short(12)
    )
}

pub fn card(to: &mut dyn Write, verdict: &PackedVerdict, extras: &Extras) -> io::Result<()> {
    let mut card = format!(
        "{}\nRun `{}` under the {} policy; {}.\n",
        extras.card.as_deref().unwrap_or("# evlock verdict\n"),
        verdict.run_id,
        escaped(&verdict.policy),
        tally(verdict)
    );
    card.extend(against_baseline(verdict).map(|line| format!("\n{line}.\n")));
    let warnings =
        Vec::from_iter(warnings(verdict).map(|warning| format!("\n> Warning: {}\n", escaped(&warning))));
    let (above, below) = warnings.split_at(warnings.len().min(MOST_WARNINGS_ABOVE));
    card += &above.concat();
    card.extend((!below.is_empty()).then(|| format!("\n> {} more stand below the claims.\n", below.len())));
    if !verdict.claims.is_empty() {
        card += "\n| Claim | Status | Statement | Reason | Evidence | Not established |\n|---|---|---|---|---|---|\n";
    }
    to.write_all(card.as_bytes())?;
    for group in groups(&verdict.claims) {
        let claim = &verdict.claims.get(group[0]);
        let standing = &claim.standing;
        let with_provisos = |text: String, claim: &ClaimVerdict| {
            provisos(claim).fold(text, |all, (name, text)| format!("{all}; **{name}:** {}", escaped(&text)))
        };
        let others = group[1..].iter().map(|&index| verdict.claims.get(index)).map(|other| {
            let about = format!("{}, {}", other.status, escaped(&provenance(&other)));
            format!("; also {} ({})", escaped(&other.id), with_provisos(about, &other))
        });
        let change = standing.baseline.map(|change| format!(", {change}"));
        let beside = change
            .into_iter()
            .chain(standing.dismissal.iter().map(|by| format!("; dismissed {}", escaped(&by.to_string()))));
        let mut spans: Vec<_> = claim.supports.iter().take(MOST_SPANS).map(cited).collect();
        spans.extend(
            (claim.supports.len() > MOST_SPANS)
                .then(|| format!("{} more", claim.supports.len() - MOST_SPANS)),
        );
        writeln!(
            to,
            "| {} | {} | {} | {} | {} | {} |",
            escaped(&claim.id) + &others.collect::<String>(),
            with_provisos(claim.status.to_string() + &beside.collect::<String>(), claim),
            escaped(&shortened(&shown(&claim.statement), 300)),
            escaped(
                &claim
                    .case
                    .iter()
                    .flat_map(|case| case.remarks())
                    .fold(claim.reason.clone(), |all, (name, text)| format!("{all}; {name}: {text}"))
            ),
            spans.join("; "),
            escaped(&claim.not_established.join("; ")),
        )?;
    }
    to.write_all(below.concat().as_bytes())?;
    writeln!(to, "\nThis file cannot vouch for itself. Check it with `evlock bundle verify`.")
}
