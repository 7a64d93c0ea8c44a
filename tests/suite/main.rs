//! The tests that run kernels or judge their artifacts, in one binary.

mod bindings;
mod devices;
mod exports;
mod graphics;
mod interop;
mod names;
mod refuse;
mod run;
mod validators;
