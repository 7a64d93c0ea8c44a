//! Kernels whose workgroups all run at once, on the devices that have them. Each test has a deadline.

mod clock;
mod grid_sync;
mod lifetime;
mod queues;

/// Lets rustc check the kernels against the prelude.
#[allow(dead_code, unreachable_pub, reason = "most of it is only checked")]
#[path = "kernels"]
mod sources {
    mod heat;
    pub mod queues;
    mod shapes;
    mod sum;
    mod token;
}

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use kernel_rt::{Codec, CpuForm, CpuOptions, Device, Error, Recipient, Reply, Resident};

/// How long a reply may take, on a busy machine.
const PATIENCE: Duration = Duration::from_secs(60);
const DEADLINE: Duration = Duration::from_secs(180);

/// Runs a test on each CPU form and on CUDA.
fn on_cpu_and_cuda(test: fn(&Device) -> Result<(), Error>) {
    let cpu = |form| Device::cpu_with(CpuOptions { form: Some(form), ..CpuOptions::default() });
    on_these_and_cuda(CpuForm::ALL.into_iter().flat_map(cpu).collect(), test);
}

/// One test runs at a time: a resident kernel keeps CUDA from loading another, and its threads want the cores.
fn on_these_and_cuda(mut devices: Vec<Device>, test: fn(&Device) -> Result<(), Error>) {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let (done, waiting) = channel();
    std::thread::spawn(move || {
        devices.extend(Device::cuda(0).map_err(tests::skip));
        devices.drain(..).for_each(|device| test(&device).unwrap_or_else(|error| panic!("on {device}: {error}")));
        done.send(())
    });
    match waiting.recv_timeout(DEADLINE) {
        // A kernel that still runs would hold up every later test.
        Err(RecvTimeoutError::Timeout) => {
            tests::skip(format!("the other tests, as {:?} hangs", std::thread::current().name()));
            std::process::abort()
        }
        result => result.expect("the test passes"),
    }
}

/// Stops a kernel that has nothing left to do, and gives the replies that were not taken.
fn last_replies<In: Codec, Out: Codec, To: Recipient>(mut resident: Resident<In, Out, To>) -> Result<Vec<Out>, Error> {
    assert!(resident.stop(PATIENCE)?);
    std::iter::from_fn(|| resident.try_recv().transpose()).map(|reply| Ok(reply?.message)).collect()
}

fn reply<In: Codec, Out: Codec, To: Recipient>(resident: &mut Resident<In, Out, To>) -> Result<Reply<Out>, Error> {
    Ok(resident.recv_timeout(PATIENCE)?.expect("a reply comes"))
}
