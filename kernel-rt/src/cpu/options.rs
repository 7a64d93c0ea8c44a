//! The choice of instruction set and of the number of threads.

use std::fmt;
use std::str::FromStr;

use crate::select::setting;
use crate::{Error, ErrorKind};

/// More threads than this is a mistake.
const MAX_THREADS: usize = 4096;

/// One of the instruction sets that each kernel is compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CpuForm {
    /// Whatever the compilation target has, such as SSE2 or NEON.
    Portable,
    /// AVX2 with FMA, F16C, BMI1, BMI2 and LZCNT.
    Avx2,
    /// All that, and AVX-512 F, BW, CD, DQ and VL.
    Avx512,
}

impl CpuForm {
    /// Every form, slowest first.
    pub const ALL: [Self; 3] = [Self::Portable, Self::Avx2, Self::Avx512];

    /// The name that `KERNEL_CPU_FORM` takes.
    pub const fn name(self) -> &'static str {
        ["portable", "avx2", "avx512"][self as usize]
    }

    /// Whether this CPU can run it.
    pub fn is_supported(self) -> bool {
        #[cfg(target_arch = "x86_64")]
        macro_rules! has {
            ($($feature:tt)*) => { $(std::arch::is_x86_feature_detected!($feature))&&* };
        }
        match self {
            Self::Portable => true,
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => has!("avx2" "fma" "f16c" "bmi1" "bmi2" "lzcnt" "popcnt"),
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => Self::Avx2.is_supported() && has!("avx512f" "avx512bw" "avx512cd" "avx512dq" "avx512vl"),
            #[cfg(not(target_arch = "x86_64"))]
            _ => false,
        }
    }
}

impl fmt::Display for CpuForm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for CpuForm {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        (Self::ALL.into_iter().find(|form| form.name() == name))
            .ok_or_else(|| Error::invalid(format!("there is no CPU form `{name}`: use portable, avx2 or avx512")))
    }
}

/// Settings for [`Device::cpu_with`](crate::Device::cpu_with).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CpuOptions {
    /// The instruction set. By default `KERNEL_CPU_FORM`, or else the best that the CPU and the kernel have.
    pub form: Option<CpuForm>,
    /// The threads of a launch, the caller included. By default `KERNEL_CPU_THREADS`, or else one for each core.
    pub threads: Option<usize>,
}

impl CpuOptions {
    /// Fills the gaps from the environment, and checks the result.
    pub(super) fn resolve(self) -> Result<Self, Error> {
        let form = or_setting(self.form, "KERNEL_CPU_FORM")?;
        let threads = or_setting(self.threads, "KERNEL_CPU_THREADS")?;
        if let Some(form) = form.filter(|form| !form.is_supported()) {
            return Err(Error::new(ErrorKind::Unavailable, format!("this CPU cannot run the {form} form")));
        }
        if let Some(threads) = threads.filter(|threads| !(1..=MAX_THREADS).contains(threads)) {
            return Err(Error::invalid(format!("the CPU device takes 1 to {MAX_THREADS} threads, not {threads}")));
        }
        Ok(Self { form, threads })
    }
}

fn or_setting<T: FromStr<Err: fmt::Display>>(given: Option<T>, name: &str) -> Result<Option<T>, Error> {
    match (given, setting(name)) {
        (None, Some(text)) => text.parse().map(Some).map_err(|why| Error::invalid(format!("{name}={text}: {why}"))),
        (given, _) => Ok(given),
    }
}
