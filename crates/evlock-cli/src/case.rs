use std::{ops::ControlFlow, path::PathBuf};

use evlock::{
    Error, Resolution, Result,
    case::Rules,
    case::{self, Case, CaseOptions, DecisionOptions, Query, Record},
};
use evlock_core::{
    data,
    text::{counted, csv_row, printable, shown},
};
use serde_json::json;

use crate::{
    arguments::{
        Format,
        case::{
            CaseCommand, DecisionArguments, QueryFormat, ReadingArguments, RunArguments, SearchArguments,
            TimelineFormat,
        },
    },
    output::{self, Exit, Stream, print},
    sealing::{Sealing, with_progress},
};

pub fn run(command: CaseCommand) -> Result<Exit> {
    match command {
        CaseCommand::Run(arguments) => return run_case(*arguments),
        CaseCommand::Query { search, limit, format } => query(*search, limit, format),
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
    options
}

fn run_case(arguments: RunArguments) -> Result<Exit> {
    let mut options = options(arguments.folder.folder, arguments.folder.reading);
    let sealing = Sealing::new(arguments.seal, &options.working_folder())?;
    (options.claims, options.ground_truth) = (arguments.claims, arguments.ground_truth);
    (options.sigma, options.rules) = (arguments.sigma, arguments.rules);

    sealing.finish(&sealing.start(Some(arguments.proposer), |run| {
        options.run = run;
        case::run(&options)
    })?)
}

fn open(arguments: SearchArguments) -> Result<(Case, Query)> {
    let mut query = Query::default();
    (query.words, query.kinds) = (arguments.words, arguments.kind);
    for field in &arguments.field {
        let (name, value) = field
            .split_once('=')
            .ok_or_else(|| Error::Input(format!("--field {field}: expected NAME=VALUE")))?;
        query.fields.push((name.into(), value.into()));
    }
    let named = [("host", arguments.host), ("after", arguments.after), ("before", arguments.before)];
    query.fields.extend(named.into_iter().filter_map(|(name, value)| Some((name.into(), value?))));
    let mut options = options(arguments.folder.folder, arguments.folder.reading);
    let case = with_progress(|progress| {
        options.run.progress = progress;
        Case::open(&options)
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
            QueryFormat::Text => described(&record),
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

fn described(record: &Record) -> String {
    let bold = evlock_report::terminal::BOLD;
    let place = record.locator.clone().unwrap_or(format!("bytes {}..{}", record.start, record.end));
    let about = [record.time.as_deref(), record.host.as_deref(), Some(&record.source), Some(&place)];
    let about = about.into_iter().flatten().collect::<Vec<_>>().join("  ");
    format!("{bold}{}{bold:#}  {}\n  {}\n", record.id, printable(&about), shown(&record.summary))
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
    case.each(&query, |record| {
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
