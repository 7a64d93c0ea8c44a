//! The tests that run kernels or judge their artifacts, in one binary.

mod accuracy;
mod bindings;
mod devices;
mod exports;
mod fence;
mod graphics;

mod hostile;
mod interop;
mod names;
mod paths;
mod refuse;
mod run;
mod rust;
mod validators;
