//! Stand-ins for the model and the agent, and a real Muster to test and measure. Never shipped.

pub mod app;
pub mod clis;
pub mod model;
pub mod postgres;
pub mod repository;
