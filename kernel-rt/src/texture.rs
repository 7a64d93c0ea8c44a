//! Two-dimensional textures, and the samplers that read them.
//!
//! On a device with no textures of its own, one is a buffer of `[u32; 4]`: its width and height, and then the bits of
//! each texel's four values, row by row. So a kernel's code is the same for every format.

use std::fmt;

use crate::backend::Region;
use crate::codec::{decode_slice, encode_slice};
use crate::{Codec, Device, Error, ErrorKind, f16};

/// The format of a [`Texture`]'s texels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each is named as in WebGPU")]
pub enum TexelFormat {
    R8Unorm,
    Rg8Unorm,
    Rgba8Unorm,
    Rgba8Snorm,
    Rgba8Uint,
    Rgba8Sint,
    Rgba16Float,
    R32Float,
    R32Uint,
    R32Sint,
    Rg32Float,
    Rgba32Float,
    Rgba32Uint,
    Rgba32Sint,
}

/// How one channel is stored.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Channel {
    Unorm8,
    Snorm8,
    Uint8,
    Sint8,
    Float16,
    Float32,
    Uint32,
    Sint32,
}

impl Channel {
    fn bytes(self) -> usize {
        match self {
            Self::Unorm8 | Self::Snorm8 | Self::Uint8 | Self::Sint8 => 1,
            Self::Float16 => 2,
            Self::Float32 | Self::Uint32 | Self::Sint32 => 4,
        }
    }

    /// The type as which a kernel sees it.
    fn scalar(self) -> &'static str {
        match self {
            Self::Uint8 | Self::Uint32 => "u32",
            Self::Sint8 | Self::Sint32 => "i32",
            _ => "f32",
        }
    }

    fn widen(self, bytes: &[u8]) -> u32 {
        let mut word = [0; 4];
        word[..bytes.len()].copy_from_slice(bytes);
        let bits = u32::from_le_bytes(word);
        match self {
            Self::Unorm8 => (bits as f32 / 255.0).to_bits(),
            Self::Snorm8 => (f32::from(bits as i8) / 127.0).max(-1.0).to_bits(),
            Self::Sint8 => i32::from(bits as i8) as u32,
            Self::Float16 => f16::from_bits(bits as u16).to_f32().to_bits(),
            _ => bits,
        }
    }

    fn narrow(self, bits: u32, out: &mut [u8]) {
        let value = f32::from_bits(bits);
        let narrow = match self {
            Self::Unorm8 => (value * 255.0).round() as u32,
            Self::Snorm8 => (value * 127.0).round() as i32 as u32,
            Self::Float16 => f16::from_f32(value).to_bits().into(),
            _ => bits,
        };
        out.copy_from_slice(&narrow.to_le_bytes()[..out.len()]);
    }
}

impl TexelFormat {
    fn channels(self) -> (usize, Channel) {
        match self {
            Self::R8Unorm => (1, Channel::Unorm8),
            Self::Rg8Unorm => (2, Channel::Unorm8),
            Self::Rgba8Unorm => (4, Channel::Unorm8),
            Self::Rgba8Snorm => (4, Channel::Snorm8),
            Self::Rgba8Uint => (4, Channel::Uint8),
            Self::Rgba8Sint => (4, Channel::Sint8),
            Self::Rgba16Float => (4, Channel::Float16),
            Self::R32Float => (1, Channel::Float32),
            Self::R32Uint => (1, Channel::Uint32),
            Self::R32Sint => (1, Channel::Sint32),
            Self::Rg32Float => (2, Channel::Float32),
            Self::Rgba32Float => (4, Channel::Float32),
            Self::Rgba32Uint => (4, Channel::Uint32),
            Self::Rgba32Sint => (4, Channel::Sint32),
        }
    }

    /// The size of a texel, as the host writes and reads it.
    pub fn bytes(self) -> usize {
        let (count, channel) = self.channels();
        count * channel.bytes()
    }

    /// Whether it can be bound as a texture of this WGSL type.
    pub(crate) fn fits(self, ty: &str) -> bool {
        let name = format!("{self:?}").to_lowercase();
        ty == format!("texture_2d<{}>", self.channels().1.scalar())
            || ty.starts_with(&format!("texture_storage_2d<{name},"))
    }

    /// The values that a kernel sees in a texel. Channels that it lacks are 0, and alpha is 1.
    fn widen(self, texel: &[u8]) -> [u32; 4] {
        let channel = self.channels().1;
        let mut values = [0, 0, 0, if channel.scalar() == "f32" { 1f32.to_bits() } else { 1 }];
        values.iter_mut().zip(texel.chunks(channel.bytes())).for_each(|(value, bytes)| *value = channel.widen(bytes));
        values
    }
}

/// An image on a [`Device`], which kernels fetch from, sample or store to.
pub struct Texture {
    pub(crate) region: Region,
    /// `None` for a program's own wgpu texture.
    pub(crate) format: Option<TexelFormat>,
    pub(crate) size: [u32; 2],
    /// Whether the device has textures of its own.
    pub(crate) is_native: bool,
}

/// The bytes of a texel, or of the header, in a texture that is a buffer.
const WIDE_TEXEL: usize = 16;

impl Device {
    /// A texture of this width and height, whose bytes are all zero.
    ///
    /// # Errors
    /// If it is empty, or too large for the device.
    pub fn texture(&self, format: TexelFormat, size: [u32; 2]) -> Result<Texture, Error> {
        let texels = usize::try_from(u64::from(size[0]) * u64::from(size[1])).unwrap_or(usize::MAX);
        if texels == 0 {
            return Err(Error::invalid("a texture cannot be empty"));
        }
        if let Some(memory) = self.backend.allocate_texture(format, size)? {
            let region = self.whole::<u8>(memory, texels * format.bytes()).region;
            return Ok(Texture { region, format: Some(format), size, is_native: true });
        }
        if texels >= u32::MAX as usize / WIDE_TEXEL {
            return Err(Error::new(ErrorKind::Limit, format!("a texture of {size:?} texels would take 4 GiB or more")));
        }
        let region = self.zeroed::<[u32; 4]>(texels + 1)?.region;
        let mut texture = Texture { region, format: Some(format), size, is_native: false };
        texture.write(&vec![0u8; texels * format.bytes()])?;
        Ok(texture)
    }
}

impl Texture {
    /// The width and height.
    pub fn size(&self) -> [u32; 2] {
        self.size
    }

    /// The format, and the bytes of all texels in it.
    fn layout(&self) -> Result<(TexelFormat, usize), Error> {
        let format =
            self.format.ok_or_else(|| Error::invalid("a program's own texture is written and read with wgpu"))?;
        Ok((format, self.size[0] as usize * self.size[1] as usize * format.bytes()))
    }

    /// Overwrites all texels, row by row from the top, after the launches so far.
    ///
    /// # Errors
    /// If `values` have more or fewer bytes than the texels, or the device failed.
    pub fn write<T: Codec>(&mut self, values: &[T]) -> Result<(), Error> {
        let (bytes, (format, size)) = (encode_slice(values)?, self.layout()?);
        if bytes.len() != size {
            return Err(Error::invalid(format!(
                "cannot overwrite a texture of {size} bytes with {} bytes",
                bytes.len()
            )));
        }
        let backend = &self.region.device.backend;
        if self.is_native {
            return backend.write(&self.region, &bytes);
        }
        let texels = bytes.chunks(format.bytes()).map(|texel| format.widen(texel));
        let wide: Vec<_> = [[self.size[0], self.size[1], 0, 0]].into_iter().chain(texels).collect();
        backend.write(&self.region, &encode_slice(&wide)?)
    }

    /// Waits for the launches so far, and downloads the texels' bytes as values of `T`, row by row from the top.
    ///
    /// # Errors
    /// If one of those launches faulted, or the device failed.
    pub fn to_vec<T: Codec>(&self) -> Result<Vec<T>, Error> {
        let (format, size) = self.layout()?;
        let mut stored = vec![0; self.region.size];
        self.region.device.backend.read(&self.region, &mut stored)?;
        if self.is_native {
            return Ok(decode_slice(&stored));
        }
        let (channel, mut bytes) = (format.channels().1, vec![0; size]);
        for (texel, wide) in bytes.chunks_mut(format.bytes()).zip(stored.chunks(WIDE_TEXEL).skip(1)) {
            for (out, &bits) in texel.chunks_mut(channel.bytes()).zip(wide.as_chunks().0) {
                channel.narrow(u32::from_le_bytes(bits), out);
            }
        }
        Ok(decode_slice(&bytes))
    }
}

impl fmt::Debug for Texture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Texture").field("format", &self.format).field("size", &self.size).finish()
    }
}

/// How a sampler reads between the centres of texels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Filter {
    /// It takes the nearest.
    #[default]
    Nearest,
    /// It blends the four around.
    Linear,
}

/// How a sampler reads outside a texture.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Wrap {
    /// The edge goes on.
    #[default]
    Clamp,
    /// The texture repeats.
    Repeat,
    /// It repeats, every other time as its mirror image.
    Mirror,
}

/// How a kernel samples a texture. It is a plain value, of no device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sampler {
    /// How it reads between texels.
    pub filter: Filter,
    /// How it reads outside the texture, along each axis.
    pub wrap: [Wrap; 2],
}

impl Codec for Sampler {
    const SIZE: usize = 16;

    fn write(&self, out: &mut [u8]) {
        [self.filter as u32, self.wrap[0] as u32, self.wrap[1] as u32, 0].write(out);
    }

    fn read(bytes: &[u8]) -> Self {
        let [filter, u, v, _] = <[u32; 4]>::read(bytes);
        let wrap = [u, v].map(|mode| [Wrap::Clamp, Wrap::Repeat, Wrap::Mirror][mode.min(2) as usize]);
        Self { filter: if filter == 0 { Filter::Nearest } else { Filter::Linear }, wrap }
    }
}
