// Vertex and fragment stages, and textures. A texture or sampler is its number among the entry point's.

struct Vertex;

impl Vertex {
    pub fn vertex_index(self) -> u32;
    pub fn instance_index(self) -> u32;
}

struct Fragment;

impl Fragment {
    pub fn position(self) -> Vec4;
    pub fn front_facing(self) -> bool;
    pub fn discard(self);
    pub fn dpdx(self, value: f32) -> f32;
    pub fn dpdy(self, value: f32) -> f32;

    pub fn fwidth(self, value: f32) -> f32 {
        self.dpdx(value).abs() + self.dpdy(value).abs()
    }
}

struct In<T>(pub T);
struct Flat<T>(pub T);
struct NoPerspective<T>(pub T);
struct Depth(pub f32);

struct Sampler {
    number: u32,
}

struct Texture<T> {
    number: u32,
}

struct StorageTexture<F> {
    number: u32,
}

struct Rgba8Unorm;
struct Rgba16Float;
struct Rgba32Float;
struct R32Float;

fn texture_size(texture: u32) -> UVec2;
fn texture_fetch<T>(texture: u32, at: UVec2) -> Vector<T, 4>;
fn texture_sample(texture: u32, at: Vec2, sampler: u32) -> Vec4;
fn texture_store(texture: u32, at: UVec2, texel: Vec4);

fn has_texel(texture: u32, at: UVec2) -> bool {
    let size = texture_size(texture);
    (at.x < size.x) & (at.y < size.y)
}

impl<T> Texture<T> {
    pub fn size(self) -> UVec2 {
        texture_size(self.number)
    }

    pub fn fetch(self, at: IVec2) -> Vector<T, 4> {
        let at = at.as_uvec2();
        if has_texel(self.number, at) { texture_fetch::<T>(self.number, at) } else { Vector::<T, 4>::default() }
    }
}

impl Texture<f32> {
    pub fn sample(self, sampler: Sampler, at: Vec2) -> Vec4 {
        texture_sample(self.number, at, sampler.number)
    }
}

impl<F> StorageTexture<F> {
    pub fn size(self) -> UVec2 {
        texture_size(self.number)
    }

    pub fn store(self, at: UVec2, texel: Vec4) {
        if has_texel(self.number, at) {
            texture_store(self.number, at, texel);
        }
    }
}
