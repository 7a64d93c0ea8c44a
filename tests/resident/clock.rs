//! Stamps follow causes, whatever the wall clock does.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use kernel_rt::{Actors, Delivery, Device, ErrorKind};
use tests::resident::token::{Circle, Token};

use crate::{on_cpu_and_cuda, on_these_and_cuda, reply};

fn ring_of(count: usize) -> Actors {
    Actors::new(count).routes((0..count).map(|from| (from, (from + 1) % count)))
}

fn milliseconds() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_millis() as u64
}

/// The kernel faults unless each of its receive stamps exceeds the send stamp, and that the sender's receive stamp.
#[test]
fn a_token_circles_eight_actors_ten_thousand_times() {
    on_these_and_cuda(vec![Device::cpu()], |device| {
        let hours = AtomicU64::new(1 << 20);
        let going_back = move || hours.fetch_sub(1, Ordering::Relaxed) * 3_600_000;
        for actors in [ring_of(8), ring_of(8).wall_clock(|| 5), ring_of(8).wall_clock(going_back)] {
            let mut hops = device.zeroed(1)?;
            let mut circle = Circle { hops: &mut hops }.start(device, &actors)?;
            // In ten parts, so that the wall clock is read on the way.
            for part in 1..=10 {
                assert_eq!(circle.send(0, &Token { hops_left: 7999, received: circle.now() })?, Delivery::Sent);
                let (sent, finish) = (circle.now(), reply(&mut circle)?);
                assert_eq!((finish.actor, finish.message.hops), (7, 8000 * part));
                let stamps =
                    [sent + 2 * 7999, finish.message.received, finish.message.ticked, finish.stamp, circle.now()];
                assert!(stamps.is_sorted_by(|a, b| a < b), "{stamps:?}");
            }
        }
        Ok(())
    });
}

#[test]
fn stamps_keep_to_the_wall_time() {
    on_cpu_and_cuda(|device| {
        let mut hops = device.zeroed(1)?;
        let mut circle = Circle { hops: &mut hops }.start(device, &ring_of(2))?;
        std::thread::sleep(Duration::from_millis(20));
        let (before, sent) = (milliseconds(), circle.send(0, &Token { hops_left: 20_000, received: 0 })?);
        // The host reads no clock meanwhile, so only the device's timer can move the stamps on.
        let (start, finish) = (circle.now() >> 16, reply(&mut circle)?.stamp >> 16);
        assert!(sent == Delivery::Sent && before <= start && start < finish && finish <= milliseconds() + 1);
        drop(circle);

        let mut frozen = Circle { hops: &mut hops }.start(device, &ring_of(2).wall_clock(|| 5))?;
        assert_eq!(frozen.send(0, &Token { hops_left: 1000, received: 0 })?, Delivery::Sent);
        let sent = frozen.now();
        assert_eq!((sent >> 16, reply(&mut frozen)?.stamp), (5, sent + 2 * 1000 + 3));
        Ok(())
    });
}

#[test]
fn a_foreign_stamp_is_merged_unless_it_is_far_ahead() {
    on_these_and_cuda(vec![Device::cpu()], |device| {
        let mut hops = device.zeroed(1)?;
        let mut circle = Circle { hops: &mut hops }.start(device, &ring_of(1).wall_clock(|| 1000))?;
        let before = circle.tick();
        for stamp in [61_001 << 16, u64::MAX] {
            assert_eq!((circle.observe(stamp).unwrap_err().kind(), circle.now()), (ErrorKind::Invalid, before));
        }
        assert_eq!(circle.observe((61_000 << 16) + 9)?, (61_000 << 16) + 10);
        Ok(())
    });
}
