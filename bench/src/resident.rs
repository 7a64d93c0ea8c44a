//! What a resident kernel saves: a request beside a launch, and a step beside cooperative groups.

use std::time::{Duration, Instant};

use kernel_rt::{Actors, Delivery, Device, Grid};

use self::kernels::lookup::{COLUMNS, Once, Query, Serve};
use self::kernels::meet::{Meet, PassOn, Step, Steps};
use crate::Result;

mod kernels {
    include!(concat!(env!("OUT_DIR"), "/resident/kernels.rs"));
}

const ROWS: u32 = 1024;
const ROUNDS: usize = 5;
const TRIPS: u32 = 10_000;
const TIMEOUT: Duration = Duration::from_secs(10);

/// Times `TRIPS` requests, and checks their answers.
fn time_trips(times: &mut Vec<Duration>, mut ask: impl FnMut(&Query) -> Result<f32>) -> Result<()> {
    for trip in 0..TRIPS {
        let (query, start) = (Query { row: trip * 7 % ROWS, start: 1.0, slope: 0.0 }, Instant::now());
        let answer = ask(&query)?;
        times.push(start.elapsed());
        if answer != (query.row * COLUMNS) as f32 {
            return Err(format!("the answer for row {} is {answer}", query.row).into());
        }
    }
    Ok(())
}

pub(crate) fn round_trips(device: &str) -> Result<()> {
    let device = Device::named(device)?;
    let matrix = &device.upload(&(0..ROWS * COLUMNS).map(|at| (at / COLUMNS) as f32).collect::<Vec<_>>())?;
    let (mut answer, mut launched) = (device.zeroed(1)?, Vec::new());
    let mut served = [(1, Vec::new()), (8, Vec::new()), (128, Vec::new())];
    for _ in 0..ROUNDS {
        time_trips(&mut launched, |query| {
            let mut on_host = [0.0];
            Once { query, matrix, answer: &mut answer }.launch(&device, Grid::groups(1))?;
            answer.read(&mut on_host)?;
            Ok(on_host[0])
        })?;
        for (actors, times) in &mut served {
            let mut serve = Serve { matrix }.start(&device, &Actors::new(*actors))?;
            time_trips(times, |query| match serve.send(0, query)? {
                Delivery::Sent => Ok(serve.recv_timeout(TIMEOUT)?.ok_or("no answer came")?.message),
                other => Err(format!("the request was {other:?}").into()),
            })?;
        }
    }
    println!("| µs on {device} | p50 | p99 |\n|---|--:|--:|");
    print_row("Launch, wait and read", launched);
    served.into_iter().for_each(|(actors, times)| print_row(&format!("Resident, one of {actors} actors"), times));

    let mut ring = PassOn {}.start(&device, &Actors::new(8).routes((0..8).map(|from| (from, (from + 1) % 8))))?;
    let lap = |_| {
        let (start, _) = (Instant::now(), ring.send(0, &1000)?);
        ring.recv_timeout(TIMEOUT)?.ok_or("the token was lost")?;
        Ok(start.elapsed() / 1000)
    };
    print_row("From one of 8 actors to the next", (0..100).map(lap).collect::<Result<_>>()?);
    drop(ring);
    [4, 512].into_iter().try_for_each(|groups| steps(&device, groups))
}

/// Times a stencil, with a launch for each step and with one for all.
fn steps(device: &Device, groups: u32) -> Result<()> {
    const PAIRS: u32 = 250;
    let (grid, len) = (Grid::groups(groups), 256 * groups as usize);
    let (cells, spare) = (&mut device.upload(&vec![1.0; len])?, &mut device.zeroed(len)?);
    let (mut launched, mut synced) = (Vec::new(), Vec::new());
    for _ in 0..100 {
        let start = Instant::now();
        for _ in 0..PAIRS {
            Step { from: cells, to: spare }.launch(device, grid)?;
            Step { from: spare, to: cells }.launch(device, grid)?;
        }
        device.wait()?;
        let middle = Instant::now();
        Steps { pairs: &PAIRS, cells, spare }.launch(device, grid)?;
        device.wait()?;
        synced.push(middle.elapsed() / (2 * PAIRS));
        launched.push((middle - start) / (2 * PAIRS));
    }
    print_row(&format!("A step of {groups} workgroups, launched"), launched);
    print_row(&format!("A step of {groups} workgroups, with grid_sync"), synced);
    Ok(())
}

fn print_row(name: &str, mut times: Vec<Duration>) {
    times.sort_unstable();
    let [p50, p99] = [50, 99].map(|percent| times[times.len() * percent / 100].as_secs_f64() * 1e6);
    println!("| {name} | {p50:.2} | {p99:.2} |");
}

/// Prints the seconds of each of several launches, the first of which warms up.
pub(crate) fn grid_sync(groups: u32, syncs: u32) -> Result<()> {
    let device = Device::named("cuda")?;
    for _ in 0..=ROUNDS {
        let start = Instant::now();
        Meet { syncs: &syncs }.launch(&device, Grid::groups(groups))?;
        device.wait()?;
        println!("{}", start.elapsed().as_secs_f64());
    }
    Ok(())
}
