//! Compiles `kernels/`.

fn main() {
    kernel_build::build();
}
