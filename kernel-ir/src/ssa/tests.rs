//! That the passes keep the rules of the form, and make the gains that they are for. Results are tested by running.

use std::sync::Arc;

use kernel_source::Sources;

use super::*;

const HEADER: &str = "
    @group(0) @binding(0) var<uniform> n: u32;
    @group(0) @binding(1) var<storage> src: array<f32>;
    @group(0) @binding(2) var<storage, read_write> dst: array<f32>;
    var<workgroup> tile: array<f32, 64>;
    @compute @workgroup_size(64)
    fn main(@builtin(global_invocation_id) id: vec3<u32>, @builtin(local_invocation_index) local: u32)";

const MACHINE: Machine = Machine { width: 8, registers: 16, effort: Effort::Fast };

fn try_lower(source: &str) -> Result<Kernel, Diagnostic> {
    let module = crate::wgsl::lower(&Arc::new(Sources::single("test.wgsl", source))).expect("the test's WGSL is valid");
    lower(&module, 0, FloatMode::Fused)
}

/// Every pipeline runs, and in tests that verifies the code after each pass.
fn kernel(body: &str) -> Kernel {
    let kernel = try_lower(&format!("{HEADER} {{ {body} }}")).unwrap();
    vectorize(&kernel, MACHINE);
    coarsen(&kernel);
    one_per_thread(&kernel);
    kernel
}

fn count(kernel: &Kernel, test: impl Fn(&Statement) -> bool) -> usize {
    let mut total = 0;
    walk(&kernel.body, &mut |statement| total += usize::from(test(statement)));
    total
}

fn guarded_accesses(kernel: &Kernel) -> usize {
    count(kernel, |statement| kernel.access(statement).is_some_and(|(access, _)| !kernel.is_true(access.guard)))
}

#[test]
fn a_guard_goes_only_with_proof() {
    for (body, guarded) in [
        ("if id.x < arrayLength(&dst) { dst[id.x] = 1.0; }", 0),
        ("if id.x < arrayLength(&src) { dst[id.x] = 1.0; }", 1),
        ("if local < 63u { tile[local + 1u] = 1.0; }", 0),
        ("if local <= 63u { tile[local + 1u] = 1.0; }", 1),
        ("if local > 0u { tile[local - 1u] = 1.0; }", 0),
        ("tile[n % 64u] = 1.0;", 0),
        ("tile[i32(n) % 64] = 1.0;", 1),
        ("for (var i = 0u; i < min(n, 64u); i++) { tile[i] = 1.0; }", 0),
        ("for (var i = 5; i < i32(n) && i < 64; i += 2147483647) { tile[i] = 1.0; }", 1),
    ] {
        assert_eq!(guarded_accesses(&kernel(body)), guarded, "{body}");
    }
}

#[test]
fn workgroup_memory_is_zeroed_unless_all_of_it_is_written_first() {
    for (writes, zeroed) in [
        ("tile[local] = 1.0; workgroupBarrier();", false),
        ("tile[63u - local] = 1.0; workgroupBarrier();", false),
        ("tile[local / 2u] = 1.0; workgroupBarrier();", true),
        ("if local < n { tile[local] = 1.0; } workgroupBarrier();", true),
        ("if n > 0u { tile[local] = 1.0; workgroupBarrier(); }", true),
        ("tile[local] = 1.0;", true),
    ] {
        let kernel = kernel(&format!("{writes} dst[id.x] = tile[n];"));
        let zeroes =
            count(&kernel, |it| matches!(it, Statement::Store(_, value) if kernel.constant(*value) == Some(0)));
        assert_eq!(zeroes == 1, zeroed, "{writes}");
    }
}

#[test]
fn an_array_that_short_loops_index_becomes_values() {
    let kernel = kernel(
        "var sums: array<f32, 8>;
         for (var k = 0u; k < n; k++) { for (var i = 0u; i < 8u; i++) { sums[i] += src[k + i]; } }
         for (var i = 0u; i < 8u; i++) { dst[id.x * 8u + i] = sums[i]; }",
    );
    assert_eq!(kernel.private_memories(&kernel.body), []);
    assert_eq!(count(&kernel, |statement| matches!(statement, Statement::Loop(_))), 1);
}

#[test]
fn the_fast_path_loads_whole_vectors_without_checks() {
    for body in [
        "if id.x < n { dst[id.x] = src[id.x]; }",
        "dst[id.x] = src[clamp(i32(id.x) - 2, 0, i32(n) - 1)];",
        "dst[id.x] = src[id.x / n * 100u + id.x % n];",
        "var sum = 0.0; for (var i = local; i < n; i += 256u) { sum += src[i]; } dst[id.x] = sum;",
    ] {
        let code = vectorize(&kernel(body), MACHINE).unwrap().kernel;
        let variances = Variances::of_kernel(&code, MACHINE.width);
        let is_plain = |access: Access| {
            code.is_true(access.guard) && matches!(variances.shape(access.index), Shape::Strided { step: 1, .. })
        };
        let plain_loads =
            count(&code, |it| code.access(it).is_some_and(|(access, writes)| !writes && is_plain(access)));
        assert!(plain_loads > 1, "{body}\n{code}");
    }
}

#[test]
fn division_by_a_constant_is_exact() {
    for divisor in [3, 7, 10, 641, 1_000_003, 0x7fff_ffff, 0x8000_0001, u32::MAX, -7i32 as u32] {
        for op in [Binary::Div, Binary::Rem, Binary::DivSigned, Binary::RemSigned] {
            let (mut b, _) = Builder::new(Kernel::empty([1; 3], FloatMode::Fused, Vec::new()));
            let memory = b.add_memory(Space::Workgroup, 4, 1);
            b.open();
            let (dividend, zero) = (b.builtin(Builtin::GroupId(0)), b.int(0));
            let (result, cell) = (b.apply(op, dividend, divisor), b.cell(memory, zero));
            b.store(cell, result);
            let body = b.close();
            let body = passes::expand(&mut b, &body, passes::Expansion::Division);
            let Some(&Statement::Store(_, result)) = body.last() else { panic!("the store is gone") };
            let edges = [0, divisor, u32::MAX / divisor * divisor, 1 << 31];
            for x in edges.into_iter().flat_map(|edge| [edge.wrapping_sub(1), edge, edge.wrapping_add(1)]) {
                let mut known = rustc_hash::FxHashMap::from_iter([(dividend, u64::from(x))]);
                for &value in body.iter().flat_map(Statement::results) {
                    let operand = |operand| b.constant(operand).or_else(|| known.get(&operand).copied()).unwrap();
                    let Op::Binary(step, left, right) = b[value].op else { panic!("{op:?} has other steps") };
                    known.insert(value, constant::binary(step, Type::I32, operand(left), operand(right)).unwrap());
                }
                assert_eq!(
                    Some(known[&result]),
                    constant::binary(op, Type::I32, x.into(), divisor.into()),
                    "{op:?} {x} {divisor}"
                );
            }
        }
    }
}

#[test]
fn a_kernel_that_inlines_without_bound_is_refused() {
    let doubling = (1..40).map(|level| format!("fn g{level}(x: f32) -> f32 {{ return g{0}(g{0}(x)); }}", level - 1));
    let functions: String = doubling.collect();
    let source = format!("fn g0(x: f32) -> f32 {{ return x * x; }} {functions} {HEADER} {{ dst[0] = g39(src[0]); }}");
    let error = try_lower(&source).unwrap_err();
    assert!(error.message.contains("more than 200000 operations") && error.span().is_known(), "{error:?}");
}

#[test]
fn unrolling_adds_a_bounded_amount_to_a_kernel() {
    let short_loop = "for (var k = 0u; k < 32u; k++) { sum = sum * sum + src[local * k]; }";
    let size = |loops| count(&kernel(&format!("var sum = 0.0; {} dst[0] = sum;", short_loop.repeat(loops))), |_| true);
    let (one, many) = (size(1), size(1000));
    assert!(one > 100 && many < 25 * 1000, "{one}, {many}");
}

#[test]
fn the_turns_of_a_loop_with_a_subgroup_operation_are_not_batched() {
    let kernel =
        kernel("for (var turn = 0u; turn < local; turn++) { dst[id.x] += subgroupBroadcastFirst(src[turn]); }");
    let loops = count(&one_per_thread(&kernel).kernel, |statement| matches!(statement, Statement::Loop(_)));
    assert_eq!(loops, 1);
}
