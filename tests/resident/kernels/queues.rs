use kernel_rt::prelude::*;

#[derive(Clone, Copy)]
pub struct Numbered {
    pub number: u32,
    pub checksum: u32,
}

pub fn checksum(number: u32, hop: u32) -> u32 {
    number.wrapping_add(hop).wrapping_mul(0x9e37_79b9).rotate_left(13)
}

/// Checks each message, and passes it to the next actor. The last one passes it to the host.
#[kernel(workgroup = 32)]
fn relay(actor: Actor<Numbered, Numbered>, expected: &mut Shared<[u32; 32]>, t: Thread) {
    let (Numbered { number, checksum: sum }, hop) = (actor.message(), actor.id() as u32);
    assert!(number == expected[t.local_index()] && sum == checksum(number, hop));
    expected[t.local_index()] += 1;
    let next = Numbered { number, checksum: checksum(number, hop + 1) };
    if actor.id() + 1 < actor.count() {
        while actor.send(actor.id() + 1, next) == Delivery::Full {}
    } else {
        while actor.emit(next) == Delivery::Full {}
    }
}

pub const COUNT_UP: u32 = 0;
pub const FILL_REPLIES: u32 = 1;
pub const FILL_OWN_INBOX: u32 = 2;
pub const FIND_ROUTES: u32 = 3;
pub const STORE: u32 = 4;
pub const AWAIT_NEXT: u32 = 5;

#[derive(Clone, Copy)]
pub struct Order {
    pub kind: u32,
    pub number: u32,
}

#[kernel(workgroup = [4, 3])]
fn obey(t: Thread, actor: Actor<Order, u32>, cells: &mut [u32]) {
    let (Order { kind, number }, mut count) = (actor.message(), 0);
    match kind {
        COUNT_UP => {
            for reply in 0..number {
                while actor.emit(reply) == Delivery::Full {}
            }
            return;
        }
        FILL_REPLIES => {
            while actor.emit(count) == Delivery::Sent {
                count += 1;
            }
            return;
        }
        FILL_OWN_INBOX => {
            while actor.send(actor.id(), Order { kind, number: count }) == Delivery::Sent {
                count += 1;
            }
            for expected in 0..count {
                assert!(!actor.inbox_is_empty());
                let Some(own) = actor.try_recv() else { panic!() };
                assert!(own.message.number == expected && own.sender == Some(actor.id()));
            }
            assert!(actor.inbox_is_empty() && actor.try_recv().is_none());
        }
        FIND_ROUTES => {
            for to in 0..32 {
                count |= u32::from(actor.send(to, Order { kind: COUNT_UP, number: 0 }) != Delivery::NoRoute) << to;
            }
        }
        STORE => {
            // The other invocations go on to the reply.
            if t.local_index() == 7 {
                cells[number as usize] += 1;
            }
            count = number;
        }
        _ => {
            while actor.inbox_is_empty() {}
            if let Some(next) = actor.try_recv() {
                count = next.message.number;
            }
        }
    }
    let _ = actor.emit(count);
}
