//! Every limit of size and number. docs/configuration.md lists them for users.

const MIB: usize = 1024 * 1024;

pub const PROMPT_BYTES: usize = 2 * MIB;
pub const ROLE_BYTES: usize = 32 * 1024;
pub const NAME_CHARS: usize = 200;
pub const DESCRIPTION_CHARS: usize = 2000;
pub const HANDLE_CHARS: usize = 40;
pub const TAGS: usize = 20;
pub const TAG_CHARS: usize = 40;
pub const RULES: usize = 500;
pub const RULE_CHARS: usize = 2000;
pub const ATTACHMENT_BYTES: usize = 10 * MIB;
pub const ATTACHMENTS: usize = 10;
/// JSON escapes can make a prompt six times its size.
pub const BODY_BYTES: usize = 8 * PROMPT_BYTES;
pub const COMMENTS: u64 = 200;
pub const COPY_PATTERNS: usize = 100;
pub const CHANGED_FILES: usize = 20_000;
pub const DIFF_BYTES: usize = 8 * MIB;
pub const PAGE: u64 = 1000;
pub const CONCURRENT_RUNS: u32 = 1000;

/// A longer line from an agent is dropped, with a notice in the log.
pub const LINE_BYTES: usize = 32 * MIB;
/// Several times the longest reply that a model gives.
pub const RESULT_BYTES: usize = 2 * MIB;
/// A run that logs more is stopped.
pub const RUN_LOG_BYTES: u64 = 512 * MIB as u64;
/// Longer texts in an event are sent cut to this until the whole event is asked for.
pub const PREVIEW_BYTES: usize = 16 * 1024;
/// Requests that one run may have open at a time.
pub const OPEN_REQUESTS: usize = 100;
