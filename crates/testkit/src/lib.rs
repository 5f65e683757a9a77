pub mod clis;
pub mod model;
