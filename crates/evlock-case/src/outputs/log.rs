//! `execution-log.jsonl`: each step, in order. Replay gives the same lines, with no clock.

use evlock_core::{Verdict, data};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::CaseDocket;

pub(super) fn execution_log(docket: &CaseDocket, verdict: &Verdict) -> String {
    let (started, indexed) = docket.times.unzip();
    let checked = started.map(|_| Timestamp::now());
    let mut steps = vec![(started, json!({ "step": "start" }))];
    steps.extend(docket.inventory.iter().map(|held| (indexed, json!({ "step": "read", "source": held }))));
    for file in &docket.settings.claims {
        let mut step = json!({ "step": "propose", "claims": file.original, "proposed_by": file.proposed_by });
        if file.is_model {
            step["model"] = json!(file.proposed_by);
            for count in ["input_tokens", "output_tokens"] {
                step[count] = json!(docket.usage[count].as_u64());
            }
        }
        steps.push((checked, step));
    }
    for claim in &verdict.claims {
        let records: Vec<_> = claim.spans().filter_map(|span| span.evidence_id.as_ref()).collect();
        let step = json!({ "step": "check", "claim": claim.id, "records": records, "status": claim.status, "reason": claim.reason });
        steps.push((checked, step));
    }
    steps.push((checked, json!({ "step": "hash_again", "changed": docket.settings.changed })));
    let line = |(sequence, (time, mut step)): (usize, (Option<Timestamp>, Value))| {
        (step["run_id"], step["sequence"], step["timestamp"]) =
            (json!(verdict.run_id), json!(sequence), json!(time));
        for field in ["model", "input_tokens", "output_tokens"] {
            step[field] = step[field].take();
        }
        data::line(&step)
    };
    steps.into_iter().enumerate().map(line).collect()
}
