use evlock::{Result, cache};

use crate::{
    arguments::cache::CacheCommand,
    output::{Exit, show},
};

pub fn run(command: CacheCommand) -> Result<Exit> {
    let (format, heading, listing) = match command {
        CacheCommand::List(arguments) => (arguments.format, "", cache::list(arguments.cache.as_deref())?),
        CacheCommand::Prune { older_than, arguments } => {
            (arguments.format, "removed:\n", cache::prune(arguments.cache.as_deref(), older_than)?)
        }
    };
    show(format, &listing, || format!("{heading}{}", listing.text())).map(|()| Exit::Done)
}
