use kernel_rt::prelude::*;

pub struct Token {
    pub hops_left: u32,
    /// The last holder's stamp as it got the token.
    pub received: u64,
}

pub struct Finish {
    pub hops: u32,
    pub received: u64,
    pub ticked: u64,
}

/// Passes a token round, and counts its hops in a cell that all actors share.
#[kernel]
fn circle(t: Thread, actor: Actor<Token, Finish>, hops: &mut u32) {
    let (Envelope { message: token, sender, stamp }, received) = (actor.envelope(), actor.now());
    assert!(token.received < stamp && stamp < received);
    assert!(sender.is_none() || sender == Some((actor.id() + actor.count() - 1) % actor.count()));
    if t.local_index() == 40 {
        *hops += 1;
    }
    t.barrier();
    if token.hops_left == 0 {
        let _ = actor.emit(Finish { hops: *hops, received, ticked: actor.tick() });
    } else {
        let next = Token { hops_left: token.hops_left - 1, received };
        assert!(actor.send((actor.id() + 1) % actor.count(), next) == Delivery::Sent);
    }
}
