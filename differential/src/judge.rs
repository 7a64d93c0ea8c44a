//! Runs cases everywhere, and compares the results.

use std::panic::{AssertUnwindSafe, catch_unwind};

use kernel_oracle::{Finding, Options, Order};
use kernel_rt::record::Target;
use kernel_rt::{Argument, CpuForm, CpuOptions, Device, ErrorKind, Grid, Kernel};

use crate::compile::{Builder, Lowered, Reference, for_large_grids};
use crate::{Case, Family, Result};

pub(crate) const INPUT_WORDS: usize = 2048;
/// The words of `output` that belong to one invocation.
pub(crate) const OWN_WORDS: usize = 8;
pub(crate) const COUNTERS: usize = 8;
pub(crate) const GROUPS: [u32; 2] = [2, 2];
const PARAMS: [u32; 4] = [3, 77, 2, 5];

/// Who is at fault, and how.
pub(crate) struct Failure {
    pub culprit: String,
    pub detail: String,
}

type Verdict = std::result::Result<(), Failure>;

fn blame(culprit: &str) -> impl Fn(Box<dyn std::error::Error>) -> Failure {
    move |error| Failure { culprit: culprit.into(), detail: format!("{culprit}: {error}") }
}

/// A panic in the compiler is a failure like any other.
fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err("it panics".into()))
}

pub(crate) struct Judge {
    builder: Builder,
    devices: Vec<(Target, Device)>,
    /// Two oracles that take opposite orders. They differ if a kernel's result is not fixed.
    oracles: [Device; 2],
    input: Vec<u32>,
}

impl Judge {
    /// With the devices of these kinds, which must exist, or with all that there are if none is named.
    pub(crate) fn new(kinds: &[&str], builder: Builder) -> Result<Self> {
        let cpu = |form| Device::cpu_with(CpuOptions { form: Some(form), threads: None });
        let mut devices = Vec::new();
        for (kind, target) in [("cpu", Target::Cpu), ("wgpu", Target::Wgsl), ("cuda", Target::Ptx)] {
            let is_named = kinds.contains(&kind);
            match target {
                _ if !is_named && !kinds.is_empty() => {}
                Target::Cpu => devices.extend(CpuForm::ALL.into_iter().flat_map(cpu).map(|device| (target, device))),
                _ => match Device::named(kind) {
                    Ok(device) => devices.push((target, device)),
                    Err(error) if is_named => return Err(error.into()),
                    Err(error) => eprintln!("skipped: {error}"),
                },
            }
        }
        let edges =
            [0, 1, 2, 31, 32, 0x80, 0xffff, 0x7fff_ffff, 0x8000_0000, !0, 0x3f00_0000, 0x7f80_0000, 0x4f00_0000];
        let mut random = fastrand::Rng::with_seed(0);
        let word =
            |_| random.choice(edges).filter(|_| random.u8(..3) == 0).unwrap_or(random.u32(..) >> random.u32(..32));
        let oracle = |order| kernel_oracle::device_with(Options { order, print_warnings: false, ..Options::default() });
        let oracles = [oracle(Order::Forward)?, oracle(Order::Reverse)?];
        Ok(Self { builder, devices, oracles, input: (0..INPUT_WORDS).map(word).collect() })
    }

    /// wgpu promises too little of floats for the other families.
    fn devices_for(&self, family: Family) -> Vec<&(Target, Device)> {
        self.devices.iter().filter(|(target, _)| *target != Target::Wgsl || family == Family::Portable).collect()
    }

    pub(crate) fn device_names(&self, family: Family) -> String {
        self.devices_for(family).iter().fold("the oracle".into(), |names, (_, device)| format!("{names}, {device}"))
    }

    /// Judges cases of one family.
    pub(crate) fn judge(&self, cases: &[Case]) -> Result<Vec<Verdict>> {
        let devices = self.devices_for(cases[0].family);
        // One kernel that rustc refuses spoils its batch.
        let singly =
            |_| cases.chunks(1).map(|case| self.judge_on(&devices, case).map_err(blame("rustc"))?.remove(0)).collect();
        Ok(self.judge_on(&devices, cases).unwrap_or_else(singly))
    }

    /// Judges a case on no device but `culprit`.
    pub(crate) fn only(&self, culprit: &str, case: &Case) -> Option<Failure> {
        let mut devices = self.devices_for(case.family);
        devices.retain(|(_, device)| culprit == "rustc" || device.name() == culprit);
        self.judge_on(&devices, std::slice::from_ref(case))
            .map_or_else(|error| Some(blame("rustc")(error)), |mut it| it.remove(0).err())
    }

    fn judge_on(&self, devices: &[&(Target, Device)], cases: &[Case]) -> Result<Vec<Verdict>> {
        let lowered: Vec<_> =
            cases.iter().map(|case| guarded(|| self.builder.lower(case)).map_err(blame("lowering"))).collect();
        let references = if cases[0].family == Family::Rust { self.builder.references(cases)? } else { Vec::new() };
        let uses = |form: CpuForm| {
            devices.iter().any(|(target, device)| *target == Target::Cpu && device.name().contains(form.name()))
        };
        let skipped = [(CpuForm::Avx2, "--cfg=skip_avx2"), (CpuForm::Avx512, "--cfg=skip_avx512")];
        let skipped: Vec<_> = skipped.into_iter().filter(|(form, _)| !uses(*form)).map(|(_, flag)| flag).collect();
        let targets: Vec<_> = devices.iter().map(|(target, _)| *target).collect();
        let valid: Vec<&Lowered> = lowered.iter().flatten().collect();
        let codes = if targets.contains(&Target::Cpu) {
            guarded(|| self.builder.machine_code(&valid, &skipped))?
        } else {
            Vec::new()
        };
        let mut codes = codes.into_iter();
        let verdict = |(index, lowered): (usize, std::result::Result<Lowered, _>)| {
            let (lowered, code) = lowered.map(|lowered| (lowered, codes.next()))?;
            let kernel = guarded(|| self.builder.record(&lowered, &targets, code)).map_err(blame("writing"))?;
            let expected = self.expected(kernel, &cases[index], references.get(index).copied())?;
            let check = |device: &Device| {
                let mut records = [kernel].into_iter().chain(device.as_cuda().and_then(|_| for_large_grids(kernel)));
                records.try_for_each(|record| compare(&self.run(device, record, &cases[index])?, &expected))
            };
            devices.iter().try_for_each(|(_, device)| check(device).map_err(blame(&device.name())))
        };
        Ok(lowered.into_iter().enumerate().map(verdict).collect())
    }

    fn expected(
        &self,
        kernel: &'static Kernel,
        case: &Case,
        reference: Option<Reference>,
    ) -> std::result::Result<Vec<u32>, Failure> {
        let found = guarded(|| self.run(&self.oracles[0], kernel, case)).map_err(blame("the oracle"))?;
        let Some(reference) = reference else {
            let again = self.run(&self.oracles[1], kernel, case).and_then(|again| compare(&again, &found));
            return again.map(|()| found).map_err(blame("the oracle in reverse"));
        };
        let mut expected = vec![0; found.len()];
        for (index, own) in expected.as_chunks_mut::<OWN_WORDS>().0[..invocations(case)].iter_mut().enumerate() {
            let input = &self.input[index..];
            // SAFETY: the pointer and the length are a slice's.
            unsafe { reference(input.as_ptr(), input.len(), own.first_chunk_mut().expect("it has four words")) };
        }
        compare(&found, &expected).map(|()| expected).map_err(blame("the Rust front end"))
    }

    /// The output, and then the counters.
    fn run(&self, device: &Device, kernel: &'static Kernel, case: &Case) -> Result<Vec<u32>> {
        // A driver that fails to compile a shader takes wgpu's device with it.
        let device = &if device.wait().is_ok() { device.clone() } else { Device::wgpu()? };
        let input = device.upload(&self.input)?;
        let (mut output, mut counters) =
            (device.zeroed::<u32>(invocations(case) * OWN_WORDS)?, device.zeroed::<u32>(COUNTERS)?);
        let arguments = [
            Argument::uniform(&PARAMS),
            Argument::read(&input),
            Argument::write(&mut output),
            Argument::write(&mut counters),
        ];
        let grid = if case.family == Family::Rust { Grid::threads(invocations(case)) } else { Grid::groups(GROUPS) };
        let launched = device.launch(kernel, grid, &arguments);
        // On the native targets, an index out of range has a fixed meaning.
        let is_intended =
            |finding| finding == Finding::Unwritten || (finding == Finding::BadIndex && case.family == Family::Native);
        let only_intended = kernel_oracle::take_reports(device).iter().all(|report| is_intended(report.finding));
        launched.or_else(|error| if error.kind() == ErrorKind::Bug && only_intended { Ok(()) } else { Err(error) })?;
        Ok([output.to_vec()?, counters.to_vec()?].concat())
    }
}

fn invocations(case: &Case) -> usize {
    (case.invocations * GROUPS[0] * GROUPS[1]) as usize
}

fn compare(found: &[u32], expected: &[u32]) -> Result<()> {
    let Some(at) = found.iter().zip(expected).position(|(found, expected)| found != expected) else { return Ok(()) };
    let (invocation, word) = (at / OWN_WORDS, at % OWN_WORDS);
    Err(format!("word {word} of invocation {invocation} is {:#x}, not {:#x}", found[at], expected[at]).into())
}
