//! The runtime on its own, with no compiler.

mod buffers;
mod codecs;
mod launches;
