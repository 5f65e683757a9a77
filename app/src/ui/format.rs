//! Numbers as people read them.

use std::time::Duration;

use muster_model::Usage;

/// The largest whole unit: "14 s", "6 m", "3 h", "2 d".
pub fn rough(duration: Duration) -> String {
    match duration.as_secs() {
        seconds @ ..60 => format!("{seconds} s"),
        seconds @ ..3600 => format!("{} m", seconds / 60),
        seconds @ ..172_800 => format!("{} h", seconds / 3600),
        seconds => format!("{} d", seconds / 86_400),
    }
}

pub fn count(number: i64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", count(number / 1000), number % 1000),
    }
}

pub fn counted(number: i64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

pub fn bytes(bytes: u64) -> String {
    match bytes {
        ..1_000_000 => format!("{} kB", bytes.div_ceil(1000)),
        1_000_000..1_000_000_000 => format!("{} MB", bytes / 1_000_000),
        _ => format!("{}.{} GB", bytes / 1_000_000_000, bytes / 100_000_000 % 10),
    }
}

pub fn cost(micros: i64) -> String {
    match micros.saturating_add(5000) / 10_000 {
        0 if micros > 0 => "<$0.01".to_owned(),
        cents => format!("${}.{:02}", count(cents / 100), cents % 100),
    }
}

pub fn tokens(usage: Usage) -> String {
    match usage.tokens() {
        tokens @ ..10_000 => counted(tokens, "token"),
        tokens @ ..1_000_000 => format!("{}k tokens", tokens / 1000),
        tokens => format!("{}.{}M tokens", tokens / 1_000_000, tokens / 100_000 % 10),
    }
}

pub fn usage(usage: Option<Usage>) -> String {
    usage.map_or("unmetered".to_owned(), |usage| {
        format!("{} · {}", tokens(usage), usage.cost_micros.map_or("unpriced".to_owned(), cost))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_was_not_reported_never_reads_as_zero() {
        let metered = Usage { input_tokens: 80_000, output_tokens: 4_900, ..Usage::default() };
        assert_eq!(usage(None), "unmetered");
        assert_eq!(usage(Some(metered)), "84k tokens · unpriced");
        assert_eq!(usage(Some(Usage { cost_micros: Some(379_000), ..metered })), "84k tokens · $0.38");
        assert_eq!([cost(0), cost(1), cost(1_204_000_000)], ["$0.00", "<$0.01", "$1,204.00"]);
    }

    #[test]
    fn durations_use_their_largest_unit() {
        let shown = [59, 60, 3600, 172_799, 172_800].map(|seconds| rough(Duration::from_secs(seconds)));
        assert_eq!(shown, ["59 s", "1 m", "1 h", "47 h", "2 d"]);
    }
}
