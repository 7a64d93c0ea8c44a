//! Which loops are proven to end.

use kernel_ir::analyses::loops::{Ending, ending};

use crate::{kernel, lower};

fn verdict(body: &str) -> String {
    let module = lower(&kernel("override STEP = 1u; fn reset(p: ptr<function, u32>) { *p = 0u; }", body));
    let function = &module.naga.entry_points[0].function;
    let mut outermost = None;
    kernel_ir::analyses::reach::each_statement(&function.body, &mut |statement, _| {
        outermost = outermost.or(matches!(statement, naga::Statement::Loop { .. }).then_some(statement));
    });
    match ending(&module.naga, function, module.info.get_entry_point(0), outermost.unwrap()) {
        Ending::Certain => "ends".into(),
        Ending::Within { limit, rising, .. } => format!("ends unless {} {limit}", if rising { '>' } else { '<' }),
        Ending::Unknown => "unknown".into(),
    }
}

#[test]
fn proves_counted_loops() {
    for body in [
        "for (var j = i; j < n; j++) { dst[j] = 0u; }",
        "for (var j = 0u; j < dst[0]; j = 1u + j) { dst[0]++; if j == 3u { continue; } }",
        "for (var j = 0u; j <= 100u; j += 7u) {}",
        "for (var j = i32(n); j >= 0; j--) {}",
        "for (var j = n; j > 0u; j >>= 1u) {}",
        "for (var j = n; j != 0u; j /= 10u) {}",
        "for (var j = n; j != 5u; j++) {}",
        "var j = 0u; while dst[j] != 0u && j < n { j++; }",
        "var j = 0u; loop { if n <= j || dst[j] == 0u { break; } j++; }",
        "var j = 0u; loop { j++; continuing { break if j >= n; } }",
        "for (var j = 0u; j < n; j++) { loop { if dst[j] == 0u { break; } } }",
        "loop { dst[0] = 1u; break; }",
    ] {
        assert_eq!(verdict(body), "ends", "{body}");
    }
}

#[test]
fn guards_counters_that_may_wrap() {
    for (body, expected) in [
        ("for (var j = i; j < n; j += 256u) {}", "ends unless > 4294967040"),
        ("for (var j = i; j <= n; j++) {}", "ends unless > 4294967294"),
        ("for (var j = 0; j < i32(n); j += 2) {}", "ends unless > 2147483646"),
        ("for (var j = i; j >= n; j -= 4u) {}", "ends unless < 4"),
    ] {
        assert_eq!(verdict(body), expected, "{body}");
    }
}

#[test]
fn proves_nothing_of_loops_that_may_not_end() {
    for body in [
        "for (var j = 0u; j <= 4294967295u; j++) {}",
        "for (var j = 0u; j < 4294967295u; j += 2u) {}",
        "for (var j = n; j >= 0u; j--) {}",
        "for (var j = 0u; j < n; j += STEP) {}",
        "for (var j = 0u; j < n; j += 0u) {}",
        "for (var j = n; j != 5u; j += 2u) {}",
        "for (var j = 0u; j != dst[0]; j++) { dst[0]++; }",
        "for (var j = i32(n); j != 0; j >>= 1u) {}",
        "for (var j = n; j >= i; j >>= 1u) {}",
        "for (var j = i; j < n; j *= 2u) {}",
        "for (var j = 0u; j < n; j++) { j--; }",
        "for (var j = 0u; j < n; j++) { reset(&j); }",
        "for (var j = 0u; j < n; j++) { for (var k = 0; k < 2; k++) { j = 0u; } }",
        "for (var j = 0u; j < n; j++) { switch i { case 0u { j = 0u; } default {} } }",
        "var j = 0u; while j < n { if i == 0u { continue; } j++; }",
        "var j = 0u; while j < n { switch i { case 0u { continue; } default {} } j++; }",
        "var j = 0u; while j < n || i == 0u { j++; }",
        "var j = 0u; let first = j; while first < n { j++; }",
        "var j = 0u; let first = j; while j < n { j = first + 1u; }",
        "var j = 0u; loop { switch i { default { if j >= n { break; } } } j++; }",
        "for (var x = 0.0; x < f32(n); x += 1.0) {}",
    ] {
        assert_eq!(verdict(body), "unknown", "{body}");
    }
}
