//! Finds nearest points with a resident kernel, so that a search costs no launch.
//!
//! `cargo run -p example-app --example nearest --features cuda`

use std::error::Error;
use std::time::{Duration, Instant};

use kernel_rt::{Actors, Delivery, Device};

mod kernels {
    include!(concat!(env!("OUT_DIR"), "/nearest/kernels.rs"));
}
use kernels::search::{Scan, Search};

const ACTORS: usize = 2;
const SIDE: u32 = 32;

fn main() -> Result<(), Box<dyn Error>> {
    let device = Device::best_for(kernels::ALL)?;
    let lattice: Vec<_> = (0..SIDE * SIDE).map(|index| [(index % SIDE) as f32, (index / SIDE) as f32]).collect();
    let points = device.upload(&lattice)?;

    let chain = Actors::new(ACTORS).routes((1..ACTORS).map(|to| (to - 1, to)));
    let mut scan = Scan { points: &points }.start(&device, &chain)?;
    let start = Instant::now();
    for (index, [x, y]) in (0..).zip(&lattice) {
        let search = Search { target: [x + 0.25, y - 0.375], nearest: 0, squared_distance: f32::INFINITY };
        assert_eq!(scan.send(0, &search)?, Delivery::Sent);
        let reply = scan.recv_timeout(Duration::from_secs(5))?.ok_or("no reply came")?;
        assert_eq!(reply.message.nearest, index);
    }
    println!("{} searches on {device} took {:.1?} each", lattice.len(), start.elapsed() / (SIDE * SIDE));

    Ok(())
}
