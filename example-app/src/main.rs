//! Renders a Julia set, gives it a glow, and writes it to `julia.png`, or to the path that is its argument.

#![forbid(unsafe_code)]

use std::error::Error;
use std::fs::File;
use std::io::BufWriter;
use std::path::{Path, PathBuf};
use std::time::Instant;

use kernel_rt::{Device, Grid};

mod kernels {
    include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
}
use kernels::blur::{MainColumns, MainRows};
use kernels::develop::{Develop, Film};
use kernels::julia::{Render, View};
use kernels::shared::canvas::Canvas;

const VIEW: View = View { seed: [-0.7885, 0.1476], span: 2.0 };
const FILM: Film = Film { glow: 0.8, exposure: 1.2 };

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args_os().nth(1).map_or_else(|| PathBuf::from("julia.png"), PathBuf::from);
    let canvas = Canvas { width: 1280, height: 720 };
    let device = Device::best_for(kernels::ALL)?;
    println!("device: {device}");
    write_png(&path, &canvas, &draw(&device, &canvas)?)?;
    println!("wrote {}", path.display());
    Ok(())
}

/// The picture, as four bytes of RGBA in each `u32`.
fn draw(device: &Device, canvas: &Canvas) -> Result<Vec<u32>, kernel_rt::Error> {
    let count = (canvas.width * canvas.height) as usize;
    let (mut light, mut streaks, mut glow) = (device.zeroed(count)?, device.zeroed(count)?, device.zeroed(count)?);
    let mut pixels = device.zeroed(count)?;
    let grid = Grid::threads([canvas.width, canvas.height]);

    timed(device, "render", || Render { canvas, view: &VIEW, light: &mut light }.launch(device, grid))?;
    timed(device, "blur", || {
        MainRows { canvas, sharp: &light, soft: &mut streaks }.launch(device, grid)?;
        MainColumns { canvas, sharp: &streaks, soft: &mut glow }.launch(device, grid)
    })?;
    let develop = Develop { film: &FILM, sharp: &light, soft: &glow, pixels: &mut pixels };
    timed(device, "develop", || develop.launch(device, Grid::threads(count)))?;
    pixels.to_vec()
}

/// Runs some launches to their end, and prints how long they took.
fn timed(
    device: &Device,
    name: &str,
    launches: impl FnOnce() -> Result<(), kernel_rt::Error>,
) -> Result<(), kernel_rt::Error> {
    let start = Instant::now();
    launches()?;
    device.wait()?;
    println!("{name:>8}: {:7.2} ms", start.elapsed().as_secs_f64() * 1e3);
    Ok(())
}

fn write_png(path: &Path, canvas: &Canvas, pixels: &[u32]) -> Result<(), Box<dyn Error>> {
    let mut encoder = png::Encoder::new(BufWriter::new(File::create(path)?), canvas.width, canvas.height);
    encoder.set_color(png::ColorType::Rgba);
    encoder.set_compression(png::Compression::Fast);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&kernel_rt::codec::encode_slice(pixels)?)?;
    Ok(writer.finish()?)
}

/// Lets rustc check the Rust kernel, and the tests call its helpers.
#[cfg(test)]
#[path = "../kernels/develop.rs"]
#[allow(unreachable_pub, reason = "`pub` is for the bindings")]
mod develop_source;

#[cfg(test)]
mod tests {
    use kernel_rt::prelude::vec3;

    use super::*;

    #[test]
    fn light_of_any_strength_fits_in_a_pixel() {
        assert_eq!(develop_source::pixel_of(vec3(0.0, 1.0 / 3.0, 1e9)).to_le_bytes(), [0, 128, 255, 255]);
    }

    /// A Julia set looks the same after half a turn.
    #[test]
    fn the_picture_is_symmetric_and_not_blank() -> Result<(), kernel_rt::Error> {
        let pixels = draw(&Device::best_for(kernels::ALL)?, &Canvas { width: 150, height: 90 })?;
        let green: Vec<_> = pixels.iter().map(|pixel| pixel.to_le_bytes()[1]).collect();
        assert!(green.iter().zip(green.iter().rev()).all(|(a, b)| a.abs_diff(*b) <= 1));
        assert!(green.iter().any(|&it| it < 40) && green.iter().any(|&it| it > 160));
        Ok(())
    }
}
