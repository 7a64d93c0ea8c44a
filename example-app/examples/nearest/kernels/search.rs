use kernel_rt::prelude::*;

/// A search on its way through the actors, with the best that they have found so far.
#[derive(Clone, Copy)]
pub struct Search {
    pub target: Vec2,
    pub nearest: u32,
    pub squared_distance: f32,
}

/// Each actor looks through its share of the points, and passes the search on. The last one answers the host.
#[kernel(workgroup = 32)]
fn scan(t: Thread, actor: Actor<Search, Search>, points: &[Vec2]) {
    let mut search = actor.message();
    for index in (t.global_index()..points.len()).step_by(32 * actor.count()) {
        let squared_distance = points[index].distance_squared(search.target);
        if squared_distance < search.squared_distance {
            (search.nearest, search.squared_distance) = (index as u32, squared_distance);
        }
    }
    let least = t.subgroup_min(search.squared_distance);
    search.nearest = t.subgroup_min(if search.squared_distance == least { search.nearest } else { u32::MAX });
    search.squared_distance = least;

    if actor.id() + 1 < actor.count() {
        while actor.send(actor.id() + 1, search) == Delivery::Full {}
    } else {
        while actor.emit(search) == Delivery::Full {}
    }
}
