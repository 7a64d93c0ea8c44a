//! Kernels that copy each field to a slot of its own, so that a device confirms the codecs.

use kernel_rt::prelude::*;

#[derive(Clone, Copy)]
pub struct Camera {
    pub near: f32,
    pub eye: Vec3,
    pub frame: u32,
    pub view: Mat4,
}

#[derive(Clone, Copy)]
pub struct Skew {
    pub tall: Mat2x4,
    pub wide: Mat4x2,
    pub weights: [f32; 6],
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Off,
    On = 7,
}

#[derive(Clone, Copy)]
pub struct Pair<T>(pub T, pub T);

#[derive(Clone, Copy)]
pub struct Mixed {
    pub enabled: bool,
    pub inner: Pair<f32>,
    pub mode: Mode,
    pub pairs: [Pair<Vec2>; 2],
    pub square: Mat2,
    pub turn: Mat3,
    pub others: Others,
}

#[derive(Clone, Copy)]
pub struct Others {
    pub a: Mat2x3,
    pub b: Mat3x2,
    pub c: Mat3x4,
    pub d: Mat4x3,
}

struct Echo<'a> {
    out: &'a mut [f32],
    len: usize,
}

impl Echo<'_> {
    fn list(&mut self, values: &[f32]) {
        self.out[self.len..][..values.len()].copy_from_slice(values);
        self.len += values.len();
    }

    fn columns<const R: usize, const C: usize>(&mut self, columns: [[f32; R]; C]) {
        for column in &columns {
            self.list(column);
        }
    }

    fn mixed(&mut self, mixed: &Mixed) {
        let Mixed { enabled, inner: Pair(first, second), mode, square, turn, others, .. } = *mixed;
        self.list(&[f32::from(enabled), first, second, if mode == Mode::On { 7.0 } else { 0.0 }]);
        for Pair(a, b) in mixed.pairs {
            self.list(&[a.x, a.y, b.x, b.y]);
        }
        self.columns(square.to_cols_array_2d());
        self.columns(turn.to_cols_array_2d());
        self.columns(others.a.to_cols_array_2d());
        self.columns(others.b.to_cols_array_2d());
        self.columns(others.c.to_cols_array_2d());
        self.columns(others.d.to_cols_array_2d());
    }
}

/// Echoes the uniforms, and then `stored`, which it overwrites with `mixed`.
#[kernel(workgroup = 1)]
pub fn echo(camera: Camera, skew: Skew, mixed: Mixed, bare: [Vec2; 2], stored: &mut Mixed, out: &mut [f32]) {
    let mut echo = Echo { out, len: 0 };
    echo.list(&[camera.near, camera.eye.x, camera.eye.y, camera.eye.z, camera.frame as f32]);
    echo.columns(camera.view.to_cols_array_2d());
    echo.columns(skew.tall.to_cols_array_2d());
    echo.columns(skew.wide.to_cols_array_2d());
    echo.list(&skew.weights);
    echo.columns([bare[0].to_array(), bare[1].to_array()]);
    echo.mixed(&mixed);
    echo.mixed(stored);
    *stored = mixed;
}

#[derive(Clone, Copy)]
pub struct Sample {
    pub tag: u8,
    pub level: i16,
    pub gain: f32,
    pub half: f16,
}

/// Neighbouring invocations write neighbouring bytes.
#[kernel]
pub fn narrow(t: Thread, bytes: &mut [u8], signed: &[i8], brains: &mut [bf16], samples: &mut [Sample]) {
    let i = t.global_index();
    if i < bytes.len() {
        bytes[i] = bytes[i].wrapping_add_signed(signed[i]);
        brains[i] = bf16::from_f32(f32::from(signed[i]) + bytes.len() as f32);
        let Sample { tag, level, gain, half } = samples[i];
        samples[i] = Sample { tag: !tag, level: -level, gain: gain + half.to_f32(), half: half + half };
    }
}
