//! The `cpu` target: Rust source that runs one invocation per SIMD lane.
//!
//! A kernel is written in up to three forms, of which the target's architecture and the runtime pick one:
//!
//! | Form | On x86-64 | Elsewhere |
//! |---|---|---|
//! | 16 lanes, fast | AVX-512 | left out |
//! | 8 lanes, fast | AVX2 | portable vectors |
//! | 4 lanes, compact | portable vectors | left out |
//!
//! The code calls the support crate in `simd/`, and cannot panic.

mod atomic;
mod function;
mod memory;
mod operation;
mod phases;
mod pieces;
mod tally;

use kernel_ir::ssa::{self, Effort, Kernel, Machine};

use self::function::Function;

/// The name by which the generated code knows its support crate.
pub const SUPPORT_CRATE: &str = "kernel_simd";

/// The source of the support crate. Compile it as an rlib; it adds nothing to link.
pub const SUPPORT_SOURCE: &str = concat!(
    "#![allow(warnings)]\n#[macro_use] pub mod common {\n",
    include_str!("../../simd/common.rs"),
    "}\n#[cfg(target_arch = \"x86_64\")] pub mod avx2 {\n",
    include_str!("../../simd/avx2.rs"),
    "}\n#[cfg(target_arch = \"x86_64\")] pub mod avx512 {\n",
    include_str!("../../simd/avx512.rs"),
    "}\npub mod portable {\n",
    include_str!("../../simd/portable.rs"),
    "}\n",
);

/// What rustc needs for the support crate and for the generated code, which counts on integers that wrap.
pub const RUSTC_FLAGS: &[&str] = &[
    "--edition=2024",
    "--cap-lints=allow",
    "-Copt-level=2",
    "-Coverflow-checks=off",
    "-Cdebug-assertions=off",
    "-Cdebuginfo=0",
    "-Ccodegen-units=1",
    "-Cembed-bitcode=no",
    "-Cno-vectorize-loops",
    // Unrolling by a count that is not known adds a branch that short loops mispredict.
    "-Cllvm-args=-unroll-runtime=false",
];

/// The version of the contract with the runtime.
const ABI: u32 = 2;
/// About how many of one invocation's operations a core does in a cycle.
const OPERATIONS_PER_CYCLE: u64 = 8;

const AVX512: Machine = Machine { width: 16, registers: 32, effort: Effort::Fast };
const AVX2: Machine = Machine { width: 8, registers: 16, effort: Effort::Fast };
const FALLBACK: Machine = Machine { width: 4, registers: 16, effort: Effort::Compact };

const X86: &str = "target_arch = \"x86_64\"";
// Each list has one feature more than the support crate's functions ask for. rustc then leaves their inlining to LLVM,
// which does it with far less work.
const BASELINE_FEATURES: &str = "fxsr";
const AVX512_FEATURES: &str = "avx512f,avx512bw,avx512dq,avx512vl,avx512cd,bmi1,bmi2,lzcnt";
const AVX2_FEATURES: &str = "avx2,fma,f16c,bmi1,bmi2,lzcnt";

/// Writes a crate or module that exports each kernel's program under its symbol, followed by `$KERNEL_OBJECT`.
pub fn write(kernels: &[(&str, &Kernel)]) -> String {
    let mut source = String::from("#![allow(warnings, arithmetic_overflow)]\n");
    for (symbol, kernel) in kernels {
        source += &module(symbol, kernel);
    }
    source
}

fn module(symbol: &str, kernel: &Kernel) -> String {
    let has_avx512 = format!("all({X86}, not(skip_avx512))");
    let has_avx2 = format!("all({X86}, not(skip_avx2))");
    let (mut forms, mut scratch) = (String::new(), 0);
    let mut form = |name: &str, machine, condition: &str, prelude: &str, features: &str| {
        let function = Function::write(&ssa::vectorize(kernel, machine)?, machine.width);
        scratch = scratch.max(function.scratch_bytes);
        forms += &format!(
            "#[cfg({condition})]\nmod {name} {{\n{prelude}\n#[cfg_attr({X86}, {features})]\npub {}}}\n",
            function.text
        );
        Some(())
    };
    let enable = |features| format!("target_feature(enable = \"{features}\")");
    let import = |condition: &str, set| format!("#[cfg({condition})] use {SUPPORT_CRATE}::{set}::*;");
    let has_wide = form("wide", AVX512, &has_avx512, &import(X86, "avx512"), &enable(AVX512_FEATURES)).is_some();
    let narrow_imports = import(X86, "avx2") + &import(&format!("not({X86})"), "portable");
    form("narrow", AVX2, &format!("any(not({X86}), not(skip_avx2))"), &narrow_imports, &enable(AVX2_FEATURES));
    form("compact", FALLBACK, X86, &import(X86, "portable"), &enable(BASELINE_FEATURES));

    let choice = |name: &str, condition: &str, form: &str, otherwise: &str| {
        format!(
            "#[cfg({condition})] const {name}: Option<Run> = Some({form}::run);\n\
             #[cfg(not({condition}))] const {name}: Option<Run> = {otherwise};\n"
        )
    };
    let choices = [
        choice("PORTABLE", X86, "compact", "Some(narrow::run)"),
        choice("AVX2", &has_avx2, "narrow", "None"),
        if has_wide {
            choice("AVX512", &has_avx512, "wide", "None")
        } else {
            choice("AVX512", &has_avx2, "narrow", "None")
        },
    ];
    let needs = needs(kernel);
    let work = ssa::work_per_invocation(kernel).map(|work| work.saturating_mul(kernel.invocations().into()));
    let cost = work.map_or(u32::MAX, |work| u32::try_from(work / OPERATIONS_PER_CYCLE + 1).unwrap_or(u32::MAX - 1));
    format!(
        "mod {symbol} {{\nuse {SUPPORT_CRATE}::common::*;\n{forms}{choices}\
         static NEEDS: [Need; {count}] = [{needs}];\n\
         static PROGRAM: Program = Program {{ abi: {ABI}, binding_count: {count}, bindings: NEEDS.as_ptr(), \
         scratch_bytes: {scratch}, has_phases: {has_phases}, cost: {cost}, forms: [PORTABLE, AVX2, AVX512] }};\n\
         #[unsafe(export_name = concat!(\"{symbol}\", env!(\"KERNEL_OBJECT\")))]\n\
         pub extern \"C\" fn {symbol}() -> *const Program {{ &PROGRAM }}\n}}\n",
        choices = choices.concat(),
        count = needs.len(),
        has_phases = u32::from(phases::has_phases(kernel)),
        needs = needs.join(", "),
    )
}

/// What the runtime must check of each buffer.
fn needs(kernel: &Kernel) -> Vec<String> {
    let mut widest = vec![1; kernel.memories.len()];
    ssa::walk(&kernel.body, &mut |statement| {
        if let Some((access, _)) = kernel.access(statement) {
            widest[access.memory.index()] = widest[access.memory.index()].max(access.bytes);
        }
    });
    let buffers = kernel.memories.iter().take_while(|memory| memory.is_buffer());
    let need = |(it, align): (&ssa::Memory, u8)| {
        format!("Need {{ min_bytes: {}, written: {}, align: {align} }}", it.bytes, u32::from(it.is_writable()))
    };
    buffers.zip(widest).map(need).collect()
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use kernel_ir::FloatMode;
    use kernel_source::Sources;

    use super::*;

    /// The code of a kernel that repeats a statement, in which `#` is a running number.
    fn code(statement: &str, times: usize) -> String {
        let body: String = (0..times).map(|number| statement.replace('#', &number.to_string())).collect();
        let text = format!(
            "@group(0) @binding(0) var<storage, read_write> data: array<f32>;
            var<workgroup> tile: array<f32, 64>;
            @compute @workgroup_size(64)
            fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) local: u32) {{
                var x = data[id.x]; {body} data[id.x] = x;
            }}"
        );
        let module = kernel_ir::wgsl::lower(&Arc::new(Sources::single("test.wgsl", &text))).unwrap();
        write(&[("kernel", &ssa::lower(&module, 0, FloatMode::Fused).unwrap())])
    }

    /// The lines of the longest function or piece, without the pieces in it.
    fn longest_function(code: &str) -> usize {
        let (mut open, mut longest) = (vec![0], 0);
        for line in code.lines() {
            match line {
                _ if line.contains("fn run(") => open = vec![0],
                _ if line.ends_with("move || {") => open.push(0),
                _ if line.starts_with("})()") => _ = open.pop(),
                _ => *open.last_mut().unwrap() += 1,
            }
            longest = longest.max(open[open.len() - 1]);
        }
        longest
    }

    /// The lines of the AVX2 form for each of the compact one's.
    fn expansion(code: &str) -> f64 {
        let line_of = |start: &str| code.lines().position(|line| line.starts_with(start)).unwrap() as f64;
        (line_of("mod compact") - line_of("mod narrow")) / (line_of("static NEEDS") - line_of("mod compact"))
    }

    #[test]
    fn a_large_kernel_gets_one_path_and_no_long_function() {
        for (statement, many) in [
            ("if x > # { data[id.x + #] = x; }", 1000),
            ("for (var k = #u; k < arrayLength(&data); k++) { x = x * x + data[id.x + k]; }", 600),
            ("tile[local] = x; workgroupBarrier(); x += tile[63 - local] + data[id.x + #]; workgroupBarrier();", 300),
        ] {
            let (usual, large) = (code(statement, 10), code(statement, many));
            let sizes = (expansion(&usual), expansion(&large), longest_function(&large));
            assert!(sizes.0 > 1.4 && sizes.1 < 1.05 && sizes.2 < 2000, "{statement}: {sizes:?}");
            assert!(large.lines().count() * 10 < usual.lines().count() * many, "{statement}");
        }
    }
}
