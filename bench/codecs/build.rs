//! Generates the codecs.

fn main() {
    kernel_build::build();
}
