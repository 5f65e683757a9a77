//! Reads the `result` line that ends a turn.

use muster_model::{Failure, FailureKind, Timestamp, Usage};
use serde_json::Value;

use crate::{Setup, failure, json::Lenient};

/// `spent` is the running `total_cost_usd` before this turn, if it is known.
pub fn usage(result: &Value, spent: Option<f64>) -> Usage {
    let read = |usage: &Value, [input, written, cached, output]: [&str; 4], cost: Option<f64>| Usage {
        input_tokens: usage[input].count().saturating_add(usage[written].count()),
        cached_tokens: usage[cached].count(),
        output_tokens: usage[output].count(),
        cost_micros: cost.map(|dollars| (dollars.max(0.0) * 1e6).round() as i64),
    };
    // Only this field covers subagents, and it does not carry on from earlier runs as the totals do.
    match result["model_usage_since_last_result"].as_object() {
        Some(models) => {
            let keys = ["inputTokens", "cacheCreationInputTokens", "cacheReadInputTokens", "outputTokens"];
            models
                .values()
                .map(|model| read(model, keys, model["costUSD"].as_f64()))
                .fold(Usage::default(), Usage::plus)
        }
        None => {
            let keys = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens"];
            read(
                &result["usage"],
                keys,
                result["total_cost_usd"].as_f64().zip(spent).map(|(total, spent)| total - spent),
            )
        }
    }
}

/// An API error comes with the subtype `success`, so the subtype alone proves nothing.
pub fn failure(setup: &Setup, result: &Value, resets_at: Option<Timestamp>) -> Option<Failure> {
    if result["is_error"] != true && !result["subtype"].text().starts_with("error") {
        return None;
    }
    let errors: Vec<_> = result["errors"].list().iter().map(Lenient::text).chain(result["result"].filled()).collect();
    let detail = if errors.is_empty() { result["subtype"].text().to_owned() } else { errors.join("\n") };
    let kind = match (result["api_error"].text(), result["terminal_reason"].text()) {
        _ if refuses_resume(setup, &detail) => FailureKind::ResumeRefused,
        ("no_credential", _) => FailureKind::SignedOut,
        ("usage_limit_reached", _) => FailureKind::UsageLimit,
        (_, "prompt_too_long" | "blocking_limit") => FailureKind::ContextTooLong,
        _ => failure::classify(result["api_error_status"].as_i64(), &detail),
    };
    Some(failure::explain_limit(setup, kind, &detail, resets_at))
}

pub fn refuses_resume(setup: &Setup, complaint: &str) -> bool {
    setup.resume.is_some()
        && ["No conversation found", "--resume requires"].iter().any(|words| complaint.contains(words))
}
