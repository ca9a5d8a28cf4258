//! What a watched run showed: whether it entered the target, and which errors it met on the way.
//! A probe runs in the process that it watches, so this can hold a verdict back and never make a signal.

use evlock_core::text::shortened;
use evlock_sandbox::Owner;
use serde::{Deserialize, Serialize};

const MOST_NOTES: usize = 1000;
/// Errors that say that code is wrong or missing, whatever its input.
const MISTAKES: [&str; 9] = [
    "IndentationError",
    "IndexError",
    "KeyError",
    "ModuleNotFoundError",
    "NameError",
    "ReferenceError",
    "SyntaxError",
    "TypeError",
    "UnboundLocalError",
];

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Watch {
    /// The first function or program of the target that ran. Loading it does not count.
    pub entered: Option<String>,
    /// Every native one.
    pub functions: Vec<String>,
    /// The files that it did not find.
    pub missing: Vec<String>,
    /// Those that reached the report's code, whether or not that caught them.
    pub errors: Vec<Raised>,
    /// The names of the files that the report's own code wrote.
    pub wrote: Vec<String>,
    /// The commands that it ran itself.
    pub ran: Vec<String>,
    /// Whether the target put work off, to a callback, a promise or a thread.
    #[serde(default)]
    pub defers: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Raised {
    pub name: String,
    /// Whose code was innermost: the target's or the report's.
    pub owner: Owner,
    /// Whether that code raised it with a statement of its own.
    pub is_deliberate: bool,
    pub is_uncaught: bool,
    /// In the target, innermost first.
    pub places: Vec<SourceLine>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct SourceLine {
    pub file: String,
    pub line: u32,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Note {
    Entered(String),
    Error(Raised),
    Wrote(String),
    Ran(String),
    Deferred,
}

impl Watch {
    /// `functions` and `missing` are what the supervisor saw itself.
    pub fn read(functions: Vec<String>, missing: Vec<String>, notes: &str) -> Self {
        let mut watch = Self { entered: functions.first().cloned(), functions, missing, ..Self::default() };
        for note in notes.lines().filter_map(|line| serde_json::from_str(line).ok()).take(MOST_NOTES) {
            match note {
                Note::Entered(name) => drop(watch.entered.get_or_insert(shortened(&name, 200).into())),
                Note::Error(raised) => {
                    watch.errors.push(Raised { name: shortened(&raised.name, 80).into(), ..raised })
                }
                Note::Wrote(name) => watch.wrote.push(name),
                Note::Ran(command) => watch.ran.push(command),
                Note::Deferred => watch.defers = true,
            }
        }
        watch
    }
}

impl Raised {
    pub fn is_mistake(&self) -> bool {
        // A module's `__getattr__` and a guarded import raise theirs by a statement.
        let is_about_code =
            ["AttributeError", "ImportError", "NotImplementedError"].contains(&self.name.as_str());
        is_about_code || !self.is_deliberate && MISTAKES.contains(&self.name.as_str())
    }

    /// Whether two versions may have raised these at the same statement.
    pub fn is_like(&self, other: &Self) -> bool {
        let files = |raised: &'_ Self| Vec::from_iter(raised.places.iter().map(|place| place.file.clone()));
        (&self.name, self.owner, files(self)) == (&other.name, other.owner, files(other))
    }

    pub fn describe(&self) -> String {
        match self.places.first().filter(|_| self.owner == Owner::Target) {
            Some(SourceLine { file, line }) => format!("{} in {file}:{line}", self.name),
            None => format!("{} in the proof of concept's own code", self.name),
        }
    }
}
