//! Messages arrive whole, once and in order, and a full queue says so.

use std::time::Duration;

use kernel_rt::{Actors, Delivery, Device, f16};
use tests::resident::queues::*;
use tests::resident::shapes::{CountAbove, Mixed, Negate, Ping, SIDE_RIGHT};

use crate::sources::queues::checksum;
use crate::{last_replies, on_cpu_and_cuda, on_these_and_cuda, reply};

/// They pass all three kinds of queue. Every queue's numbers wrap after two laps.
#[test]
fn a_million_messages_pass_through_rings_of_eight() {
    const COUNT: u32 = 1_000_000;
    on_these_and_cuda(vec![Device::cpu()], |device| {
        let mut relay = Relay {}.start(device, &Actors::new(2).capacity(8).routes([(0, 1)]))?;
        let mut sent = 0;
        for number in 0..COUNT {
            while sent < COUNT
                && relay.send(0, &Numbered { number: sent, checksum: checksum(sent, 0) })? == Delivery::Sent
            {
                sent += 1;
            }
            assert_eq!(reply(&mut relay)?.message, Numbered { number, checksum: checksum(number, 2) });
        }
        assert_eq!(last_replies(relay)?, []);
        Ok(())
    });
}

#[test]
fn each_queue_takes_exactly_its_capacity() {
    on_cpu_and_cuda(|device| {
        let mut cells = device.zeroed(1)?;
        for capacity in [1, 5, 8] {
            let actors = Actors::new(1).capacity(capacity).routes([(0, 0)]);
            let mut obey = Obey { cells: &mut cells }.start(device, &actors)?;
            assert_eq!(obey.send(0, &Order { kind: FILL_OWN_INBOX, number: 0 })?, Delivery::Sent);
            assert_eq!(reply(&mut obey)?.message, capacity);

            // The actor is held up by the replies that are not taken.
            assert_eq!(obey.send(0, &Order { kind: COUNT_UP, number: capacity + 2 })?, Delivery::Sent);
            assert_eq!(reply(&mut obey)?.message, 0);
            for sent in 0..capacity + 3 {
                let expected = if sent < capacity { Delivery::Sent } else { Delivery::Full };
                assert_eq!(obey.send(0, &Order { kind: COUNT_UP, number: 0 })?, expected);
            }
            for number in 1..capacity + 2 {
                assert_eq!(reply(&mut obey)?.message, number);
            }

            drop(obey);

            // A stop takes replies, so the actor must be done before it. It is once it has taken a second request.
            let mut obey = Obey { cells: &mut cells }.start(device, &actors)?;
            assert_eq!(obey.send(0, &Order { kind: FILL_REPLIES, number: 0 })?, Delivery::Sent);
            for _ in 0..=capacity {
                while obey.send(0, &Order { kind: COUNT_UP, number: 0 })? == Delivery::Full {}
            }
            assert!(last_replies(obey)?.into_iter().eq(0..capacity));
        }
        Ok(())
    });
}

#[test]
fn only_declared_routes_lead_anywhere() {
    on_cpu_and_cuda(|device| {
        // The first actor has more inboxes than invocations.
        let leads = |from: usize, to: usize| to == 0 || (from * 7 + to * 3).is_multiple_of(5);
        let routes = (0..20).flat_map(|from| (0..20).map(move |to| (from, to))).filter(|&(from, to)| leads(from, to));
        let mut cells = device.zeroed(1)?;
        let mut obey = Obey { cells: &mut cells }.start(device, &Actors::new(20).routes(routes))?;
        let order = Order { kind: FIND_ROUTES, number: 0 };
        assert_eq!(obey.send(20, &order)?, Delivery::NoRoute);
        for from in 0..20 {
            assert_eq!(obey.send(from, &order)?, Delivery::Sent);
            let (found, expected) = (reply(&mut obey)?, (0..20).map(|to| u32::from(leads(from, to)) << to).sum());
            assert_eq!((found.actor, found.message), (from, expected));
        }
        Ok(())
    });
}

#[test]
fn an_actor_wakes_after_a_long_silence_and_can_wait_for_more() {
    on_cpu_and_cuda(|device| {
        let mut cells = device.zeroed(1)?;
        let mut obey = Obey { cells: &mut cells }.start(device, &Actors::new(1))?;
        for number in [3, 4] {
            assert_eq!(obey.recv_timeout(Duration::from_millis(30))?, None);
            assert_eq!(obey.send(0, &Order { kind: AWAIT_NEXT, number })?, Delivery::Sent);
        }
        assert_eq!(reply(&mut obey)?.message, 4);
        assert_eq!(obey.try_recv()?, None);
        Ok(())
    });
}

#[test]
fn a_message_of_any_shape_is_its_codec() {
    on_cpu_and_cuda(|device| {
        let mixed = |sign: f32| Mixed {
            byte: sign as i8 * 100,
            half: f16::from_f32(sign * 1.5),
            bytes: if sign > 0.0 { [1, 200, 3] } else { [3, 200, 1] },
            flag: sign > 0.0,
            point: [sign, 2.0 * sign, -3.0 * sign],
            wide: f64::from(sign) * 1e200,
            long: sign as i64 * 0x1234_5678_9abc,
            turn: [[1.0, 2.0], [3.0, 4.0]],
        };
        let mut negate = Negate {}.start(device, &Actors::new(1))?;
        for sign in [1.0, -1.0] {
            assert_eq!(negate.send(0, &mixed(sign))?, Delivery::Sent);
            assert_eq!(reply(&mut negate)?.message, mixed(-sign));
        }
        drop(negate);

        let mut ping = Ping {}.start(device, &Actors::new(1))?;
        assert_eq!(ping.send(0, &())?, Delivery::Sent);
        assert_eq!((last_replies(ping)?, SIDE_RIGHT), (vec![SIDE_RIGHT], 5));

        let mut count = CountAbove { limit: &249.5 }.start(device, &Actors::new(1).capacity(2))?;
        for round in 1..=20 {
            assert_eq!(count.send(0, &std::array::from_fn(|at| ((at + 37 * round) % 256) as f32))?, Delivery::Sent);
            assert_eq!(reply(&mut count)?.message, 6 * round as u8);
        }
        Ok(())
    });
}
