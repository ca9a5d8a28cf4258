use std::{ops::ControlFlow, path::PathBuf};

use evlock::{
    ErrorCode, Resolution, Result,
    case::Rules,
    case::{self, Case, CaseOptions, Cluster, Credentials, DecisionOptions, Query, Record},
};
use evlock_core::{
    data,
    text::{counted, csv_row, printable, shortened, shown},
};
use serde_json::json;

use crate::{
    arguments::{
        Format,
        case::{
            CaseCommand, DecisionArguments, FolderArguments, QueryFormat, ReadingArguments, RunArguments,
            SearchArguments, TimelineFormat,
        },
    },
    output::{self, Exit, Stream, print},
    sealing::{Sealing, with_progress},
};

pub fn run(command: CaseCommand) -> Result<Exit> {
    match command {
        CaseCommand::Run(arguments) => return run_case(*arguments),
        CaseCommand::Query { search, overview: true, limit, format, .. } => overview(*search, limit, format),
        CaseCommand::Query { search, count_by: Some(field), limit, format, .. } => {
            totals(*search, &field, limit, format)
        }
        CaseCommand::Query { search, limit, format, .. } => query(*search, limit, format),
        CaseCommand::Timeline { search, format } => timeline(*search, format),
        CaseCommand::Rules { rules, format: Format::Text } => print(&Rules::load(&rules)?.text()),
        CaseCommand::Rules { rules, format: Format::Json } => print(&Rules::load(&rules)?.json()),
        CaseCommand::Approve(arguments) => decide(arguments, Resolution::Approved),
        CaseCommand::Reject(arguments) => decide(arguments, Resolution::Rejected),
    }
    .map(|()| Exit::Done)
}

pub fn options(folder: PathBuf, arguments: ReadingArguments) -> CaseOptions {
    let mut options = CaseOptions::new(folder);
    (options.timezone, options.hosts) = (arguments.timezone, arguments.source_host);
    (options.mapping, options.cache) = (arguments.mapping, arguments.cache);
    for (path, year) in arguments.year {
        match path {
            Some(path) => _ = options.years.insert(path, year),
            None => options.year = Some(year),
        }
    }
    options
}

fn located(arguments: FolderArguments) -> CaseOptions {
    let variable = |name: &str| {
        std::env::var(format!("EVLOCK_OPENSEARCH_{name}")).ok().filter(|value| !value.is_empty())
    };
    let mut options = options(arguments.folder.unwrap_or_default(), arguments.reading);
    options.cluster = arguments.index.map(|index| {
        let mut cluster = Cluster::new(arguments.opensearch, index);
        cluster.credentials = (variable("USER")
            .map(|user| Credentials::password(&user, &variable("PASSWORD").unwrap_or_default())))
        .or_else(|| variable("API_KEY").map(|key| Credentials::api_key(&key)))
        .or_else(|| variable("TOKEN").map(|token| Credentials::token(&token)));
        cluster
    });
    options
}

fn run_case(arguments: RunArguments) -> Result<Exit> {
    let mut options = located(arguments.folder);
    let sealing = Sealing::new(arguments.seal, &options.working_folder())?;
    (options.claims, options.ground_truth) = (arguments.claims, arguments.ground_truth);
    (options.sigma, options.rules) = (arguments.sigma, arguments.rules);

    sealing.finish(&sealing.start(Some(arguments.proposer), |run| {
        options.run = run;
        case::run(&options)
    })?)
}

fn open(mut arguments: SearchArguments) -> Result<(Case, Query)> {
    // With a cluster there need be no folder, and the first word then stands in its place.
    let word =
        arguments.folder.folder.take_if(|folder| !arguments.folder.opensearch.is_empty() && !folder.exists());
    arguments.words.splice(0..0, word.map(|word| word.to_string_lossy().into()));
    let mut query = Query::default();
    (query.words, query.any_words, query.kinds) = (arguments.words, arguments.any, arguments.kind);
    let pairs = |flag: &str, given: &[String]| {
        let pair = |text: &String| {
            let (name, value) = text
                .split_once('=')
                .ok_or_else(|| ErrorCode::Usage.error(format!("{flag} {text}: expected NAME=VALUE")))?;
            Ok((name.to_owned(), value.to_owned()))
        };
        given.iter().map(pair).collect::<Result<Vec<_>>>()
    };
    (query.fields, query.source_fields) =
        (pairs("--field", &arguments.field)?, pairs("--where", &arguments.source_field)?);
    let named = [("host", arguments.host), ("after", arguments.after), ("before", arguments.before)];
    query.fields.extend(named.into_iter().filter_map(|(name, value)| Some((name.into(), value?))));
    let mut options = located(arguments.folder);
    let case = with_progress(|progress| {
        options.run.progress = progress;
        Case::open_for(&options, &query)
    })?;
    output::warnings(&case.warnings(), false);
    Ok((case, query))
}

fn query(arguments: SearchArguments, limit: usize, format: QueryFormat) -> Result<()> {
    let (case, query) = open(arguments)?;
    let (mut stream, mut count, mut is_cut) = (Stream::default(), 0, false);
    case.each(&query, |record| {
        is_cut = count == limit && limit > 0;
        if is_cut {
            return ControlFlow::Break(());
        }
        count += 1;
        let record = record.redacted();
        stream.write(&match format {
            QueryFormat::Text => described(&record, &query.words),
            QueryFormat::Json => format!("{}{}", if count == 1 { "[" } else { "," }, data::line(&record)),
            QueryFormat::Jsonl => data::line(&record),
        })
    })?;
    stream.finish(match (format, count) {
        (QueryFormat::Json, 0) => "[]\n",
        (QueryFormat::Json, _) => "]\n",
        _ => "",
    })?;
    output::note(
        "found",
        &(counted(count, "record") + if is_cut { ", and more; --limit 0 shows all" } else { "" }),
    );
    Ok(())
}

/// The first `limit` lines, or all with 0, and a word on the rest.
fn listed(lines: impl ExactSizeIterator<Item = String>, limit: usize) -> String {
    let left_out = if limit == 0 { 0 } else { lines.len().saturating_sub(limit) };
    let kept = lines.len() - left_out;
    let more = (left_out > 0).then(|| format!("and {left_out} more; --limit 0 shows all"));
    lines.take(kept).chain(more).map(|line| shown(&line) + "\n").collect()
}

fn listed_totals(totals: &[(String, u64)], limit: usize) -> String {
    listed(totals.iter().map(|(value, count)| format!("{count:>8}  {}", shortened(value, 200))), limit)
}

fn totals(arguments: SearchArguments, field: &str, limit: usize, format: QueryFormat) -> Result<()> {
    let (case, query) = open(arguments)?;
    let totals = case.totals(&query, field)?;
    let rows = totals.iter().take(if limit == 0 { usize::MAX } else { limit });
    let rows = rows.map(|(value, records)| json!({ "value": value, "records": records }));
    print(&match format {
        QueryFormat::Text => listed_totals(&totals, limit),
        QueryFormat::Json => data::pretty(&Vec::from_iter(rows)),
        QueryFormat::Jsonl => rows.map(|row| data::line(&row)).collect(),
    })?;
    output::note("found", &format!("{} of {field}", counted(totals.len(), "value")));
    Ok(())
}

fn overview(arguments: SearchArguments, limit: usize, format: QueryFormat) -> Result<()> {
    let overview = open(arguments)?.0.overview()?;
    let logs = overview.logs.iter().map(|log| {
        let periods =
            Vec::from_iter(log.periods.iter().take(3).map(|(first, last)| format!("{first} to {last}")));
        let more = if log.periods.len() > 3 { ", …" } else { "" };
        format!("  {}{more}  {}  {}", periods.join(", "), log.host.as_deref().unwrap_or("-"), log.name)
    });
    let sections = [
        ("Hosts", listed_totals(&overview.hosts, limit)),
        ("Users", listed_totals(&overview.users, limit)),
        ("Kinds", listed_totals(&overview.kinds, limit)),
        ("Logs", listed(logs, limit)),
        ("Gaps", listed(overview.gaps.iter().map(|gap| format!("  {gap}")), limit)),
    ];
    let bold = evlock_report::terminal::BOLD;
    let shown = sections.iter().filter(|(_, lines)| !lines.is_empty());
    print(&match format {
        QueryFormat::Text => shown.map(|(title, lines)| format!("{bold}{title}{bold:#}\n{lines}")).collect(),
        QueryFormat::Json => data::pretty(&overview),
        QueryFormat::Jsonl => data::line(&overview),
    })
}

/// With the source's fields that hold a word which the summary does not show, or all of them if the word is its id.
fn described(record: &Record, words: &[String]) -> String {
    let bold = evlock_report::terminal::BOLD;
    let place = record.locator.clone().unwrap_or(format!("bytes {}..{}", record.start, record.end));
    let about = [record.time.as_deref(), record.host.as_deref(), Some(&record.source), Some(&place)];
    let about = about.into_iter().flatten().collect::<Vec<_>>().join("  ");
    let mut text =
        format!("{bold}{}{bold:#}  {}\n  {}\n", record.id, printable(&about), shown(&record.summary));
    let summary = record.summary.to_lowercase();
    let unseen =
        Vec::from_iter(words.iter().map(|word| word.to_lowercase()).filter(|word| !summary.contains(word)));
    for (name, values) in &record.source_fields {
        let value = values.join(" ");
        if words.contains(&record.id) || unseen.iter().any(|word| value.to_lowercase().contains(word)) {
            text += &format!("    {}\n", shown(&format!("{name}={value}")));
        }
    }
    text
}

fn timeline(arguments: SearchArguments, format: TimelineFormat) -> Result<()> {
    let (case, mut query) = open(arguments)?;
    query.by_time = true;
    let (mut stream, mut untimed) = (Stream::default(), 0);
    let columns =
        ["datetime", "timestamp_desc", "message", "evidence_id", "kind", "host", "source", "locator"];
    if format == TimelineFormat::Csv {
        let _ = stream.write(&csv_row(columns));
    }
    case.each(&query, |mut record| {
        // A timeline does not show them, and masking them would take most of its time.
        record.source_fields.clear();
        let record = record.redacted();
        let Record { id, kind, summary, source, .. } = &record;
        let [time, meaning, host, locator] =
            [&record.time, &record.time_meaning, &record.host, &record.locator]
                .map(|part| part.as_deref().unwrap_or_default());
        let meaning = if time.is_empty() || time.ends_with('Z') {
            meaning.into()
        } else {
            format!("{meaning} (no zone)")
        };
        let cells = [time, &meaning, summary, id, kind, host, source, locator];
        match format {
            TimelineFormat::Csv => stream.write(&csv_row(cells)),
            TimelineFormat::Jsonl if time.is_empty() => {
                untimed += 1;
                ControlFlow::Continue(())
            }
            TimelineFormat::Jsonl => {
                let mut event = json!({});
                record.fields.iter().for_each(|(name, values)| event[name] = json!(values.join(" ")));
                columns.iter().zip(cells).for_each(|(name, cell)| event[name] = json!(cell));
                stream.write(&data::line(&event))
            }
        }
    })?;
    if untimed > 0 {
        output::warning(&format!(
            "{} with no time left out; --format csv has them",
            counted(untimed, "record")
        ));
    }
    stream.finish("")
}

fn decide(arguments: DecisionArguments, decision: Resolution) -> Result<()> {
    let mut options = DecisionOptions::new(arguments.bundle, arguments.claim, decision, arguments.key);
    (options.note, options.out) = (arguments.note, arguments.out);
    let run = case::decide(&options)?;
    let bundle = run.bundle().to_string_lossy();
    match (arguments.format, run.verdict().claims.first()) {
        (Format::Text, Some(claim)) => print(&format!(
            "{}\n{}\nbundle: {}\n",
            shown(&claim.statement),
            shown(&claim.reason),
            printable(&bundle)
        )),
        _ => print(run.json()).map(|()| output::note("bundle", &bundle)),
    }
}
