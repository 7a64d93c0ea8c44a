//! The WGSL front end and the analyses, on small texts.

mod errors;
mod fuzz;
mod interface;
mod loops;
mod uniformity;

use std::sync::Arc;

use kernel_ir::Module;
use kernel_source::{Diagnostic, Sources};

/// Lowers a text. An error comes back as `message @ the text that it points at`.
fn try_lower(text: &str) -> Result<Module, String> {
    let sources = Arc::new(Sources::single("test.wgsl", text));
    on_large_stack(|| kernel_ir::wgsl::lower(&sources)).unwrap().map_err(|errors| brief(&errors[0], text))
}

fn on_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> std::thread::Result<T> {
    std::thread::scope(|scope| {
        std::thread::Builder::new().stack_size(64 << 20).spawn_scoped(scope, work).unwrap().join()
    })
}

fn brief(error: &Diagnostic, text: &str) -> String {
    format!("{} @ {}", error.message, &text[error.span().start as usize..error.span().end as usize])
}

#[track_caller]
fn lower(text: &str) -> Module {
    try_lower(text).unwrap()
}

/// A kernel with these declarations and this body, in which `i` varies and `n` does not.
fn kernel(declarations: &str, body: &str) -> String {
    format!(
        "{declarations}
        @group(0) @binding(0) var<storage, read_write> dst: array<u32>;
        @group(0) @binding(1) var<uniform> n: u32;
        @compute @workgroup_size(8)
        fn main(@builtin(local_invocation_index) i: u32, @builtin(workgroup_id) group: vec3u) {{ {body} }}"
    )
}
