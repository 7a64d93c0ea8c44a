//! The tests that run kernels or judge their artifacts, in one binary.

mod bindings;
mod names;
mod refuse;
mod run;
mod validators;
