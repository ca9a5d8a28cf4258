//! A person's signed decision on an action, as a run of its own.

use evlock_core::{
    Approval, Bearing, CaseClaim, Check, CheckResult, ClaimVerdict, Docket, ErrorCode, Extras, Finding,
    FnCheck, InputSpan, Materials, Outcome, Policy, Result, Role, Support, Verdict, data, judge,
};
use evlock_store::bundle::signature;

pub const DECISION: &str = "original/decision.json";
/// The decision has a signature of its own, since that of a manifest can be stripped.
pub const SIGNATURE: &str = "original/decision.json.sig";

pub struct Decided {
    approval: Approval,
    finding: Finding,
    fingerprint: String,
    pinned: Support,
}

impl AsRef<Finding> for Decided {
    fn as_ref(&self) -> &Finding {
        &self.finding
    }
}

pub fn checks() -> Vec<Box<dyn Check<Decided>>> {
    let run = |decided: &Decided, _: &evlock_core::Context<'_>| {
        let Approval { decision, case_run_id, .. } = &decided.approval;
        let detail = format!(
            "{decision} by the key {} for the case {case_run_id}; evlock carries out nothing",
            decided.fingerprint
        );
        let result = CheckResult::new(Outcome::Passed, &decision.to_string(), detail);
        Ok(vec![
            result
                .supported_by([decided.pinned.clone()])
                .leaving_open("whose key it is: `--allowed-signers` checks that"),
        ])
    };
    vec![Box::new(FnCheck { id: "decision", bearing: Bearing::Approval, run })]
}

impl Decided {
    pub fn open(materials: &dyn Materials) -> Result<Self> {
        let (file, signed) = (materials.kept(DECISION)?, materials.kept(SIGNATURE)?);
        let bytes = file.bytes()?;
        let signer = signature::verify(&bytes, &signed.bytes()?);
        let signer = signer.map_err(|_| {
            ErrorCode::Invalid.error(format!("{SIGNATURE} is not a signature of the decision"))
        })?;
        let approval: Approval = file.parsed(data::settings)?;
        let finding = Finding {
            id: approval.claim.clone(),
            statement: approval.statement.clone(),
            origin: InputSpan { original: DECISION.into(), start: 0, end: file.size() },
            ..Finding::default()
        };
        let pinned = file.pin(file.whole(), Role::Stated)?.noted("the signed decision");
        Ok(Self { approval, finding, fingerprint: signer.fingerprint(), pinned })
    }
}

impl Docket for Decided {
    fn findings(&self) -> Vec<&Finding> {
        vec![&self.finding]
    }

    fn judge(&self, _: usize, materials: &dyn Materials, policy: &Policy) -> Result<ClaimVerdict> {
        let mut verdict = judge(self, &checks(), materials, policy)?;
        let mut case = CaseClaim::new(verdict.status);
        (case.claim_type, case.unchecked_note) = (Some("action".into()), self.approval.note.clone());
        verdict.case = Some(case);
        Ok(verdict)
    }

    fn conclude(&self, verdict: &mut Verdict) -> Result<Extras> {
        let approval = verdict.approval.insert(self.approval.clone());
        let facts = vec![
            ("decision", approval.decision.to_string()),
            ("case", approval.case_run_id.clone()),
            ("key", self.fingerprint.clone()),
            ("signed at", approval.decided_at.clone()),
        ];
        Ok(Extras {
            card: Some(format!("# evlock decision: {}\n", approval.decision)),
            facts,
            ..Extras::default()
        })
    }
}
