//! Runs one workload for `speed.py`, which checks the results and does the statistics.
//!
//! `kernel-bench RUNNER WORKLOAD FOLDER X Y` reads `params` and the buffers `0`, `1`, ... from the folder. It prints the
//! runner's name, and then answers each line of its input with the seconds that it took:
//!
//! | Line | Work |
//! |---|---|
//! | `queue N` | Launches `N` times on a grid of `X` by `Y` workgroups, and waits once |
//! | `trips N` | Launches and waits, `N` times |
//! | `save N` | Writes buffer `N` back to its file |
//!
//! `kernel-bench cuda-overhead` and `kernel-bench round-trip DEVICE` stand alone, and print their own tables.
//! `kernel-bench grid-sync GROUPS SYNCS` is for `grid_sync.py`.

mod bindings;
#[cfg(feature = "gpu")]
mod overhead;
#[cfg(feature = "gpu")]
mod plain_wgpu;
mod resident;

use std::path::Path;
use std::time::Instant;
use std::{env, fs, io};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// A launch, before it is put on a device.
struct Case {
    workload: String,
    params: Vec<u8>,
    buffers: Vec<Vec<u8>>,
    groups: [u32; 2],
}

enum Request {
    /// Launch this many times, and wait.
    Run(u32),
    /// Give the bytes of this buffer.
    Read(usize),
}

/// A launch on a device.
type Loaded = Box<dyn FnMut(Request) -> Result<Vec<u8>>>;

fn main() -> Result<()> {
    let arguments: Vec<_> = env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        #[cfg(feature = "gpu")]
        ["cuda-overhead"] => overhead::run(),
        ["round-trip", device] => resident::round_trips(device),
        ["grid-sync", groups, syncs] => resident::grid_sync(groups.parse()?, syncs.parse()?),
        [runner, workload, folder, x, y] => serve(runner, workload, folder, [x.parse()?, y.parse()?]),
        _ => Err("this program is run by bench/run".into()),
    }
}

fn serve(runner: &str, workload: &str, folder: &str, groups: [u32; 2]) -> Result<()> {
    let file = |name: &dyn ToString| Path::new(folder).join(name.to_string());
    let buffers = (0..).map_while(|index: u32| fs::read(file(&index)).ok()).collect();
    let case = Case { workload: workload.to_owned(), params: fs::read(file(&"params"))?, buffers, groups };
    let (name, mut loaded) = match runner {
        #[cfg(feature = "gpu")]
        "plain-wgpu" | "unchecked-wgpu" => plain_wgpu::load(&case, runner == "plain-wgpu")?,
        device => bindings::load(&case, device)?,
    };
    println!("{name}");
    for line in io::stdin().lines() {
        let (line, start) = (line?, Instant::now());
        match line.split_once(' ') {
            Some(("queue", count)) => drop(loaded(Request::Run(count.parse()?))?),
            Some(("trips", count)) => (0..count.parse()?).try_for_each(|_: u32| loaded(Request::Run(1)).map(drop))?,
            Some(("save", index)) => fs::write(file(&index), loaded(Request::Read(index.parse()?))?)?,
            _ => return Err(format!("unknown request `{line}`").into()),
        }
        println!("{}", start.elapsed().as_secs_f64());
    }
    Ok(())
}
