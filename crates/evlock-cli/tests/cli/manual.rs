//! The manual says what the product does.

use std::{
    collections::{BTreeMap, BTreeSet},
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

fn source(path: &str) -> String {
    fs::read_to_string(project_file("crates").join(path)).unwrap()
}

/// The first two cells of each row of the tables on a page, without their headers.
fn rows(page: &str) -> Vec<(&str, &str)> {
    let lines = Vec::from_iter(page.lines().chain([""]));
    let rows = lines.windows(2).filter(|pair| !pair[1].starts_with("|--")).map(|pair| pair[0]);
    rows.filter_map(|row| row.strip_prefix("| ")?.split_once(" | "))
        .map(|(first, rest)| (first, rest.split(" |").next().unwrap()))
        .collect()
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
    let is_code =
        |word: &&str| word.contains('_') && word.chars().all(|c| c.is_ascii_lowercase() || c == '_');
    assert_lists(
        "tracing",
        source("evlock-trace/src/reason.rs").split('"').skip(1).step_by(2).filter(is_code).map(String::from),
    );
    let classes = source("evlock-trace/models/classes.yml");
    assert_lists(
        "tracing",
        classes.lines().filter_map(|line| Some(line.trim().strip_prefix("- name: ")?.to_owned())),
    );
}

/// The value of a constant that is one number, or one shifted by another.
fn constant(file: &str, name: &str) -> u64 {
    let text = source(file);
    let value = text
        .split_once(&format!("const {name}:"))
        .expect(name)
        .1
        .split(['=', ';'])
        .nth(1)
        .unwrap()
        .replace('_', "");
    let numbers = value.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse::<u64>().ok());
    numbers.reduce(|number, shift| number << shift).unwrap()
}

#[test]
fn each_limit_is_the_one_in_the_code() {
    let stated = |text: &str| {
        let words = Vec::from_iter(text.split([' ', ';']).chain([""]));
        let shift = |unit: &str| {
            ["KiB", "MiB", "GiB"]
                .iter()
                .position(|known| unit.starts_with(known))
                .map_or(0, |at| 10 * at + 10)
        };
        Vec::from_iter(
            words
                .windows(2)
                .filter_map(|pair| Some(pair[0].replace(',', "").parse::<u64>().ok()? << shift(pair[1]))),
        )
    };
    // Each line has the start of a row, and then the files and constants of its numbers.
    let (page, lines) = (reference("limits"), Vec::from_iter(include_str!("limits.txt").lines()));
    assert_eq!(rows(&page).len(), lines.len());
    for ((what, limit), line) in rows(&page).into_iter().zip(lines) {
        let mut parts = line.split(" | ");
        assert!(what.starts_with(parts.next().unwrap()), "{what}: {line}");
        let values = parts
            .filter_map(|part| part.split_once(' '))
            .flat_map(|(file, names)| names.split(' ').map(move |name| constant(file, name)));
        assert_eq!(stated(limit), Vec::from_iter(values), "{what}");
    }
}

#[test]
fn the_reference_has_the_mapped_events_and_providers() {
    let (page, windows) = (reference("artifacts"), source("evlock-artifacts/src/mappings/windows.yml"));
    let mut mapped = BTreeMap::<_, BTreeSet<u32>>::new();
    for entry in windows.split("\n- providers: [").skip(1) {
        let provider = entry.split([',', ']']).next().unwrap().trim_start_matches("Microsoft-Windows-");
        let ids = entry.split(" ids: [").skip(1).flat_map(|rest| rest.split(']').next().unwrap().split(", "));
        mapped.entry(provider).or_default().extend(ids.map(|id| id.parse::<u32>().unwrap()));
    }
    let table = page.split_once("| Provider |").unwrap().1.split_once("\n\n").unwrap().0;
    let listed = rows(table)
        .into_iter()
        .map(|(provider, ids)| (provider, ids.split(' ').map(|id| id.parse().unwrap()).collect()));
    assert_eq!(BTreeMap::from_iter(listed), mapped);

    let cloud = source("evlock-artifacts/src/mappings/cloud.yml");
    let providers = Vec::from_iter(cloud.lines().filter_map(|line| line.strip_prefix("- name: ")));
    assert!(rows(&page).contains(&("Cloud", &providers.join(", "))));
}

#[test]
fn each_library_that_the_reference_names_is_in_the_models() {
    let page = reference("tracing");
    for language in ["JavaScript", "Python", "Java", "Go"] {
        let models = source(&format!("evlock-trace/models/{}.yml", language.to_lowercase())).to_lowercase();
        let (_, names) = rows(&page).into_iter().find(|row| row.0 == language).unwrap();
        assert_eq!(
            Vec::from_iter(names.split(", ").filter(|name| !models.contains(&name.to_lowercase()))),
            [""; 0]
        );
    }
}

#[test]
fn the_reference_has_each_code_of_an_error() {
    let contract = Workspace::empty().run("schema openapi").exits(0).json();
    let codes = contract["components"]["schemas"]["ErrorCode"]["oneOf"].as_array().unwrap();
    assert_lists("agents", codes.iter().map(|code| code["const"].as_str().unwrap().to_owned()));
}
