//! What builds and runs modules. The library puts it together.

pub use sprag_api::{Workshop, cache_folder};
