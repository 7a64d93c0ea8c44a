//! Compiles the workloads.

fn main() {
    kernel_build::build();
}
