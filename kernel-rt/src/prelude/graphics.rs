//! What vertex and fragment stages take and give, and textures. Only a launch or a draw makes those that have methods.

use std::convert::Infallible;
use std::marker::PhantomData;

use super::vector::Vector4;
use super::{IVec2, UVec2, Vec2, Vec4};

/// One invocation of a vertex stage.
#[derive(Clone, Copy, Debug)]
pub struct Vertex(Infallible);

impl Vertex {
    /// The vertex's index in the draw.
    pub fn vertex_index(self) -> u32 {
        match self.0 {}
    }

    /// The instance's index in the draw.
    pub fn instance_index(self) -> u32 {
        match self.0 {}
    }
}

/// One invocation of a fragment stage.
#[derive(Clone, Copy, Debug)]
pub struct Fragment(Infallible);

impl Fragment {
    /// Its centre in pixels from the top left, its depth, and the inverse of its clip position's `w`.
    pub fn position(self) -> Vec4 {
        match self.0 {}
    }

    /// Whether its triangle faces the front.
    pub fn front_facing(self) -> bool {
        match self.0 {}
    }

    /// Throws the fragment away, whatever the stage goes on to return.
    pub fn discard(self) {
        match self.0 {}
    }

    /// How much a value changes from one pixel to the next on the right.
    pub fn dpdx(self, _value: f32) -> f32 {
        match self.0 {}
    }

    /// How much a value changes from one pixel to the next below.
    pub fn dpdy(self, _value: f32) -> f32 {
        match self.0 {}
    }

    /// The sum of the sizes of both changes.
    pub fn fwidth(self, value: f32) -> f32 {
        self.dpdx(value).abs() + self.dpdy(value).abs()
    }
}

/// A stage's parameter that holds attributes from one vertex buffer, or the varyings that the vertex stage gave.
#[derive(Clone, Copy, Debug)]
pub struct In<T>(pub T);

/// A varying that is not interpolated. Integers never are.
#[derive(Clone, Copy, Debug)]
pub struct Flat<T>(pub T);

/// A varying that is interpolated linearly on the screen.
#[derive(Clone, Copy, Debug)]
pub struct NoPerspective<T>(pub T);

/// The part of a fragment stage's result that replaces its depth.
#[derive(Clone, Copy, Debug)]
pub struct Depth(pub f32);

/// A parameter that says how to sample a texture.
#[derive(Clone, Copy, Debug)]
pub struct Sampler(Infallible);

/// A parameter that is a 2D texture to read, as `f32`, `i32` or `u32`.
#[derive(Clone, Copy, Debug)]
pub struct Texture<T>(Infallible, PhantomData<T>);

impl<T> Texture<T> {
    /// The width and height.
    pub fn size(self) -> UVec2 {
        match self.0 {}
    }

    /// One texel, or zeros outside the texture.
    pub fn fetch(self, _at: IVec2) -> Vector4<T> {
        match self.0 {}
    }
}

impl Texture<f32> {
    /// The colour at a place, with 0 and 1 at the edges.
    pub fn sample(self, sampler: Sampler, _at: Vec2) -> Vec4 {
        match sampler.0 {}
    }
}

/// A parameter that is a 2D texture to write, in the format `F`.
#[derive(Clone, Copy, Debug)]
pub struct StorageTexture<F>(Infallible, PhantomData<F>);

impl<F> StorageTexture<F> {
    /// The width and height.
    pub fn size(self) -> UVec2 {
        match self.0 {}
    }

    /// Writes one texel, or nothing outside the texture.
    pub fn store(self, _at: UVec2, _texel: Vec4) {
        match self.0 {}
    }
}

/// The format of a [`StorageTexture`] with four bytes from 0 to 1.
#[derive(Clone, Copy, Debug)]
pub struct Rgba8Unorm;

/// The format of a [`StorageTexture`] with four `f16`s.
#[derive(Clone, Copy, Debug)]
pub struct Rgba16Float;

/// The format of a [`StorageTexture`] with four `f32`s.
#[derive(Clone, Copy, Debug)]
pub struct Rgba32Float;

/// The format of a [`StorageTexture`] with one `f32`.
#[derive(Clone, Copy, Debug)]
pub struct R32Float;
