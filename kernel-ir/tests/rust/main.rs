//! The Rust front end on its own. What kernels compute is tested in the `tests` crate.

mod errors;
mod interface;
mod robustness;

use kernel_ir::rust::{Failure, Instance, Lowered};

/// Lowers the first of these files, each with its path.
fn lower_files(files: &[(&str, &str)], instance: Option<Instance<'_>>) -> Result<Lowered, Failure> {
    let read = |wanted: &str| files.iter().find(|(path, _)| *path == wanted).map(|(_, text)| text.to_string());
    let lower = || kernel_ir::rust::lower(files[0].0, &read, instance);
    std::thread::scope(|scope| {
        std::thread::Builder::new().stack_size(64 << 20).spawn_scoped(scope, lower).unwrap().join().unwrap()
    })
}

/// Lowers a file that imports the prelude at its end, so that its lines keep their numbers.
fn lower(text: &str) -> Result<Lowered, String> {
    lower_files(&[("k.rs", &format!("{text}\nuse kernel_rt::prelude::*;\n"))], None).map_err(rendered)
}

fn rendered(failure: Failure) -> String {
    failure.errors.iter().map(|error| format!("{}\n", error.render(&failure.sources, "").trim_end())).collect()
}
