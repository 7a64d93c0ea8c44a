use kernel_rt::prelude::*;

pub struct Corner {
    pub at: Vec2,
    pub weight: f32,
}

pub struct Border {
    pub width: i32,
}

#[derive(Clone, Copy)]
struct Raster {
    across: f32,
    on_screen: NoPerspective<f32>,
    first: Flat<f32>,
    instance: u32,
}

struct Paints {
    texel: Vec4,
    depth: Depth,
    facts: Vec4,
}

/// Divides by each corner's weight, which moves nothing but bends what is interpolated.
#[vertex]
fn place(v: Vertex, In(corner): In<Corner>, In(gain): In<f32>) -> (Vec4, Raster) {
    let (across, first) = (corner.at.x * gain, Flat(v.vertex_index() as f32));
    let raster = Raster { across, on_screen: NoPerspective(across), first, instance: v.instance_index() };
    (vec4(corner.at.x, corner.at.y, 0.5, 1.0) * corner.weight, raster)
}

/// Shows the picture with a border around it, but for the first pixel.
#[fragment]
fn paint(f: Fragment, In(raster): In<Raster>, border: Border, picture: Texture<f32>) -> Paints {
    let pixel = f.position().truncate().truncate().as_ivec2();
    let facts = vec4(raster.across, raster.on_screen.0, f.dpdx(raster.on_screen.0), raster.first.0 + raster.instance as f32);
    if pixel == IVec2::ZERO || !f.front_facing() {
        f.discard();
    }
    let texel = picture.fetch(pixel - border.width);
    if pixel.x == 7 {
        return Paints { texel, depth: Depth(1.0), facts };
    }
    Paints { texel, depth: Depth(0.25), facts }
}

/// Stretches the picture over the canvas.
#[kernel(workgroup = [4, 4])]
fn stretch(t: Thread, picture: Texture<f32>, picker: Sampler, canvas: StorageTexture<R32Float>) {
    let pixel = t.global_id().truncate();
    let outside = picture.fetch(ivec2(-1, 0)) + picture.fetch(picture.size().as_ivec2());
    canvas.store(pixel, picture.sample(picker, (pixel.as_vec2() + 0.5) / canvas.size().as_vec2()) + outside);
}
