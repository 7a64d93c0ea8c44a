//! Generates kernels from seeds, runs them on the oracle and on every device, and shrinks those on which they differ.
//!
//! See [`USAGE`]. A shrunk kernel is saved in the current folder.

mod compile;
mod judge;
mod rust;
mod tree;
mod wgsl;

use std::error::Error;
use std::ops::Range;
use std::process::ExitCode;

use compile::Builder;
use judge::Judge;
use tree::Node;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const USAGE: &str = "usage: differential native|portable|rust FIRST COUNT [cpu|wgpu|cuda]... [OPTION]...
  --small        kernels of a few statements, which compile far faster
  --unoptimised  rustc does not optimise the CPU code
  --print        prints the kernels, and runs nothing";

/// How much a random kernel holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Size {
    Small,
    Large,
}

impl Size {
    fn choose<T>(self, small: T, large: T) -> T {
        if self == Self::Small { small } else { large }
    }

    /// The kernels of one call of rustc.
    fn batch(self) -> usize {
        self.choose(100, 16)
    }
}

/// A kind of random kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Family {
    /// WGSL with any floats, subgroups and indices out of range. The CPU and CUDA must match the oracle bit for bit.
    Native,
    /// WGSL whose result the specification fixes, so wgpu must match too.
    Portable,
    /// Pure Rust functions, for which rustc has the last word.
    Rust,
}

impl Family {
    fn generate(self, seed: u64, size: Size) -> Case {
        let (tree, invocations) = match self {
            Self::Rust => rust::generate(seed, size),
            _ => wgsl::generate(seed, size, self == Self::Native),
        };
        Case { family: self, seed, tree, invocations }
    }

    fn extension(self) -> &'static str {
        if self == Self::Rust { "rs" } else { "wgsl" }
    }
}

/// A kernel `main`, which reads [`judge::INPUT_WORDS`] of `input` and writes `output`.
#[derive(Clone)]
struct Case {
    family: Family,
    seed: u64,
    tree: Node,
    /// Those of one workgroup.
    invocations: u32,
}

/// Runs the seeds, and gives each case that fails, shrunk, with what is wrong.
fn search(judge: &Judge, family: Family, size: Size, seeds: Range<u64>) -> Result<Vec<(Case, String)>> {
    let mut failures = Vec::new();
    for batch in seeds.collect::<Vec<_>>().chunks(size.batch()) {
        let cases: Vec<_> = batch.iter().map(|&seed| family.generate(seed, size)).collect();
        for (case, verdict) in cases.iter().zip(judge.judge(&cases)?) {
            let Err(failure) = verdict else { continue };
            eprintln!("{family:?} {}: {}", case.seed, failure.detail);
            let mut detail = failure.detail.clone();
            let tree = case.tree.shrink(&mut |tree| {
                let verdict = judge.only(&failure.culprit, &Case { tree: tree.clone(), ..case.clone() });
                verdict.is_some_and(|found| {
                    found.culprit == failure.culprit && {
                        detail = found.detail;
                        true
                    }
                })
            });
            failures.push((Case { tree, ..case.clone() }, detail));
        }
        eprintln!("{family:?}: done up to seed {}", batch[batch.len() - 1]);
    }
    Ok(failures)
}

fn run(arguments: &[String]) -> Result<bool> {
    let (mut options, words): (Vec<_>, Vec<_>) = arguments.iter().map(|it| &**it).partition(|it| it.starts_with("--"));
    let [is_small, is_unoptimised, prints] =
        ["--small", "--unoptimised", "--print"].map(|name| options.extract_if(.., |it| *it == name).count() > 0);
    let ([family, first, count, devices @ ..], []) = (&words[..], &options[..]) else { return Err(USAGE.into()) };
    let mut families = [Family::Native, Family::Portable, Family::Rust].into_iter();
    let family = families.find(|it| format!("{it:?}").eq_ignore_ascii_case(family)).ok_or("there is no such family")?;
    let (first, count, size) =
        (first.parse()?, count.parse::<u64>()?, if is_small { Size::Small } else { Size::Large });
    if prints {
        (first..first + count).for_each(|seed| println!("{}", family.generate(seed, size).tree));
        return Ok(true);
    }
    let judge = Judge::new(devices, Builder::new(!is_unoptimised)?)?;
    let failures = search(&judge, family, size, first..first + count)?;
    for (case, detail) in &failures {
        let path = format!("differential_{}.{}", case.seed, family.extension());
        std::fs::write(&path, case.tree.to_string())?;
        println!("{path}: {detail}");
    }
    println!("{} of {count} kernels failed, on {}", failures.len(), judge.device_names(family));
    Ok(failures.is_empty())
}

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    match on_large_stack(|| run(&arguments).map_err(|error| eprintln!("error: {error}"))) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(()) => ExitCode::from(2),
    }
}

/// The front ends need it.
fn on_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(64 << 20).spawn_scoped(scope, work);
        thread.expect("a thread starts").join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn agree(family: Family, size: Size, seeds: Range<u64>, devices: &[&str]) {
        on_large_stack(|| {
            let judge = Judge::new(devices, Builder::new(true).unwrap()).unwrap();
            if let Some((case, detail)) = search(&judge, family, size, seeds).unwrap().first() {
                panic!("seed {}: {detail}\n{}", case.seed, case.tree);
            }
        });
    }

    #[test]
    fn native_targets_match_the_oracle_bit_for_bit() {
        agree(Family::Native, Size::Large, 0..6, &[]);
        agree(Family::Native, Size::Small, 0..20, &[]);
    }

    #[test]
    fn every_device_matches_the_oracle() {
        agree(Family::Portable, Size::Large, 0..4, &[]);
    }

    #[test]
    fn rust_means_what_rustc_makes_of_it() {
        agree(Family::Rust, Size::Large, 0..2, &[]);
        agree(Family::Rust, Size::Large, 2..16, &["oracle"]);
    }
}
