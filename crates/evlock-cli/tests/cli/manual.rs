//! The manual says what the product does.

use std::{
    fs,
    path::{Path, PathBuf},
};

use crate::workspace::{Workspace, project_file};

fn pages(folder: &str) -> Vec<PathBuf> {
    let files = fs::read_dir(project_file(folder)).unwrap().map(|entry| entry.unwrap().path());
    files.filter(|path| path.extension().is_some_and(|end| end == "md")).collect()
}

fn reference(name: &str) -> String {
    fs::read_to_string(project_file(&format!("docs/reference/{name}.md"))).unwrap()
}

#[test]
fn each_command_of_a_guide_prints_what_the_guide_shows() {
    let (workspace, mut commands) = (Workspace::empty(), 0);
    workspace.shell(&format!("cp -r '{}'/* .", project_file("examples").display())).exits(0);
    for text in pages("docs").iter().map(|page| fs::read_to_string(page).unwrap()) {
        for block in text.split("```console\n").skip(1).filter_map(|rest| rest.split("```").next()) {
            for (command, shown) in format!("\n{block}")
                .split("\n$ ")
                .skip(1)
                .map(|step| step.split_once('\n').unwrap_or((step, "")))
            {
                let ran = workspace.shell(&format!("PATH=$(dirname $EVLOCK):$PATH; {command}")).exits(0);
                shown.lines().fold(ran, |ran, line| ran.says(line));
                commands += 1;
            }
        }
    }
    assert!(commands > 10);
}

#[test]
fn each_link_leads_to_a_file_and_a_heading() {
    let anchors = |page: &Path| {
        let text = fs::read_to_string(page).unwrap().to_lowercase();
        let headings =
            text.lines().filter(|line| line.starts_with('#')).map(|line| line.trim_start_matches(['#', ' ']));
        Vec::from_iter(headings.map(|heading| {
            heading.replace(|c: char| !c.is_alphanumeric() && !" -".contains(c), "").replace(' ', "-")
        }))
    };
    for page in [".", "docs", "docs/reference"].into_iter().flat_map(pages) {
        for link in
            fs::read_to_string(&page).unwrap().split("](").skip(1).filter_map(|rest| rest.split(')').next())
        {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            assert!(
                target.exists() && (anchor.is_empty() || anchors(&target).contains(&anchor.into())),
                "{link} in {page:?}"
            );
        }
    }
}

/// Each of `names` must stand between backticks on the page.
#[track_caller]
fn assert_lists(page: &str, names: impl IntoIterator<Item = String>) {
    let (text, names) = (reference(page), Vec::from_iter(names));
    assert!(names.len() > 3, "{names:?}");
    assert_eq!(
        Vec::from_iter(names.iter().filter(|name| !text.contains(&format!("`{name}`")))),
        [""; 0],
        "{page}.md lacks these"
    );
}

#[test]
fn the_reference_has_each_claim_type_fact_and_tool() {
    let workspace = Workspace::empty();
    let rules = workspace.run("case rules").exits(0).stdout;
    assert_lists("cases", rules.lines().filter_map(|line| Some(line.strip_prefix("  - type: ")?.to_owned())));

    workspace.write(
        "findings/a.md",
        "---\nevidence_manifest: [{ path: evidence/a, facts: [{ type: none }] }]\n---\n",
    );
    let refusal = workspace.run("validate findings/a.md").exits(1).stdout;
    assert_lists(
        "exchanges",
        refusal.split_once("expected one of").unwrap().1.split('`').skip(1).step_by(2).map(String::from),
    );

    let contract = workspace.run("schema mcp").exits(0).json();
    let tools = contract.get("tools").unwrap_or(&contract).as_array().unwrap();
    assert_lists("agents", tools.iter().map(|tool| tool["name"].as_str().unwrap().to_owned()));
}

#[test]
fn the_reference_has_each_reason_for_an_open_finding_and_each_class() {
    let source = |path: &str| fs::read_to_string(project_file("crates/evlock-trace").join(path)).unwrap();
    let is_code =
        |word: &&str| word.contains('_') && word.chars().all(|c| c.is_ascii_lowercase() || c == '_');
    assert_lists(
        "tracing",
        source("src/reason.rs").split('"').skip(1).step_by(2).filter(is_code).map(String::from),
    );
    let classes = source("models/classes.yml");
    assert_lists(
        "tracing",
        classes.lines().filter_map(|line| Some(line.trim().strip_prefix("- name: ")?.to_owned())),
    );
}
