//! How a resident kernel starts, is refused, faults and ends.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use kernel_build::{Project, Target};
use kernel_rt::{Actors, Delivery, Error, ErrorKind, Grid, Resident};
use tests::resident::heat::{Step, StepsOnRequest};
use tests::resident::queues::*;
use tests::resident::token::{Circle, Token};

use crate::sources::queues::checksum;
use crate::{PATIENCE, last_replies, on_cpu_and_cuda, reply};

#[test]
fn what_cannot_start_is_an_error_and_no_hang() {
    on_cpu_and_cuda(|device| {
        let refusal = |actors: Actors| Relay {}.start(device, &actors).unwrap_err().kind();
        assert_eq!(refusal(Actors::new(20_000).capacity(1)), ErrorKind::Limit);
        assert_eq!(refusal(Actors::new(usize::MAX)), ErrorKind::Limit);
        assert_eq!(refusal(Actors::new(100).capacity(1 << 20)), ErrorKind::Limit);
        assert_eq!(refusal(Actors::new(1).capacity(u32::MAX)), ErrorKind::Limit);
        assert_eq!(refusal(Actors::new(0)), ErrorKind::Invalid);
        assert_eq!(refusal(Actors::new(1).capacity(0)), ErrorKind::Invalid);
        assert_eq!(refusal(Actors::new(2).routes([(0, 2)])), ErrorKind::Invalid);
        assert!(device.launch(Relay::KERNEL, Grid::groups(1), &[]).unwrap_err().message().contains("`start`"));

        let (cells, spare) = (&mut device.zeroed(64)?, &mut device.zeroed(64)?);
        let routed = StepsOnRequest { cells, spare }.start(device, &Actors::new(1).routes([(0, 0)]));
        assert_eq!(routed.unwrap_err().kind(), ErrorKind::Invalid);
        Ok(())
    });
    let on_oracle = Relay {}.start(&kernel_oracle::device(), &Actors::new(1));
    assert_eq!(on_oracle.unwrap_err().kind(), ErrorKind::Unsupported);
}

/// Four queues of eight, and a message in each of three handlers.
const JAMMED: u32 = 4 * 8 + 3;

/// Fills every queue, so that each handler is trying to send.
fn jam(relay: &mut Resident<Numbered, Numbered>) -> Result<(), Error> {
    for number in 0..JAMMED {
        while relay.send(0, &Numbered { number, checksum: crate::sources::queues::checksum(number, 0) })?
            == Delivery::Full
        {}
    }
    assert_eq!(relay.send(0, &Numbered::default())?, Delivery::Full);
    Ok(())
}

#[test]
fn with_full_queues_a_drop_or_a_panic_ends_it_within_a_second() {
    on_cpu_and_cuda(|device| {
        let start = || {
            let mut relay = Relay {}.start(device, &Actors::new(3).capacity(8).routes([(0, 1), (1, 2)]))?;
            jam(&mut relay).map(|()| (relay, Instant::now()))
        };
        let (relay, jammed) = start()?;
        drop(relay);
        assert!(jammed.elapsed() < Duration::from_secs(1));

        let (relay, jammed) = start()?;
        let owner = move || {
            let _owned = relay;
            std::panic::resume_unwind(Box::new(()))
        };
        assert!(catch_unwind::<_, ()>(AssertUnwindSafe(owner)).is_err() && jammed.elapsed() < Duration::from_secs(1));

        device.wait()?;

        // Nothing is lost on the way.
        let mut relay = start()?.0;
        assert!(relay.stop(PATIENCE)?);
        assert_eq!(relay.send(0, &Numbered::default()).unwrap_err().kind(), ErrorKind::Invalid);
        assert!(last_replies(relay)?.iter().map(|last| last.number).eq(0..JAMMED));
        Ok(())
    });
}

#[test]
fn what_would_never_end_is_cut_short_and_says_so() {
    on_cpu_and_cuda(|device| {
        let (mut cell, ring) = (device.zeroed(1)?, Actors::new(2).routes([(0, 1), (1, 0)]));
        for is_dropped in [false, true] {
            let mut circle = Circle { hops: &mut cell }.start(device, &ring)?;
            assert_eq!(circle.send(0, &Token { hops_left: u32::MAX, received: 0 })?, Delivery::Sent);
            assert!(is_dropped || !circle.stop(Duration::from_millis(20))?);
            drop(circle);
            assert_eq!(device.wait().err().map(|error| error.kind()), is_dropped.then_some(ErrorKind::Limit));
        }

        let mut obey = Obey { cells: &mut cell }.start(device, &ring)?;
        assert_eq!(obey.send(0, &Order { kind: AWAIT_NEXT, number: 0 })?, Delivery::Sent);
        let error = obey.stop(Duration::ZERO).unwrap_err();
        assert!(error.kind() == ErrorKind::Fault && error.message().contains("still waiting"), "{error}");
        Ok(())
    });
}

#[test]
fn a_stop_comes_after_all_that_was_sent() {
    on_cpu_and_cuda(|device| {
        let mut cells = device.zeroed(3)?;
        let mut obey = Obey { cells: &mut cells }.start(device, &Actors::new(3))?;
        for number in (0..3).cycle().take(150) {
            assert_eq!(obey.send(number as usize, &Order { kind: STORE, number })?, Delivery::Sent);
        }
        drop(obey);
        assert_eq!(cells.to_vec()?, [50; 3]);
        Ok(())
    });
}

#[test]
fn a_stop_that_times_out_keeps_every_reply_unless_they_never_end() {
    on_cpu_and_cuda(|device| {
        let mut cells = device.zeroed(1)?;
        let mut obey = Obey { cells: &mut cells }.start(device, &Actors::new(1).capacity(4))?;
        for _ in 0..4 {
            assert_eq!(obey.send(0, &Order { kind: COUNT_UP, number: 500 })?, Delivery::Sent);
        }
        assert!(obey.stop(Duration::ZERO)?);
        assert!(last_replies(obey)?.into_iter().eq((0..500).cycle().take(2000)));

        let mut obey = Obey { cells: &mut cells }.start(device, &Actors::new(1))?;
        assert_eq!(obey.send(0, &Order { kind: COUNT_UP, number: u32::MAX })?, Delivery::Sent);
        assert!(obey.stop(Duration::ZERO).unwrap_err().message().contains("still replying"));
        Ok(())
    });
}

#[test]
fn a_fault_does_not_cost_what_has_passed_its_actor() {
    on_cpu_and_cuda(|device| {
        let mut relay = Relay {}.start(device, &Actors::new(3).capacity(2).routes([(0, 1), (1, 2)]))?;
        // They fill the queues behind the first actor, and the last one fails its check.
        for number in 0..7 {
            let message = Numbered { number, checksum: checksum(number, u32::from(number == 6)) };
            while relay.send(0, &message)? == Delivery::Full {}
        }
        while relay.send(3, &Numbered::default()).is_ok() {}
        assert_eq!(relay.stop(PATIENCE).unwrap_err().kind(), ErrorKind::Fault);
        assert!(std::iter::from_fn(|| relay.try_recv().ok()?).map(|reply| reply.message.number).eq(0..6));
        Ok(())
    });
}

#[test]
fn a_fault_reaches_the_handle_after_the_replies_before_it() {
    on_cpu_and_cuda(|device| {
        let mut cells = device.zeroed(3)?;
        let mut obey = Obey { cells: &mut cells }.start(device, &Actors::new(2))?;
        for number in 0..4 {
            assert_eq!(obey.send(1, &Order { kind: STORE, number })?, Delivery::Sent);
        }
        for number in 0..3 {
            assert_eq!(reply(&mut obey)?.message, number);
        }
        let error = obey.recv_timeout(PATIENCE).unwrap_err();
        let (site, source) = (error.site().unwrap(), include_str!("kernels/queues.rs"));
        assert_eq!(source.lines().nth(site.line as usize - 1).unwrap().trim(), "cells[number as usize] += 1;");
        assert_eq!(obey.send(0, &Order::default()), Err(error.clone()));
        assert_eq!(obey.stop(PATIENCE), Err(error.clone()));
        drop(obey);
        device.wait()?;

        // If the handle never gave it, the device does.
        let mut obey = Obey { cells: &mut cells }.start(device, &Actors::new(2))?;
        assert_eq!(obey.send(0, &Order { kind: STORE, number: 3 })?, Delivery::Sent);
        drop(obey);
        assert_eq!(cells.to_vec(), Err(error));
        device.wait()
    });
}

#[test]
fn other_work_goes_on_beside_it() {
    on_cpu_and_cuda(|device| {
        let (from, mut to) = (device.upload(&[4.0; 64])?, device.zeroed(64)?);
        let (mut cells, mut more) = (device.zeroed(1)?, device.zeroed(1)?);
        let first = Obey { cells: &mut cells }.start(device, &Actors::new(1))?;
        match (Step { from: &from, to: &mut to }).launch(device, Grid::groups(1)) {
            Err(error) => assert!(device.as_cuda().is_some() && error.message().contains("Device::load"), "{error}"),
            Ok(()) => assert!(device.as_cuda().is_none()),
        }
        drop(first);

        device.load(&[Step::KERNEL])?;
        let mut first = Obey { cells: &mut cells }.start(device, &Actors::new(1))?;
        for round in 0..50 {
            let mut second = Obey { cells: &mut more }.start(device, &Actors::new(1 + round % 3))?;
            Step { from: &from, to: &mut to }.launch(device, Grid::groups(1))?;
            assert_eq!(to.to_vec()?, [3.96; 64]);
            let order = Order { kind: STORE, number: 0 };
            assert_eq!([first.send(0, &order)?, second.send(0, &order)?], [Delivery::Sent; 2]);
            assert_eq!(reply(&mut first)?.message, reply(&mut second)?.message);
        }
        drop(first);
        assert_eq!([cells.to_vec()?, more.to_vec()?], [[50]; 2]);
        Ok(())
    });
}

#[test]
fn other_targets_say_which_have_it() {
    for target in [Target::Wgsl, Target::Spirv, Target::Opencl] {
        let project = Project::open(tests::path("resident/kernels")).unwrap().with_targets(&[target]);
        let error = project.build(tempfile::tempdir().unwrap().path()).err().unwrap().to_string();
        for what in ["`grid_sync`, which needs", "`fence`, which needs", "resident kernels, which need"] {
            assert!(error.contains(&format!("the target `{}` has no {what} `cpu` or `ptx`", target.name())), "{error}");
        }
        assert!(error.contains("token.rs:17:"), "{error}");
    }
}
