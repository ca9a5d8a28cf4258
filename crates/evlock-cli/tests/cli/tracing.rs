use serde_json::{Value, json};

use crate::{
    markers::{expectation, marked, misjudged, sarif},
    workspace::{Workspace, each, project_file, utf16},
};

#[track_caller]
fn claim(workspace: &Workspace, finding: Value, flags: &str) -> Value {
    workspace.write("list.json", json!([finding]).to_string());
    workspace.check(&format!("list.json --repo . {flags}"))["claims"][0].take()
}

fn injection(location: &str) -> Value {
    json!({ "finding_id": "F", "location": location, "cwe": 78 })
}

#[track_caller]
fn assert_statuses(verdict: &Value, expected: &[(String, String)]) {
    let wrong = misjudged(verdict, expected);
    assert!(expected.len() > 40 && wrong.is_empty(), "{}", wrong.join("\n"));
}

/// Input that passes through `hops` files, each in turn, before it is run.
fn chain(hops: usize) -> Workspace {
    let workspace = Workspace::with(&[("main.py", "import os, hop0\nos.system(hop0.forward(input()))\n")]);
    for hop in 0..hops {
        let body = if hop + 1 == hops { "text".into() } else { format!("hop{}.forward(text)", hop + 1) };
        workspace.write(
            &format!("hop{hop}.py"),
            format!("import hop{}\ndef forward(text):\n    return {body}\n", hop + 1),
        );
    }
    workspace
}

#[test]
fn every_marked_line_of_the_sample_programs_gets_its_status() {
    let workspace = Workspace::empty();
    workspace.link("code", project_file("crates/evlock-cli/tests/code"));
    let marked = workspace.shell("cd code; grep -rnoE '(//|#) => .*' | sort").exits(0).stdout;
    let (mut findings, mut expected) = (Vec::new(), Vec::new());
    for line in marked.lines() {
        let (location, marker) = line.split_once(" => ").unwrap();
        let (location, (status, words)) = (location.trim_end_matches([':', '/', '#']), expectation(marker));
        findings
            .push(json!({ "finding_id": location, "location": location, "reasoning": words, "cwe": words }));
        expected.push((location.to_owned(), status));
    }

    workspace.write("list.json", Value::from(findings).to_string());
    assert_statuses(&workspace.check("list.json --repo code"), &expected);
}

/// Each file holds a frame, and then cases under `--- NAME`. A case goes at the frame's `INSIDE`, and
/// its part after `...` at `OUTSIDE`. A comment `=> TRUTH STATUS CWE` makes a finding of its line.
const CASES: [(&str, &str); 8] = [
    ("js", include_str!("tracing/js.txt")),
    ("py", include_str!("tracing/py.txt")),
    ("java", include_str!("tracing/java.txt")),
    ("go", include_str!("tracing/go.txt")),
    ("js", include_str!("tracing/js-proofs.txt")),
    ("py", include_str!("tracing/py-proofs.txt")),
    ("java", include_str!("tracing/java-proofs.txt")),
    ("go", include_str!("tracing/go-proofs.txt")),
];

#[test]
fn code_that_is_easy_to_misread_gets_its_status() {
    let (workspace, mut results, mut expected) = (Workspace::empty(), Vec::new(), Vec::new());
    for (file, (extension, text)) in CASES.into_iter().enumerate() {
        let (frame, cases) = text.split_once("\n--- ").unwrap();
        let indent = frame.lines().find_map(|line| line.strip_suffix("INSIDE")).unwrap();
        for (number, case) in cases.split("\n--- ").enumerate() {
            let (name, code) = case.split_once('\n').unwrap();
            let (inside, outside) = code.split_once("...\n").unwrap_or((code, ""));
            let code = frame
                .replace("OUTSIDE", outside)
                .replace("INSIDE", &inside.replace('\n', &format!("\n{indent}")));
            let path = format!("{file}-{number}/sample.{extension}");
            for (line, text) in (1..).zip(code.lines()) {
                let Some((result, status)) = marked(&path, line, text) else { continue };
                results.push(result);
                expected.push((format!("{path}:{line}, {name},"), status));
            }
            workspace.write(&format!("code/{path}"), code);
        }
    }
    workspace.write("scan.sarif", sarif(&results));
    assert_statuses(&workspace.check("scan.sarif --repo code"), &expected);
}

/// The file holds programs, each file under `--- PATH`. A line `//=> TRUTH STATUS WORDING`, or one with `#`, is a
/// finding about the code above it.
#[test]
fn a_finding_is_judged_by_what_it_claims() {
    let (workspace, mut findings, mut expected) = (Workspace::empty(), Vec::new(), Vec::new());
    for file in include_str!("tracing/worded.txt").trim_start_matches("--- ").split("\n--- ") {
        let (path, text) = file.split_once('\n').unwrap();
        let mut code = Vec::new();
        for line in text.lines() {
            let Some(marker) = line.trim_start_matches([' ', '\t', '/', '#']).strip_prefix("=> ") else {
                code.push(line);
                continue;
            };
            let (location, (status, words)) = (format!("{path}:{}", code.len()), expectation(marker));
            findings.push(json!({ "location": location, "reasoning": words, "cwe": words }));
            expected.push((format!("{location}, {words},"), status));
        }
        workspace.write(&format!("code/{path}"), code.join("\n") + "\n");
    }
    workspace.write("list.json", Value::from(findings).to_string());
    assert_statuses(&workspace.check("list.json --repo code"), &expected);
}

#[test]
fn a_path_of_another_class_than_the_reported_one_supports_nothing() {
    let workspace = Workspace::with(&[("a.py", "cursor.execute('select ' + input())\n")]);
    for (cwe, status, code) in
        [(79, "cited", "other_class"), (89, "supported", "path"), (943, "supported", "path")]
    {
        let claim = claim(&workspace, json!({ "location": "a.py:1", "cwe": cwe }), "");
        assert_eq!((&claim["status"], &claim["checks"][1]["code"]), (&json!(status), &json!(code)));
    }
}

#[test]
fn a_line_that_gives_input_to_a_library_is_not_taken_for_its_neighbour() {
    for (reported, next, status) in [
        ("User.objects.filter(name=text)", "cursor.execute('select ' + text)", "cited"),
        ("user = User.objects.get(name=text)", "cursor.execute('select ' + user.table + text)", "cited"),
        ("warehouse.run(text)", "cursor.execute('select 1')", "cited"),
        ("cursor = connection.cursor()", "cursor.execute('select ' + text)", "supported"),
        ("len(text)", "cursor.execute('select ' + text)", "supported"),
    ] {
        let workspace = Workspace::with(&[("a.py", &format!("text = input()\n{reported}\n{next}\n"))]);
        let finding = json!({ "location": "a.py:2", "cwe": 89 });
        assert_eq!(claim(&workspace, finding, "")["status"], status, "{reported}");
    }
}

#[test]
fn a_path_is_pinned_source_first_in_any_encoding_and_replays_without_the_repository() {
    let code =
        "import os\ndef run(text):\n    os.system('é ' + text)\nline = input()\nif line:\n    run(line)\n";
    let workspace = Workspace::with(&[("a.py", code)]);
    let traced = claim(&workspace, injection("a.py:3"), "");
    let hops: Vec<_> =
        traced["supports"].as_array().unwrap().iter().map(|hop| workspace.cited(hop)).collect();
    assert_eq!(hops, ["input()", "run(line)", "text", "os.system('é ' + text)"]);
    assert_eq!(each(&traced["supports"], "role"), ["source", "step", "step", "sink"]);
    assert_eq!(
        traced["trigger_conditions"],
        json!(["an attacker controls standard input", "the condition at a.py:5 is true"])
    );
    assert_eq!(traced["effort_to_reproduce"], "5min");

    workspace.write("a.py", utf16(code));
    assert_eq!(
        claim(&workspace, injection("a.py:3"), "")["supports"][0]["start"],
        2 + 2 * code[..code.find("input").unwrap()].chars().count()
    );
    workspace.shell("$EVLOCK check list.json --repo . --out b; rm a.py; $EVLOCK bundle verify b").exits(0);
    workspace.replace("b/verdict.json", "an attacker controls standard input", "nothing");
    workspace.rehash();
    workspace.run("bundle verify b").exits(1).says("broken at check");
}

#[test]
fn a_range_of_lines_is_not_refuted_by_its_first_sink() {
    let safe = "import os\ndef safe():\n    os.system('ls')\n";
    for (rest, status) in
        [("def run():\n    os.system(input())\n", "supported"), ("\nos.system(input())\n", "cited")]
    {
        let workspace = Workspace::with(&[("a.py", &[safe, rest].concat())]);
        assert_eq!(claim(&workspace, injection("a.py:3"), "")["status"], "refuted");
        assert_eq!(claim(&workspace, injection("a.py:3-5"), "")["status"], status);
        assert!(claim(&workspace, injection("a.py:3-99"), "").to_string().contains("ends before line 99"));
    }
}

#[test]
fn a_helper_that_is_given_nested_objects_is_read_before_a_path_is_believed() {
    let main = "import os, helper\nclass Box: pass\nouter, inner = Box(), Box()\nouter.inner = inner\n\
        helper.prepare(outer)\ninner.text = input()\nos.system(outer.inner.text)\n";
    for (body, is_supported) in [("pass", true), ("outer.inner = None", false)] {
        let workspace = Workspace::with(&[
            ("main.py", main),
            ("helper.py", &format!("def prepare(outer):\n    {body}\n")),
        ]);
        let claim = claim(&workspace, injection("main.py:7"), "");
        assert_eq!(claim["status"] == "supported", is_supported, "{claim:#}");
    }
}

#[test]
fn routing_by_the_path_of_a_url_is_no_check_on_its_query() {
    let workspace = Workspace::empty();
    workspace.link("shop", project_file("examples/shop"));
    workspace.write("list.json", json!([{ "location": "app/store.py:12", "cwe": 89 }]).to_string());
    assert_eq!(workspace.check("list.json --repo shop")["claims"][0]["status"], "supported");
}

#[test]
fn a_dropped_error_on_the_next_line_does_not_support_a_finding_about_this_call() {
    let code = "package main\nimport \"os\"\nfunc run() error {\n\t_, err := os.Open(\"a\")\n\tfile, _ := os.Open(\"b\")\n\tuse(file)\n\treturn err\n}\n";
    let workspace = Workspace::with(&[("a.go", code)]);
    let status = |location| {
        claim(&workspace, json!({ "location": location, "reasoning": "the error is ignored" }), "")["status"]
            .take()
    };
    assert_eq!(["a.go:4", "a.go:5"].map(status), ["cited", "supported"]);
}

#[test]
fn a_key_that_a_shared_map_must_hold_is_not_supported() {
    let code = "package main\nimport (\"net/http\"; \"os/exec\")\nvar allowed = map[string]bool{\"ls\": true}\n\
        func handle(w http.ResponseWriter, r *http.Request) {\n\tname := r.FormValue(\"c\")\n\
        \tif !allowed[name] { return }\n\texec.Command(name).Run()\n}\n";
    let status =
        |code: &str| claim(&Workspace::with(&[("a.go", code)]), injection("a.go:7"), "")["status"].take();
    assert_eq!(status(code), "cited");
    assert_eq!(status(&code.replace("{ return }", "{}")), "supported");
}

#[test]
fn a_constant_whose_name_many_modules_use_is_constant_until_one_of_them_sets_it() {
    let workspace =
        Workspace::with(&[("job.py", "import os\nTOOL = 'ls'\ndef run():\n    os.system(TOOL)\n")]);
    (0..40).for_each(|number| workspace.write(&format!("other{number}.py"), "TOOL = 'cat'\n"));
    assert_eq!(claim(&workspace, injection("job.py:4"), "")["status"], "refuted");

    workspace.write("setup.py", "import job\njob.TOOL = input()\n");
    assert_eq!(claim(&workspace, injection("job.py:4"), "")["status"], "cited");
}

#[test]
fn a_snippet_given_as_a_list_of_lines_is_checked() {
    let workspace = Workspace::with(&[("a.py", "one()\ntwo()\n")]);
    let status = |last| {
        claim(&workspace, json!({ "location": "a.py:1", "cwe": 306, "snippet": ["one()", last] }), "")["status"].take()
    };
    assert_eq!(["two()", "three()"].map(status), ["cited", "unsupported"]);
}

#[test]
fn a_refutation_shows_the_line_that_makes_it_safe() {
    let workspace =
        Workspace::with(&[("a.py", "import os\nsize = int(input())\nos.system(f'resize {size}')\n")]);
    let refuted = claim(&workspace, injection("a.py:3"), "");
    assert_eq!(
        (refuted["status"].as_str(), workspace.cited(&refuted["supports"][0]).as_str()),
        (Some("refuted"), "int(input())")
    );
    // A path that had to be guessed may be of another file.
    assert_eq!(claim(&workspace, injection("elsewhere/a.py:3"), "")["status"], "unverifiable");
}

#[test]
fn the_budget_of_files_gives_the_partial_path_and_can_be_raised() {
    assert_eq!(claim(&chain(4), injection("main.py:2"), "")["effort_to_reproduce"], "15min");
    let workspace = chain(5);
    let stopped = claim(&workspace, injection("main.py:2"), "--max-files 5");
    assert_eq!((&stopped["status"], &stopped["budget_exhausted"]), (&json!("cited"), &json!(true)));
    assert_eq!(stopped["files_read"].as_array().unwrap().len(), 5);
    assert!(each(&stopped["checks"][1]["context"], "source").contains(&"hop3.py"));
    assert_eq!(claim(&workspace, injection("main.py:2"), "--max-files 6")["status"], "supported");
    assert_eq!(claim(&chain(20), injection("main.py:2"), "")["status"], "supported");
}

#[test]
fn files_that_no_trace_needs_are_not_parsed() {
    let workspace = chain(1);
    (0..50).for_each(|number| workspace.write(&format!("other{number}.py"), "def unrelated(): pass\n"));
    assert_eq!(claim(&workspace, injection("main.py:2"), "")["evidence"].as_array().unwrap().len(), 2);
}

#[test]
fn a_hint_comes_first_and_hedging_changes_nothing() {
    let code = format!(
        "import os\ndef first():\n    pass\n{}def second(word):\n    for _ in word:\n        os.system(word)\n",
        "\n".repeat(10)
    );
    let workspace = Workspace::with(&[("a.py", &code)]);
    let with = |extra: Value| {
        let mut finding = injection("a.py:16");
        finding.as_object_mut().unwrap().extend(extra.as_object().unwrap().clone());
        let claim = claim(&workspace, finding, "");
        format!("{} {}", claim["checks"][1]["check"].as_str().unwrap(), claim["status"].as_str().unwrap())
    };
    assert_eq!(with(json!({})), "execution_trace cited");
    assert_eq!(
        with(json!({ "entry_points": ["second"], "reasoning": "This is probably, in theory, unsafe" })),
        "execution_trace supported"
    );
    assert_eq!(
        with(json!({ "entry_points": ["second"], "location": "a.py:3", "verification_hint": "see line 16" })),
        "execution_trace supported"
    );
    assert_eq!(with(json!({ "verification_hint": "use hotpath_analysis" })), "hotpath_analysis supported");
    assert_eq!(with(json!({ "cwe": 862 })), "pattern_search cited");
    assert_eq!(
        with(json!({ "cwe": null, "reasoning": "Something here feels a little wrong" })),
        "pattern_search unverifiable"
    );
}

#[test]
fn added_models_count_and_are_kept_for_replay() {
    let workspace = Workspace::with(&[(
        "a.py",
        "import bus, tidy, runner\nrunner.launch(bus.receive())\n\n\n\n\ndef other():\n    runner.launch(tidy.word(bus.receive()))\n",
    )]);
    let models = "python:\n  sources: [{match: bus.receive}]\n  sinks: [{match: runner.launch, class: command}]\n  sanitisers: [{match: tidy.word, classes: command}]\n";
    workspace.write("models.yml", models);
    assert_eq!(claim(&workspace, injection("a.py:2"), "")["status"], "cited");
    assert_eq!(claim(&workspace, injection("a.py:2"), "--models models.yml")["status"], "supported");
    assert_eq!(claim(&workspace, injection("a.py:8"), "--models models.yml")["status"], "refuted");
    workspace.write("models.yml", "python:\n  sink: []\n");
    workspace
        .run("check list.json --repo . --models models.yml")
        .exits(2)
        .says("models.yml: unknown field `sink`");
}

#[test]
fn hostile_code_is_cited_with_the_reason() {
    let doubling: String = (1..60)
        .map(|level| format!("function f{level}(x) {{ return f{0}(x) + f{0}(x); }}\n", level - 1))
        .collect();
    for (code, reason) in [
        (format!("eval({}1{});\n", "(\n".repeat(20_000), ")\n".repeat(20_000)), "nested too deeply"),
        (format!("eval(a);{}", "var a=1;".repeat(2000)), "minified"),
        (format!("eval(a);\n{}", "// filler\n".repeat(250_000)), "2 MiB"),
        (format!("eval(f59(process.env.X));\nfunction f0(x) {{ return x; }}\n{doubling}"), "too deeply"),
        ("eval(f(1));\nfunction f(x) { return f(x); }\n".into(), "recursion"),
        (
            format!("eval(a);\n{}", "for (const a of b) { c = c + a;\n".repeat(60) + &"}\n".repeat(60)),
            "ran out of steps",
        ),
    ] {
        let claim = claim(&Workspace::with(&[("a.js", &code)]), injection("a.js:1"), "");
        assert!(
            claim["status"] == "cited" && claim["reason"].to_string().contains(reason),
            "{reason}: {}",
            claim["reason"]
        );
    }
}
