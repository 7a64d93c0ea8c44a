//! Each file in `cases/refuse/` is refused at the line that it names, all in one build.

use std::fs;

use kernel_build::Project;

#[test]
fn every_case_is_refused_at_its_line() {
    let out = tempfile::tempdir().unwrap();
    let error = Project::open(tests::path("cases/refuse")).unwrap().build(out.path()).unwrap_err();
    for path in tests::files("cases/refuse", "wgsl") {
        let text = fs::read_to_string(&path).unwrap();
        let line: u32 = text.strip_prefix("// refuse: line ").unwrap().split(':').next().unwrap().parse().unwrap();
        let name = path.file_name().unwrap().display();
        let is_near = |message: &String| (line - 1..=line + 1).any(|line| message.contains(&format!("{name}:{line}:")));
        assert!(error.messages().iter().any(is_near), "no error near line {line} of {name}:\n{error}");
    }
}
