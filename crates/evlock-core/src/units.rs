//! Sizes and times as people write them.

use std::time::Duration;

use crate::Cause;

fn scaled(text: &str, factor_of: impl Fn(&str) -> Option<f64>) -> Option<f64> {
    let text = text.trim().to_lowercase();
    let (number, unit) = text.split_at(text.find(|c: char| c.is_ascii_alphabetic()).unwrap_or(text.len()));
    Some(number.trim().parse::<f64>().ok()? * factor_of(unit)?).filter(|&value| value >= 0.0)
}

pub fn parse_size(text: &str) -> Result<u64, Cause> {
    let bytes = scaled(text, |unit| {
        let Some(power) = unit.chars().next().and_then(|prefix| "kmgt".find(prefix)) else {
            return matches!(unit, "" | "b").then_some(1.0);
        };
        let base: f64 = match &unit[1..] {
            "" | "ib" => 1024.0,
            "b" => 1000.0,
            _ => return None,
        };
        Some(base.powi(power as i32 + 1))
    });
    bytes.map(|bytes| bytes as u64).ok_or_else(|| "expected a size such as 4096, 500MB or 2GiB".into())
}

pub fn parse_duration(text: &str) -> Result<Duration, Cause> {
    let seconds = scaled(text, |unit| match unit {
        "ms" => Some(0.001),
        "" | "s" => Some(1.0),
        "m" | "min" => Some(60.0),
        "h" => Some(3600.0),
        "d" => Some(86_400.0),
        _ => None,
    });
    seconds
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .ok_or_else(|| "expected a time such as 500ms, 90s, 5m or 1h".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_units_and_refuses_the_rest() {
        assert_eq!(
            ["7", "2k", "1.5 MiB", "3MB"].map(parse_size),
            [Ok(7), Ok(2048), Ok(3 << 19), Ok(3_000_000)]
        );
        assert_eq!(parse_duration("1.5m"), Ok(Duration::from_secs(90)));
        assert!(
            ["", "-1", "1x", "nan", "1kk"]
                .iter()
                .all(|text| parse_size(text).is_err() && parse_duration(text).is_err())
        );
    }
}
