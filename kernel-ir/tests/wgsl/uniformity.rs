//! Which barriers all invocations reach. `B` stands for one.

use crate::{kernel, try_lower};

const HELPERS: &str = "
    var<workgroup> flag: u32;
    var<private> own: u32;
    @group(0) @binding(2) var<storage> src: array<u32>;
    fn sync() { workgroupBarrier(); }
    fn sync_if(x: u32) { if x > 0u { sync(); } }
    fn second(a: u32, b: u32) -> u32 { return b; }
    fn sign_of(x: u32) -> u32 { if x > 0u { return 1u; } return 0u; }
    fn put(p: ptr<function, u32>, x: u32) { *p = x; }
    fn sync_at(p: ptr<storage, array<u32>>) { if (*p)[0] > 0u { sync(); } }";

fn check(body: &str) -> Result<(), String> {
    try_lower(&kernel(HELPERS, &body.replace('B', "workgroupBarrier();"))).map(drop)
}

#[test]
fn accepts_uniform_barriers() {
    for body in [
        "if n > group.x + src[n] + arrayLength(&dst) { B }",
        "if i > 0u { dst[0] = 1u; } B",
        "for (var j = i; j < n; j++) { if dst[j] > 0u { break; } } B",
        "for (var j = 0u; j < n; j++) { B if i > j { dst[0] = 1u; } }",
        "switch i { case 0u { break; } default {} } B",
        "var x = i; x = n; if x > 0u { B }",
        "var x = i; put(&x, n); sync_if(x);",
        "sync_if(second(i, n)); sync_at(&src);",
        "if workgroupUniformLoad(&flag) > 0u { B }",
        "if n == 0u { return; } B",
        "var x = n; if n > 1u { x = i; return; } sync_if(x);",
    ] {
        assert_eq!(check(body), Ok(()), "{body}");
    }
}

#[test]
fn refuses_divergent_barriers() {
    for body in [
        "if src[i] > 0u { B }",
        "if dst[0] > 0u { B }",
        "if own > 0u { B }",
        "if i > 0u && n > 0u { B }",
        "if subgroupAdd(n) > 0u { B }",
        "for (var j = i; j < n; j++) { B }",
        "for (var j = 0u; j < n; j++) { B if i > j { break; } }",
        "for (var j = 0u; j < n; j++) { if i > j { continue; } B }",
        "for (var j = 0u; j < n; j++) { if i > j { return; } } B",
        "loop { B continuing { break if i > 0u; } }",
        "var x = n; for (var j = 0u; j < n; j++) { sync_if(x); x = i; }",
        "var x = 0u; loop { if x > i { break; } x++; } sync_if(x);",
        "var x = n; if i > 0u { x = 0u; } sync_if(x);",
        "var v = vec2(i); v.x = n; sync_if(v.y);",
        "var a = array(n, n); a[i] = 0u; sync_if(a[0]);",
        "var x = n; put(&x, i); sync_if(x);",
        "var x = n; if i > 0u { put(&x, n); } sync_if(x);",
        "sync_if(sign_of(i));",
        "switch i { case 0u { sync(); } default {} }",
        "if i > 0u { _ = workgroupUniformLoad(&flag); }",
    ] {
        assert!(check(body).is_err_and(|error| error.starts_with("not every invocation")), "{body}");
    }
}
