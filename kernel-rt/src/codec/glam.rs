//! Codecs for glam's vectors and matrices, which lie as the arrays that they stand for.

use glam::{IVec2, IVec3, IVec4, Mat2, Mat3, Mat4, UVec2, UVec3, UVec4, Vec2, Vec3, Vec4};

use super::{Codec, Format, Padded, Plain, Stride};

/// Implements [`Codec`] through a conversion to a type that has one.
macro_rules! like {
    ($ty:ty: $model:ty, $plain:expr, $to:expr, $from:expr) => {
        impl Codec for $ty {
            const SIZE: usize = <$model>::SIZE;
            const PLAIN: Option<Plain<Self>> = $plain;

            #[inline]
            fn write(&self, out: &mut [u8]) {
                <$model as Codec>::write(&$to(self), out);
            }

            #[inline]
            fn read(bytes: &[u8]) -> Self {
                $from(<$model as Codec>::read(bytes))
            }
        }
    };
    (dense $ty:ty: $model:ty, $to:expr, $from:expr) => {
        const _: () = assert!(size_of::<$ty>() == size_of::<$model>());
        // SAFETY: glam lays these types out as their numbers in order, and the equal sizes leave no room for padding.
        like!($ty: $model, Some(unsafe { Plain::new() }), $to, $from);
    };
}

macro_rules! vectors {
    ($($number:ty: $two:ty, $three:ty, $four:ty;)*) => {$(
        like!(dense $two: [$number; 2], <$two>::to_array, <$two>::from_array);
        like!(dense $three: [$number; 3], <$three>::to_array, <$three>::from_array);
        like!(dense $four: [$number; 4], <$four>::to_array, <$four>::from_array);
        like!(Padded<$three>: Padded<[$number; 3]>, None,
            |vector: &Self| Padded(vector.0.to_array()), |array: Padded<_>| Self(<$three>::from_array(array.0)));
    )*};
}

vectors! {
    f32: Vec2, Vec3, Vec4;
    i32: IVec2, IVec3, IVec4;
    u32: UVec2, UVec3, UVec4;
}

macro_rules! matrices {
    ($($matrix:ty: $side:literal),*) => {$(
        like!(dense $matrix: [[f32; $side]; $side], <$matrix>::to_cols_array_2d, |it| Self::from_cols_array_2d(&it));

        impl<const BYTES: usize> Format<$matrix> for Stride<BYTES> {
            const SIZE: usize = BYTES * $side;

            #[inline]
            fn write(matrix: &$matrix, out: &mut [u8]) {
                <Self as Format<[[f32; $side]; $side]>>::write(&matrix.to_cols_array_2d(), out);
            }

            #[inline]
            fn read(bytes: &[u8]) -> $matrix {
                <$matrix>::from_cols_array_2d(&<Self as Format<[[f32; $side]; $side]>>::read(bytes))
            }
        }
    )*};
}

matrices!(Mat2: 2, Mat3: 3, Mat4: 4);
like!(Padded<Mat3>: Padded<[[f32; 3]; 3]>, None,
    |matrix: &Self| Padded(matrix.0.to_cols_array_2d()), |array: Padded<_>| Self(Mat3::from_cols_array_2d(&array.0)));
