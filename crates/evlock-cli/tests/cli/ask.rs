//! Corpus runs.

use serde_json::{Value, json};

use crate::workspace::{Workspace, each, utf16};

const KEYS: &str = "\u{feff}\n\n  Signing keys are rotated every 90 days. Old keys stay valid for 7 days.\n";

fn corpus() -> Workspace {
    let lines = [
        json!({ "doc_id": "ja", "text": "  😀 鍵は毎年交換されます。" }),
        json!({ "doc_id": 7, "text": "Backups \"run\" nightly." }),
    ];
    let long = "Filler about nothing much.\n\n".repeat(200) + "   Ключи хранятся в сейфе, près du café.";
    let workspace = Workspace::with(&[
        ("c/keys.md", KEYS),
        ("c/more.jsonl", &format!("{}\r\n\r\n{}\r\n", lines[0], lines[1])),
        ("c/long.txt", &long),
    ]);
    workspace.write("c/wide.txt", utf16(&long.replace("Ключи", "😀 Kettles")));
    workspace
}

fn asked(workspace: &Workspace, words: &str) -> Value {
    let verdict = workspace.run(&format!("ask {words} --corpus c --format json")).exits(0).json();
    workspace.run(&format!("bundle verify .evlock/bundles/{}", verdict["run_id"].as_str().unwrap())).exits(0);
    verdict
}

fn bytes_of(workspace: &Workspace, verdict: &Value, claim: usize) -> Vec<u8> {
    let span = &verdict["claims"][claim]["supports"][0];
    let path = format!(
        ".evlock/bundles/{}/{}",
        verdict["run_id"].as_str().unwrap(),
        span["evidence"].as_str().unwrap()
    );
    std::fs::read(workspace.path(&path)).unwrap()
        [span["start"].as_u64().unwrap() as usize..span["end"].as_u64().unwrap() as usize]
        .into()
}

#[test]
fn a_passage_is_the_right_bytes_in_any_chunk_and_script() {
    let workspace = corpus();
    let best = |question| bytes_of(&workspace, &asked(&workspace, question), 0);
    assert_eq!(best("rotating"), KEYS[3..].trim().as_bytes());
    assert_eq!(best("交換"), "😀 鍵は毎年交換されます。".as_bytes());
    assert_eq!(best("backup"), b"Backups \"run\" nightly.");
    assert!(best("КЛЮЧИ").ends_with("Ключи хранятся в сейфе, près du café.".as_bytes()));
    assert!(best("kettle").ends_with(&utf16("😀 Kettles хранятся в сейфе, près du café.")[2..]));
}

#[test]
fn a_question_that_nothing_matches_gives_no_claim() {
    let workspace = corpus();
    for question in ["zorblax", "'what is the'", "'do frumious quuxes gimble in wabes for days'"] {
        workspace
            .shell(&format!("$EVLOCK ask {question} --corpus c"))
            .exits(0)
            .says("insufficient evidence")
            .says("no claims");
    }
}

#[test]
fn an_answer_is_held_to_its_citations_and_is_cited_at_best() {
    let workspace = corpus();
    let says = |statement: &str, citation: Value| json!({ "statement": statement, "citations": [citation], "status": "supported" });
    let at = |start, end, unit: Value| {
        says("Yearly", json!({ "doc_id": "ja", "start": start, "end": end, "unit": unit }))
    };
    let rotated = json!({ "doc_id": "keys", "quote": "rotated every 90 days" });
    let answer = json!([
        at(7, 13, json!("bytes")), at(4, 6, json!("code_points")), at(5, 7, json!("utf16")), says("Keys rotate", rotated.clone()),
        at(8, 13, json!("bytes")), at(3, 7, json!("utf16")), at(4, 6, Value::Null), at(4, 600, json!("code_points")),
        says("Keys rotate", json!({ "doc_id": "keys.md", "quote": "rotated every 30 days" })),
        says("Keys rotate", json!({ "doc_id": "../secret", "quote": "a" })),
        says("Keys rotate by `rotate.sh`", rotated), { "statement": "Trust me" }, 5,
    ]);
    workspace.write("a.json", answer.to_string());
    let verdict = asked(&workspace, "--answer a.json");
    assert_eq!(
        each(&verdict["claims"], "status"),
        [&["cited"; 4][..], &["unsupported"; 8], &["unverifiable"]].concat()
    );
    assert!((0..3).all(|claim| bytes_of(&workspace, &verdict, claim) == "鍵は".as_bytes()));
}

#[test]
fn overlapping_citations_are_one_support() {
    let workspace = corpus();
    let citing = |quotes: [&str; 2]| json!({ "statement": "Keys", "citations": quotes.map(|quote| json!({ "doc_id": "keys.md", "quote": quote })) });
    workspace.write(
        "a.json",
        json!([citing(["Signing keys", "Old keys"]), citing(["Signing keys", "keys are rotated"])])
            .to_string(),
    );
    assert_eq!(
        each(&asked(&workspace, "--answer a.json --min-supports 2")["claims"], "status"),
        ["cited", "unsupported"]
    );
}

#[test]
fn replay_refuses_to_search_again() {
    let workspace = corpus();
    workspace.write("spec.yml", "questions: [rotated keys, backups]\ntop_k: 1");
    workspace.run("ask --spec spec.yml --corpus c --out b").exits(0).says("Q2-P1");
    assert_eq!(workspace.json("b/provenance.json")["corpus"]["files"].as_array().unwrap().len(), 4);
    workspace
        .shell("rm -r c; $EVLOCK bundle verify b; sed -i '/passages of question 2/d' b/trace.jsonl")
        .exits(0);
    workspace.rehash();
    workspace.run("bundle verify b").exits(1).says("replay refused");
}

#[test]
fn a_proposer_s_answer_is_checked_like_any_other() {
    let workspace = corpus();
    workspace.write(
        "draft",
        r#"[{"id": "M", "statement": "Weekly", "citations": [{"doc_id": "7", "quote": "run weekly"}]}]"#,
    );
    workspace
        .shell("$EVLOCK ask backups --corpus c --out b --model m --proposer 'grep -q nightly && cat draft'")
        .exits(0)
        .says("unsupported[M]");
    workspace.run("bundle verify b").exits(0);
}

#[test]
fn a_corpus_past_its_limit_or_with_twin_ids_is_refused() {
    let workspace = corpus();
    workspace
        .shell("EVLOCK_CORPUS_MAX_BYTES=100 $EVLOCK ask keys --corpus c")
        .exits(2)
        .says("--max-corpus-bytes");
    workspace.write("c/twin.jsonl", r#"{"doc_id": "ja", "text": ""}"#);
    workspace.run("ask keys --corpus c").exits(2).says("twin.jsonl: line 1: the doc_id `ja` is used twice");
}

#[test]
fn files_as_people_save_them_are_read_or_the_cause_is_named() {
    let workspace = corpus();
    let citation = json!({ "doc_id": "7", "start": "0", "end": 7.0, "unit": " Bytes" });
    let answer = json!([{ "statement": "Backups exist", "citations": [citation] }, { "statement": "", "citations": [citation] }]);
    workspace.write("answer", format!("```json\r\n{answer}\r\n```\r\n"));
    let verdict = asked(&workspace, "--answer answer");
    assert_eq!(each(&verdict["claims"], "status"), ["cited", "unverifiable"]);
    assert_eq!(bytes_of(&workspace, &verdict, 0), b"Backups");

    workspace.write(
        "c/old.jsonl",
        "{\"doc_id\": \"a\", \"text\": \"Otters\"}\r{\"doc_id\": \"b\", \"text\": \"Otters swim\"}\r",
    );
    workspace.write("spec", "question: otters\ntop_k: '1'\nchunk_bytes:\n");
    assert_eq!(each(&asked(&workspace, "--spec spec")["claims"], "status"), ["cited"]);
    for (spec, cause) in [
        ("", "spec: it is empty"),
        ("top_k: many", "top_k: many is not a whole number"),
        ("question: a\ntop_k:\u{a0}2\nchunk_bytes: 100", "line 2 has a no-break space"),
    ] {
        workspace.write("spec", spec);
        workspace.run("ask --spec spec --corpus c").exits(2).says(cause);
    }
    workspace.write("list.jsonl", "[\n{\"doc_id\": \"a\", \"text\": \"b\"}\n]");
    workspace.run("ask b --corpus list.jsonl").exits(2).says("one JSON list");
}

#[test]
fn a_number_that_the_quote_contradicts_is_not_cited() {
    let workspace = corpus();
    let citations = json!([{ "doc_id": "keys.md", "quote": "rotated every 90 days" }]);
    let claim =
        |days| json!({ "statement": format!("Keys rotate every {days} days."), "citations": citations });
    workspace.write("answer.json", json!([claim(30), claim(90)]).to_string());
    let claims = &asked(&workspace, "--answer answer.json")["claims"];
    assert_eq!(each(claims, "status"), ["unsupported", "cited"]);
    assert_eq!(each(claims, "reason")[0], "the statement says 30 where the quoted text says 90 (day)");
    assert!(!each(claims, "reason")[1].contains("number"));
}
