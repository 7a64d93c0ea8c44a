//! The tests that run kernels or judge their artifacts, in one binary.

mod accuracy;
mod bindings;
mod devices;
mod exports;
mod graphics;
#[cfg(unix)]
mod hostile;
mod interop;
mod names;
mod refuse;
mod run;
mod rust;
mod validators;
