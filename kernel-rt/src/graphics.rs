//! What bindings say of vertex and fragment stages. With the feature `wgpu`, `RenderPipeline` draws with them.

use std::marker::PhantomData;

use crate::backend::Region;
use crate::codec::{Format, Own};
use crate::record::Scalar;
use crate::{Argument, Device, Error, Kernel};

/// What the offsets of uniforms are multiples of, which suits every device.
const UNIFORM_ALIGNMENT: usize = 256;

/// A graphics entry point with its resources. Generated bindings implement this.
pub trait Stage {
    /// The record.
    const RECORD: &'static Kernel;
    /// The vertex attributes, or the varyings that a fragment stage takes.
    const INPUTS: &'static [Varying];
    /// The varyings that a vertex stage gives, or the colour outputs.
    const OUTPUTS: &'static [Varying];
    /// A vertex stage's buffers: one for each argument that has attributes, in order.
    const VERTEX_BUFFERS: &'static [VertexBuffer];

    /// An argument for each of the record's bindings.
    fn arguments(&mut self) -> Vec<Argument<'_>>;
}

/// A value that passes into or out of a stage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Varying {
    /// The name in the source.
    pub name: &'static str,
    /// The location.
    pub location: u32,
    /// The type of its numbers.
    pub scalar: Scalar,
    /// How many there are.
    pub components: u32,
    /// How it is interpolated, as in WGSL's attribute: `perspective, center`.
    pub interpolation: &'static str,
}

impl Varying {
    /// A varying with these fields.
    pub const fn new(
        name: &'static str,
        location: u32,
        scalar: Scalar,
        components: u32,
        interpolation: &'static str,
    ) -> Self {
        Self { name, location, scalar, components, interpolation }
    }
}

/// The layout of a buffer of vertices, which is that of a [`Buffer`](crate::Buffer) of the argument's host type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VertexBuffer {
    /// The bytes from one vertex to the next.
    pub stride: u32,
    /// The location and the offset of each attribute.
    pub attributes: &'static [(u32, u32)],
}

/// Whether a vertex stage gives each varying that a fragment stage takes, with the same type and interpolation.
pub const fn varyings_match(given: &[Varying], taken: &[Varying]) -> bool {
    let [first, rest @ ..] = taken else { return true };
    let mut index = 0;
    while index < given.len() && given[index].location != first.location {
        index += 1;
    }
    index < given.len()
        && given[index].scalar as u8 == first.scalar as u8
        && given[index].components == first.components
        && given[index].interpolation.eq_ignore_ascii_case(first.interpolation)
        && varyings_match(given, rest)
}

/// Values of a graphics stage's uniform, in the layout `F`. Each draw picks one, by a dynamic offset.
pub struct Uniforms<T, F = Own> {
    pub(crate) region: Region,
    format: PhantomData<fn(T, F)>,
}

/// One value of a [`Uniforms`], as picked for a draw.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "wgpu"), expect(dead_code))]
pub struct Pick<'a> {
    pub(crate) region: &'a Region,
    pub(crate) offset: u32,
}

impl Device {
    /// Uploads values for a graphics stage's uniform.
    ///
    /// # Errors
    /// If there are none, or the device has no room.
    pub fn uniforms<T, F: Format<T>>(&self, values: &[T]) -> Result<Uniforms<T, F>, Error> {
        if values.is_empty() {
            return Err(Error::invalid("a uniform needs at least one value"));
        }
        Ok(Uniforms { region: self.upload(&Uniforms::<T, F>::encode(values))?.region, format: PhantomData })
    }
}

impl<T, F: Format<T>> Uniforms<T, F> {
    const STRIDE: usize = F::SIZE.next_multiple_of(UNIFORM_ALIGNMENT);

    fn encode(values: &[T]) -> Vec<u8> {
        let mut bytes = vec![0; values.len() * Self::STRIDE];
        bytes.chunks_mut(Self::STRIDE).zip(values).for_each(|(out, value)| F::write(value, out));
        bytes
    }

    /// Overwrites the values, for whatever is submitted from now on.
    ///
    /// # Errors
    /// If their number differs, or the device failed.
    pub fn write(&mut self, values: &[T]) -> Result<(), Error> {
        let len = self.region.size / Self::STRIDE;
        if values.len() != len {
            return Err(Error::invalid(format!("cannot overwrite {len} uniforms with {}", values.len())));
        }
        self.region.device.backend.write(&self.region, &Self::encode(values))
    }

    /// Picks the value with this index.
    ///
    /// # Errors
    /// If there is none.
    pub fn at(&self, index: usize) -> Result<Pick<'_>, Error> {
        let offset = index.checked_mul(Self::STRIDE).filter(|&offset| offset < self.region.size);
        let offset = offset.and_then(|offset| u32::try_from(offset).ok());
        Ok(Pick {
            region: &self.region,
            offset: offset.ok_or_else(|| Error::invalid(format!("there is no uniform {index}")))?,
        })
    }
}

/// Implements [`Stage`] in generated bindings.
#[doc(hidden)]
#[macro_export]
macro_rules! graphics_stage {
    ($name:ty, $this:ident => $arguments:expr, inputs: $inputs:expr, outputs: $outputs:expr, buffers: $buffers:expr $(,)?) => {
        const _: () = {
            #[allow(unused_imports)]
            use $crate::{graphics::{Varying, VertexBuffer}, record::Scalar};
            impl $crate::graphics::Stage for $name {
                const RECORD: &'static $crate::Kernel = Self::KERNEL;
                const INPUTS: &'static [Varying] = &$inputs;
                const OUTPUTS: &'static [Varying] = &$outputs;
                const VERTEX_BUFFERS: &'static [VertexBuffer] = &$buffers;

                fn arguments(&mut $this) -> ::std::vec::Vec<$crate::Argument<'_>> {
                    ::std::vec::Vec::from($arguments)
                }
            }
        };
    };
}
