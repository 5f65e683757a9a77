//! The adapters, driven without a process. The server's tests run them against the real CLIs.

mod acp;
mod claude;
mod codex;
mod properties;
mod recorded;
mod run;
