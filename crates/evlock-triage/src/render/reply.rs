//! `draft_reply.md`: for the maintainer to edit and send. It promises nothing and accuses nobody.

use evlock_core::{
    ClaimVerdict, Triage, TriageVerdict,
    text::{escaped, fenced},
};

use super::{tail, version};
use crate::{assessment::Assessment, recording::At};

const OUTPUT_QUOTED: usize = 1200;

pub(super) fn draft(assessment: &Assessment, claim: &ClaimVerdict, triage: &Triage) -> String {
    let plan = &assessment.plan;
    // The name of a folder means nothing to the reporter.
    let committed = assessment.settings.target.as_ref().filter(|target| target.commit.is_some());
    let at = escaped(&committed.map_or("our current version".into(), version));
    let reason = escaped(&claim.reason);
    let list =
        |items: Vec<&str>| items.iter().map(|item| format!("- {}\n", escaped(item))).collect::<String>();
    let with_code = |code: &str| {
        list(
            claim
                .checks
                .iter()
                .filter(|result| result.code == code)
                .map(|result| result.detail.as_str())
                .collect(),
        )
    };
    let has = |flag: &str| triage.flags.iter().any(|set| set == flag);
    let body = match triage.verdict {
        TriageVerdict::UnsafeAttachment => format!(
            "We did not run it, because we cannot safely open what came with it:\n\n{}\nCould you send plain files? If such an archive is \
             itself the input, please send a script that makes it.\n",
            list(plan.hazards.iter().map(String::as_str).collect())
        ),
        TriageVerdict::NeedsInfo => {
            let unstated = [
                (plan.report.version.is_none(), "the version or commit that you tested"),
                (plan.report.expect.is_none(), "what you saw happen"),
            ];
            let wanted = plan
                .missing
                .iter()
                .map(String::as_str)
                .chain(unstated.into_iter().filter(|item| item.0).map(|item| item.1));
            format!("We could not try it yet. Could you send us:\n\n{}", list(wanted.collect()))
        }
        TriageVerdict::Inconclusive
            if has("build_failed")
                || claim
                    .checks
                    .iter()
                    .any(|result| result.code.starts_with("needs_") && result.check == "build") =>
        {
            format!(
                "We have not been able to try it at {at} yet, for a reason on our side: {reason}. This says nothing about your report.\n"
            )
        }
        TriageVerdict::Inconclusive if has("no_result") => {
            format!(
                "We ran it at {at}. Could you tell us which output shows the fault, and what a sound version prints?\n"
            )
        }
        TriageVerdict::Inconclusive => format!(
            "We tried it at {at}, and could not come to a result: {reason}.\n\nCould you send a proof of concept that gives its input to the \
             unchanged code, needs no network, and has the same result every time?\n"
        ),
        TriageVerdict::OutOfScope => format!(
            "We saw the behaviour that you describe at {at}. It falls outside our security policy:\n\n{}",
            with_code("out_of_scope")
        ),
        TriageVerdict::Duplicate => format!(
            "We reproduced it at {at}. It appears to be the same fault as one that was reported earlier.\n"
        ),
        TriageVerdict::Reproduced if triage.tier == Some(1) => {
            format!(
                "We reproduced it at {at}, where we saw {}.\n",
                escaped(assessment.sighting().map_or("it", |seen| &seen.saw))
            )
        }
        TriageVerdict::Reproduced => format!(
            "Your proof of concept gives the result that you describe at {at}. We have yet to confirm its cause.\n"
        ),
        _ => format!(
            "We ran your proof of concept three times at {at}, and could not reproduce it: {reason}.\n\nCould you tell us the exact commit, \
             build options and system on which you saw it?\n"
        ),
    };
    let mut reply = format!("Thank you for your report.\n\n{body}");
    if let Some(run) = assessment.recording.at(At::Ref).next().filter(|_| triage.tier.is_none()) {
        let commands: String =
            plan.steps.iter().map(|step| step.script.trim_end().to_owned() + "\n").collect();
        reply +=
            &format!("\nWe ran:\n\n{}\nThe result: {}.\n", fenced(&commands), escaped(&run.describe_end()));
        let output = tail(assessment, run, OUTPUT_QUOTED);
        reply += &if output.is_empty() { String::new() } else { format!("\n{}", fenced(&output)) };
    }
    reply
}
