//! `run`: one launch with no host code, compared with what its launch file expects.

mod bound;
mod record;
mod watch;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anstream::println;
use kernel_build::steps::{Buffers, CONFIG_FILE, Compiled, LaunchFile, Plan, Wanted};
use kernel_build::{Error, Target};
use kernel_emit::bindings::Lowering;
use kernel_rt::{Device, Grid, Kernel};
use serde_json::json;

use self::bound::Bound;
use self::watch::Watch;
use crate::kernel_file::KernelFile;
use crate::{Result, terminal};

#[derive(clap::Args)]
pub(crate) struct Run {
    /// The launch file
    #[arg(value_name = "LAUNCH.json")]
    launch: PathBuf,
    /// Where to run it
    #[arg(long, value_enum, default_value_t = DeviceKind::Cpu)]
    device: DeviceKind,
    /// Write each writable buffer after the first launch to DIR/NAME.bin
    #[arg(long, value_name = "DIR")]
    save: Option<PathBuf>,
    /// Then time this many more launches, each with its wait
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    repeat: Option<u32>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    /// Run again whenever the kernel, its imports or the launch file change
    #[arg(long)]
    watch: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum DeviceKind {
    Cpu,
    Wgpu,
    Cuda,
    /// Slow, and finds races and bad indices
    Oracle,
}

impl DeviceKind {
    /// The targets whose code it runs.
    fn targets(self) -> Vec<Target> {
        match self {
            Self::Cpu => vec![Target::Cpu],
            Self::Wgpu => vec![Target::Wgsl],
            Self::Cuda => vec![Target::Ptx],
            Self::Oracle => Vec::new(),
        }
    }

    fn open(self) -> Result<Device> {
        match self {
            Self::Cpu => Device::named("cpu"),
            Self::Wgpu => Device::named("wgpu"),
            Self::Cuda => Device::named("cuda"),
            Self::Oracle => Ok(kernel_oracle::device()),
        }
        .map_err(Error::new)
    }
}

/// What came of a launch.
struct Outcome {
    kernel: &'static Kernel,
    /// How the buffers differ from what is expected.
    differences: Vec<String>,
    compared: usize,
    /// The start of each written buffer of which nothing is expected.
    previews: Vec<String>,
    /// Sorted.
    milliseconds: Vec<f64>,
}

impl Run {
    pub(crate) fn execute(&self) -> Result<()> {
        let device = self.device.open()?;
        let scratch =
            tempfile::tempdir().map_err(|cause| Error::io("create a folder in", &std::env::temp_dir(), cause))?;
        loop {
            let watch = Watch::default();
            let result = self.once(&device, scratch.path(), &|path| watch.add(path));
            match result.and_then(|outcome| self.report(&outcome, &device)) {
                result if !self.watch => return result,
                Ok(()) => {}
                Err(error) => terminal::error(&error),
            }
            terminal::status("Watching", "for changes");
            watch.wait_for_change();
        }
    }

    fn once(&self, device: &Device, scratch: &Path, watch: &dyn Fn(&Path)) -> Result<Outcome> {
        watch(&self.launch);
        let launch = LaunchFile::read(&self.launch)?;
        ["wgsl", "rs"].iter().for_each(|extension| watch(&self.launch.with_extension(extension)));
        let path = launch.kernel_path()?;
        [&path, &path.with_file_name(CONFIG_FILE)].iter().for_each(|path| watch(path));
        let mut file = KernelFile::open(&path)?;
        watch(&file.root.join(CONFIG_FILE));
        file.config.targets = Some(self.device.targets());
        let compiled = compile(&file, &launch, watch)?;

        let used = compiled.kernels[0].entry.bindings.iter().map(|binding| &binding.variable);
        let variables = used.clone().chain(&compiled.lowerings[0].module.declarations.variables).collect();
        let buffers = Buffers { launch: &launch, variables, watch };
        let names = used.map(|variable| &variable.name).chain(launch.buffers.keys()).chain(launch.expect.keys());
        let names: BTreeSet<_> = names.collect();
        let contents = Error::gather(names.into_iter().map(|name| Ok((name.as_str(), buffers.initial(name)?))))?;
        let mut contents = BTreeMap::from_iter(contents);

        let kernel = record::of(&compiled, &file, scratch)?;
        let grid = Grid::groups(launch.groups(kernel.workgroup_size)?);
        let mut bound = Bound::new(device, kernel, grid, &contents).map_err(Error::new)?;
        let first = bound.launch()?;
        let mut previews = Vec::new();
        for (name, bytes) in bound.written()? {
            if !launch.expect.contains_key(name) {
                previews.push(format!("{name} = {}", buffers.preview(name, &bytes)?));
            }
            contents.insert(name, bytes);
        }
        self.save(&buffers, &contents)?;
        let compare = launch.expect.iter().map(|(name, given)| buffers.compare(name, given, &contents[name.as_str()]));
        let differences = Error::gather(compare)?.into_iter().flatten().collect();
        let repeated = self.repeat.map(|count| (0..count).map(|_| bound.launch()).collect::<Result<Vec<_>>>());
        let mut milliseconds = repeated.unwrap_or(Ok(vec![first]))?;
        milliseconds.sort_by(f64::total_cmp);
        Ok(Outcome { kernel, differences, compared: launch.expect.len(), previews, milliseconds })
    }

    fn save(&self, buffers: &Buffers, contents: &BTreeMap<&str, Vec<u8>>) -> Result<()> {
        let Some(folder) = &self.save else { return Ok(()) };
        fs::create_dir_all(folder).map_err(|cause| Error::io("create", folder, cause))?;
        for (name, bytes) in contents.iter().filter(|(name, _)| buffers.is_writable(name)) {
            let path = folder.join(format!("{name}.bin"));
            fs::write(&path, bytes).map_err(|cause| Error::io("write", &path, cause))?;
        }
        Ok(())
    }

    fn report(&self, outcome: &Outcome, device: &Device) -> Result<()> {
        let Outcome { kernel, differences, compared, previews, milliseconds: times } = outcome;
        let median = f64::midpoint(times[(times.len() - 1) / 2], times[times.len() / 2]);
        if self.json {
            let report = json!({
                "kernel": kernel.name,
                "device": device.name(),
                "ok": differences.is_empty(),
                "compared": compared,
                "differences": differences,
                "launches": times.len(),
                "median_ms": median,
                "min_ms": times[0],
            });
            println!("{report}");
        } else {
            previews.iter().for_each(|preview| println!("{preview}"));
            if self.repeat.is_some() {
                println!("median {median:.4} ms, least {:.4} ms, of {}", times[0], terminal::count(times.len(), "run"));
            }
        }
        if !differences.is_empty() {
            return Err(
                Error::join(differences.iter().map(Error::new)).note(format!("`{}` ran on {device}", kernel.name))
            );
        }
        let verdict = if *compared == 0 {
            String::new()
        } else {
            format!(": {} as expected", terminal::count(*compared, "buffer"))
        };
        terminal::status("Ran", format!("{} on {device}{verdict}", kernel.name));
        Ok(())
    }
}

/// Compiles the one entry point that the launch file asks for.
fn compile(file: &KernelFile, launch: &LaunchFile, watch: &dyn Fn(&Path)) -> Result<Compiled> {
    file.with_job(watch, |job| {
        let (module, entry, variant) = launch.lower(job)?;
        job.idle_defines(&module, &variant).iter().for_each(terminal::warning);
        let wanted = Wanted { lowering: 0, entry, variant: Some(&variant) };
        let lowerings = vec![Lowering { module, variant: None }];
        job.emit(Plan { lowerings, wanted: vec![wanted], warnings: Vec::new() })
    })
}
