//! Lets rustc check the Rust kernels, and the tests call their pure functions.

pub mod faults;
pub mod layout;
pub mod neural;
pub mod sorting;
pub mod threads;

pub mod language {
    pub mod floats;
    pub mod flow;
    pub mod integers;
    pub mod items;
    pub mod slices;
    pub mod wide;
    pub mod words;
}
