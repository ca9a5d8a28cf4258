//! The name and the zone that a SYSTEM hive gives its machine.

use jiff::tz::TimeZone;

use super::cells::{Cells, Key};
use crate::{Machine, bytes::u16_at};

pub(super) fn control_set(cells: &Cells, root: &Key) -> Option<Key> {
    let number = cells.named(&cells.below(root, "Select")?, "Current")?.number()?;
    cells.below(root, &format!("ControlSet{number:03}"))
}

pub(super) fn machine(cells: &Cells, set: &Key) -> Machine {
    let text = |key, name| cells.named(&cells.below(set, key)?, name)?.text().filter(|text| !text.is_empty());
    // The second is cut to 15 characters.
    let name = text(r"Services\Tcpip\Parameters", "Hostname")
        .or_else(|| text(r"Control\ComputerName\ComputerName", "ComputerName"));
    Machine {
        name,
        zone: cells.below(set, r"Control\TimeZoneInformation").and_then(|key| zone(cells, &key)),
        depth: 0,
    }
}

/// Made from the rules themselves, since Windows' names for zones are its own.
fn zone(cells: &Cells, key: &Key) -> Option<TimeZone> {
    let number = |name| Some(i64::from(cells.named(key, name)?.number()? as u32 as i32));
    // Both count the minutes that UTC is ahead.
    let offset = |extra| {
        let minutes = number("Bias")? + number(extra).unwrap_or(0);
        Some(format!(
            "{}{}:{:02}",
            if minutes < 0 { "-" } else { "" },
            minutes.abs() / 60,
            minutes.abs() % 60
        ))
    };
    // A TIME_FIELDS: year, month, week of the month, hour, minute, second, millisecond and weekday.
    let change = |name| {
        let fields = cells.named(key, name)?.data;
        let [month, week, hour, minute, weekday] = [1, 2, 3, 4, 7].map(|index| u16_at(&fields, 2 * index));
        Some(format!(
            "M{}.{}.{}/{}:{:02}",
            month.filter(|month| *month > 0)?,
            week?,
            weekday?,
            hour?,
            minute?
        ))
    };
    let has_summer_time =
        number("DynamicDaylightTimeDisabled") != Some(1) && number("DisableAutoDaylightTimeSet") != Some(1);
    let summer = change("DaylightStart").zip(change("StandardStart")).filter(|_| has_summer_time);
    let rule = match summer {
        Some((start, end)) => {
            format!("STD{}DST{},{start},{end}", offset("StandardBias")?, offset("DaylightBias")?)
        }
        None => format!("STD{}", offset("StandardBias")?),
    };
    TimeZone::posix(&rule).ok()
}
