// Resident kernels: the loop around a handler, its queues and its clock. `kernel-rt/src/resident` is the host's side.
//
// A queue is a ring with one writer and one reader. Each word of a slot has 32 bits of the message, under the message's
// number. So a slot tells by itself whether it is whole, one trip across the bus fetches it, and it needs no fence.
//
// The whole workgroup runs all of this in step, and each invocation has the same `Ledger`.

/// The words of a cache line. Words with different writers lie on different lines.
const LINE: usize = 16;

// An actor's mailbox, in host memory. The host writes the controls, and the actor the next line.
/// Once the host stops: 1 over the number of the first request that it did not send.
const STOP: usize = 0;
/// The host's time in milliseconds, over a bit that says whether it runs on.
const WALL: usize = 1;
const REPLIES_TAKEN: usize = 2;
const CONTROLS: usize = 3;
const REQUESTS_TAKEN: usize = LINE;
const STARTED: usize = LINE + 1;
/// The weights of the messages that its finished handlers sent to actors, less those that they took.
const BALANCE: usize = LINE + 2;

// A route's ring, in device memory.
const SENT: usize = 0;
const TAKEN: usize = LINE;

/// Where the slots start, in both. A mailbox has those of its requests, and then those of its replies.
const SLOTS: usize = 2 * LINE;

// The board, in workgroup memory: the controls and a slot.
const STAMP: usize = CONTROLS;
const PAYLOAD: usize = STAMP + 2;
/// Counted from its end: the latest round in which the slot was not whole, and the timer at the latest fetch.
const MISSED: usize = 1;
const TIMER: usize = 2;

/// How often an idle actor looks before it may sleep.
const EAGER_POLLS: u32 = 200;
/// Once the host has stopped: how often a handler may wait for another actor, or reply beyond its queue's capacity.
const PATIENCE: u32 = 1000;

/// The user's kernel.
fn handler<A>(actor: A);
/// The words in the encoding of a `T`.
fn wire_words<T>() -> usize;
/// These two keep 32 bits in each word.
fn to_wire<T>(words: &mut [u64], value: T);
fn from_wire<T>(words: &[u64]) -> T;
/// `workgroup_uniform_load` of a whole array.
fn snapshot(words: &[u64]) -> &[u64];
/// The device's own time in nanoseconds.
fn timer() -> u64;
fn signal_yield();
fn signal_park();
fn signal_wake();

enum Delivery {
    Sent,
    Full,
    NoRoute,
}

struct Envelope<T> {
    pub message: T,
    pub sender: Option<usize>,
    pub stamp: u64,
}

struct Actor<In, Out> {
    post: Post,
    envelope: Envelope<In>,
    reply: PhantomData<Out>,
}

impl<In, Out> Actor<In, Out> {
    pub fn id(self) -> usize {
        self.post.t.group_index()
    }

    pub fn count(self) -> usize {
        self.post.actors()
    }

    pub fn message(self) -> In {
        self.envelope.message
    }

    pub fn envelope(self) -> Envelope<In> {
        self.envelope
    }

    pub fn now(self) -> u64 {
        self.post.ledger.clock
    }

    pub fn tick(self) -> u64 {
        self.post.tick()
    }

    pub fn emit(self, reply: Out) -> Delivery {
        self.post.to_host(reply)
    }

    pub fn send(self, to: usize, message: In) -> Delivery {
        match self.post.route_to(to) {
            Some(route) => self.post.along(route, to, message),
            None => Delivery::NoRoute,
        }
    }

    pub fn inbox_is_empty(self) -> bool {
        self.post.find_or_stall().is_none()
    }

    pub fn try_recv(self) -> Option<Envelope<In>> {
        match self.post.find_or_stall() {
            Some(inbox) => Some(self.post.open(inbox)),
            None => None,
        }
    }
}

struct Broadcast<In, Out> {
    actor: Actor<In, Out>,
}

impl<In, Out> Broadcast<In, Out> {
    pub fn message(self) -> In {
        self.actor.message()
    }

    pub fn envelope(self) -> Envelope<In> {
        self.actor.envelope()
    }

    pub fn now(self) -> u64 {
        self.actor.now()
    }

    pub fn tick(self) -> u64 {
        self.actor.tick()
    }

    pub fn emit(self, reply: Out) -> Delivery {
        self.actor.emit(reply)
    }
}

/// What an actor keeps count of. Counts of messages wrap.
#[derive(Default)]
struct Ledger {
    requests: u32,
    replies: u32,
    replies_taken: u32,
    /// The inbox that is served first.
    turn: usize,
    round: u32,
    balance: u32,
    clock: u64,
    /// The last `WALL`, and the timer when it was first seen.
    wall: u64,
    wall_seen: u64,
    stop: u64,
    /// How often this message's handler found a queue full or empty, and how often since the stop.
    stalls: u32,
    late_stalls: u32,
    late_replies: u32,
}

/// An actor's queues. Its inboxes are its incoming routes in order, and last the host.
struct Post {
    t: Thread,
    is_broadcast: bool,
    capacity: u32,
    /// The slots of a ring, a power of two.
    slots: u32,
    /// The words that a request fills.
    request_words: usize,
    mailbox: &[AtomicU64],
    /// The weight of each actor. For each and one more, the first route that leads to it. The sender of each route.
    routes: &[u32],
    rings: &[AtomicU64],
    board: &mut [u64],
    note: &mut u64,
    nearest: &AtomicU32,
    ledger: &mut Ledger,
}

/// `settings` are the capacity, the slots of a ring, and the number of the first message.
fn reside<In, Out>(
    is_broadcast: bool,
    settings: UVec3,
    routes: &[u32],
    mailboxes: &[AtomicU64],
    rings: &[AtomicU64],
    board: &mut [u64],
    note: &mut u64,
    nearest: &AtomicU32,
) {
    let (t, request_words) = (Thread, 2 + wire_words::<In>());
    let size = SLOTS + settings.y as usize * (slot_size(request_words) + slot_size(2 + wire_words::<Out>()));
    let (mailbox, ledger) = (window(mailboxes, t.group_index() * size, size), &mut Ledger::default());
    let (capacity, slots) = (settings.x, settings.y);
    let post = Post { t, is_broadcast, capacity, slots, request_words, mailbox, routes, rings, board, note, nearest, ledger };
    // Taken through `agree`, so that stamps and what `emit` gives count as differing between workgroups.
    let first = post.agree(settings.z as u64) as u32;
    (post.ledger.requests, post.ledger.replies, post.ledger.replies_taken) = (settings.z, first, first);
    post.ledger.clock = post.agree(0);
    post.publish(mailbox, STARTED, 1);
    loop {
        let inbox = post.await_mail();
        // Read again, as only the board counts as the same in the whole grid.
        if post.is_finished(snapshot(post.board)[STOP]) {
            break;
        }
        (post.ledger.stalls, post.ledger.late_stalls, post.ledger.late_replies) = (0, 0, 0);
        let actor = Actor::<In, Out> { post, envelope: post.open(inbox), reply: PhantomData };
        if is_broadcast { handler(Broadcast { actor }) } else { handler(actor) }
        post.publish(mailbox, BALANCE, post.ledger.balance);
    }
}

/// Slots do not share the host's cache lines.
fn slot_size(words: usize) -> usize {
    words.next_multiple_of(8)
}

impl Post {
    fn actors(self) -> usize {
        self.t.group_count().x as usize
    }

    fn invocations(self) -> usize {
        self.t.group_size().element_product() as usize
    }

    /// The first invocation's value.
    fn agree(self, value: u64) -> u64 {
        if self.t.local_index() == 0 {
            *self.note = value;
        }
        self.t.workgroup_uniform_load(self.note)
    }

    fn publish(self, words: &[AtomicU64], at: usize, count: u32) {
        if self.t.local_index() == 0 {
            element(words, at).store(count as u64, Relaxed);
        }
    }

    /// Moves the clock past its own last stamp, `received`, and the wall time at which the timer read `timer`.
    fn advance(self, received: u64, timer: u64) -> u64 {
        // A GPU has no instruction that divides. This is a millionth, to within a millionth, for up to 17 years.
        let elapsed = (timer.saturating_sub(self.ledger.wall_seen) >> 15) * 1_099_511 >> 25;
        let wall = (self.ledger.wall >> 1) + (self.ledger.wall & 1) * elapsed;
        self.ledger.clock = (self.ledger.clock.max(received) + 1).max(wall << 16);
        self.ledger.clock
    }

    fn tick(self) -> u64 {
        self.advance(0, self.agree(timer()))
    }

    fn slot(self, number: u32, words: usize) -> usize {
        SLOTS + (number & (self.slots - 1)) as usize * slot_size(words)
    }

    /// Copies the words `from..to` of the board from the controls and a slot, and notes if the slot was not whole.
    fn fetch(self, memory: &[AtomicU64], from: usize, to: usize, number: u32) {
        let (slot, end) = (self.slot(number, self.request_words), self.board.len());
        let mut is_whole = true;
        self.ledger.round += 1;
        // One load for all: those of one invocation would cross the bus one after the other.
        for part in 0..(to - from).div_ceil(self.invocations()) {
            let at = from + part * self.invocations() + self.t.local_index();
            if at < to && is_whole {
                let word = element(memory, if at < STAMP { at } else { slot + at - STAMP }).load(Relaxed);
                *element_mut(self.board, at) = word;
                is_whole = at < STAMP || (word >> 32) as u32 == number;
            }
        }
        if !is_whole {
            *element_mut(self.board, end - MISSED) = self.ledger.round as u64;
        }
        if self.t.local_index() == 0 {
            *element_mut(self.board, end - TIMER) = timer();
        }
    }

    /// Reads the controls, and that many words of the next request. Returns whether they were all there.
    fn look(self, words: usize) -> bool {
        self.fetch(self.mailbox, 0, STAMP + words, self.ledger.requests);
        let (seen, end) = (snapshot(self.board), self.board.len());
        (self.ledger.stop, self.ledger.replies_taken) = (seen[STOP], seen[REPLIES_TAKEN] as u32);
        if seen[WALL] != self.ledger.wall {
            (self.ledger.wall, self.ledger.wall_seen) = (seen[WALL], *element(seen, end - TIMER));
        }
        *element(seen, end - MISSED) as u32 != self.ledger.round
    }

    fn is_finished(self, stop: u64) -> bool {
        stop == 1 << 32 | self.ledger.requests as u64
    }

    /// The first route to an actor, and how many there are.
    fn incoming(self, actor: usize) -> (usize, usize) {
        let (first, end) = (*element(self.routes, self.actors() + actor), *element(self.routes, self.actors() + actor + 1));
        (first as usize, if self.is_broadcast { 0 } else { (end - first) as usize })
    }

    fn sender_of(self, route: usize) -> usize {
        *element(self.routes, 2 * self.actors() + 1 + route) as usize
    }

    fn ring(self, route: usize) -> &[AtomicU64] {
        let size = SLOTS + self.slots as usize * slot_size(self.request_words);
        window(self.rings, route * size, size)
    }

    fn route_to(self, to: usize) -> Option<usize> {
        let (first, count) = if to < self.actors() { self.incoming(to) } else { (0, 0) };
        let (own, mut low, mut high) = (self.t.group_index(), first, first + count);
        while low < high {
            let middle = (low + high) / 2;
            if self.sender_of(middle) < own { low = middle + 1 } else { high = middle }
        }
        (low < first + count && self.sender_of(low) == own).then_some(low)
    }

    /// The next inbox in turn that has a message.
    fn find(self) -> Option<usize> {
        let ((first, host), has_request) = (self.incoming(self.t.group_index()), self.look(self.request_words));
        if self.is_broadcast || host == 0 {
            return has_request.then_some(0);
        }
        let (turn, mut inbox) = (self.ledger.turn, self.t.local_index());
        while inbox <= host {
            let mut has_mail = has_request;
            if inbox < host {
                let ring = self.ring(first + inbox);
                has_mail = element(ring, SENT).load(Relaxed) != element(ring, TAKEN).load(Relaxed);
                if has_mail {
                    self.t.fence(Scope::Device);
                }
            }
            if has_mail {
                // The inboxes from `turn` on come before the others.
                self.nearest.fetch_max(!(inbox as u32 | ((inbox < turn) as u32) << 30), Relaxed);
            }
            inbox += self.invocations();
        }
        self.t.barrier();
        let nearest = self.agree(if self.t.local_index() == 0 { self.nearest.swap(0, Relaxed) as u64 } else { 0 }) as u32;
        (nearest != 0).then_some((!nearest & !(1 << 30)) as usize)
    }

    fn find_or_stall(self) -> Option<usize> {
        let found = self.find();
        if found.is_none() {
            self.stall();
        }
        found
    }

    /// Waits for a message, or for the end.
    fn await_mail(self) -> usize {
        let mut polls = 0;
        loop {
            let found = self.find();
            if found.is_some() || self.is_finished(self.ledger.stop) {
                break found.unwrap_or(0);
            }
            polls = (polls + 1) % EAGER_POLLS;
            if polls == 0 { signal_park() } else { signal_yield() }
        }
    }

    /// Takes the message that `find` found. Its slot is free once the words are on the board.
    fn open<T>(self, inbox: usize) -> Envelope<T> {
        let (first, host) = self.incoming(self.t.group_index());
        let is_request = self.is_broadcast || inbox == host;
        if is_request {
            self.ledger.requests += 1;
            self.publish(self.mailbox, REQUESTS_TAKEN, self.ledger.requests);
        } else {
            let ring = self.ring(first + inbox);
            let number = self.agree(element(ring, TAKEN).load(Relaxed)) as u32;
            self.fetch(ring, STAMP, STAMP + self.request_words, number);
            self.t.barrier();
            self.publish(ring, TAKEN, number + 1);
        }
        self.ledger.turn = inbox + 1;
        self.ledger.balance -= *element(self.routes, self.t.group_index());
        let seen = snapshot(self.board);
        let (stamp, message) = (from_wire(window(seen, STAMP, 2)), from_wire(window(seen, PAYLOAD, wire_words::<T>())));
        self.advance(stamp, *element(seen, self.board.len() - TIMER));
        Envelope { message, sender: if is_request { None } else { Some(self.sender_of(first + inbox)) }, stamp }
    }

    /// Stamps the first invocation's message, and fills a slot.
    fn put<T>(self, memory: &[AtomicU64], slot: usize, number: u32, message: T) {
        let words = 2 + wire_words::<T>();
        if self.t.local_index() == 0 {
            to_wire(window_mut(self.board, PAYLOAD, wire_words::<T>()), message);
        }
        // Its barriers also publish the board.
        let stamp = self.tick();
        for part in 0..words.div_ceil(self.invocations()) {
            let at = part * self.invocations() + self.t.local_index();
            if at < words {
                let bits = if at < 2 { stamp >> (32 * at) } else { *element(self.board, STAMP + at) };
                element(memory, slot + at).store((number as u64) << 32 | bits as u32 as u64, Relaxed);
            }
        }
        self.t.barrier();
    }

    fn is_reply_ring_full(self) -> bool {
        self.ledger.replies - self.ledger.replies_taken >= self.capacity
    }

    fn to_host<T>(self, reply: T) -> Delivery {
        // This also shows the stop to a handler that replies for ever, as `replies_taken` goes stale.
        if self.is_reply_ring_full() {
            self.look(0);
        }
        if self.is_reply_ring_full() {
            // The host makes room until the kernel has ended.
            self.give_way();
            return Delivery::Full;
        }
        self.ledger.late_replies += (self.ledger.stop != 0) as u32;
        if self.ledger.late_replies > self.capacity + PATIENCE {
            fail("the handler was still replying long after its kernel was stopped");
        }
        let (number, requests) = (self.ledger.replies, self.slots as usize * slot_size(self.request_words));
        self.put(self.mailbox, requests + self.slot(number, 2 + wire_words::<T>()), number, reply);
        self.ledger.replies += 1;
        Delivery::Sent
    }

    fn along<T>(self, route: usize, to: usize, message: T) -> Delivery {
        let ring = self.ring(route);
        let counts = self.agree(element(ring, SENT).load(Relaxed) << 32 | element(ring, TAKEN).load(Relaxed));
        let (number, taken) = ((counts >> 32) as u32, counts as u32);
        if number - taken >= self.capacity {
            self.look(0);
            self.stall();
            return Delivery::Full;
        }
        self.put(ring, self.slot(number, self.request_words), number, message);
        // The receiver also sees what this actor wrote to buffers.
        if self.t.local_index() == 0 {
            self.t.fence(Scope::Device);
        }
        self.publish(ring, SENT, number + 1);
        self.ledger.balance += *element(self.routes, to);
        signal_wake();
        Delivery::Sent
    }

    /// A handler that waits for what may never come cannot hold up a stop for good.
    fn stall(self) {
        self.ledger.late_stalls += (self.ledger.stop != 0) as u32;
        if self.ledger.late_stalls > PATIENCE {
            fail("the handler was still waiting for this queue after its kernel was stopped");
        }
        self.give_way();
    }

    /// Lets whoever the handler waits for run, if it tries again and again.
    fn give_way(self) {
        self.ledger.stalls = self.ledger.stalls.saturating_add(1);
        if self.ledger.stalls > 1 {
            signal_yield();
        }
    }
}
