//! Turns light into pixels.

use kernel_rt::prelude::*;

/// How light becomes a picture.
pub struct Film {
    /// The share of the blurred image that is added as a glow.
    pub glow: f32,
    /// The factor on all light.
    pub exposure: f32,
}

/// The four bytes of RGBA that show this much light.
pub fn pixel_of(light: Vec3) -> u32 {
    let mut bytes = [u8::MAX; 4];
    for (byte, channel) in bytes.iter_mut().zip(light.to_array()) {
        *byte = ((channel / (1.0 + channel)).sqrt() * 255.0 + 0.5) as u8;
    }
    u32::from_le_bytes(bytes)
}

/// Adds the glow, and packs each pixel.
#[kernel(workgroup = 256)]
pub fn develop(t: Thread, film: Film, sharp: &[Vec4], soft: &[Vec4], pixels: &mut [u32]) {
    let i = t.global_index();
    if i < pixels.len() {
        pixels[i] = pixel_of((sharp[i] + film.glow * soft[i]).xyz() * film.exposure);
    }
}
