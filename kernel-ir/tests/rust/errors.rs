//! Whole messages with their positions, from `errors.txt`. With `BLESS=1` the test rewrites that file.
//!
//! A case is a line of `=`, a source, a line of `-`, and what the front end says.

const CASE: &str = "========\n";
const OUTPUT: &str = "--------\n";

#[test]
fn messages_are_as_recorded() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/rust/errors.txt");
    let recorded = std::fs::read_to_string(path).unwrap().replace('\r', "");
    let (mut fresh, mut changed) = (String::new(), Vec::new());
    for case in recorded.split(CASE).skip(1) {
        let (source, expected) = case.split_once(OUTPUT).unwrap_or((case, ""));
        let found = crate::lower(source).err().unwrap_or_else(|| panic!("this compiles:\n{source}"));
        assert!(found.contains("--> k.rs:"), "no position in:\n{found}");
        fresh.extend([CASE, source, OUTPUT, &found]);
        if found != expected {
            changed.push(found);
        }
    }
    if std::env::var_os("BLESS").is_some() {
        std::fs::write(path, fresh).unwrap();
    } else {
        assert!(changed.is_empty(), "run with BLESS=1 if these are right:\n{}", changed.join("\n"));
    }
}
