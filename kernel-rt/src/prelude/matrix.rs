//! Matrices of `f32`, by column. `MatCxR` has `C` columns of `R` rows. Methods mean what glam's of the same names do.

#![expect(missing_docs, reason = "glam documents them")]

use std::array::from_fn;
use std::ops::{Add, AddAssign, Mul, MulAssign, Neg, Sub, SubAssign};

use super::{Vec2, Vec3, Vec4};

macro_rules! matrix {
    (
        $Matrix:ident[$columns:literal x $rows:literal]($($axis:ident),*): $Row:ident -> $Column:ident by $mul_vec:ident,
        transposed $Transposed:ident, times $($Right:ident -> $Product:ident),*
    ) => {
        #[derive(Clone, Copy, Debug, PartialEq)]
        #[repr(C)]
        pub struct $Matrix {
            $(pub $axis: $Column),*
        }

        impl $Matrix {
            pub const ZERO: Self = Self { $($axis: $Column::ZERO),* };
            pub const IDENTITY: Self = Self::from_cols_array_2d(&identity());

            pub const fn from_cols($($axis: $Column),*) -> Self { Self { $($axis),* } }

            pub const fn from_cols_array_2d(&[$($axis),*]: &[[f32; $rows]; $columns]) -> Self {
                Self { $($axis: $Column::from_array($axis)),* }
            }

            #[inline]
            pub fn from_cols_array(numbers: &[f32; $columns * $rows]) -> Self {
                Self::from_fn(|index| $Column::from_slice(&numbers[index * $rows..]))
            }

            pub const fn to_cols_array_2d(&self) -> [[f32; $rows]; $columns] { [$(self.$axis.to_array()),*] }
            #[inline]
            pub fn col(&self, index: usize) -> $Column { [$(self.$axis),*][index] }
            #[inline]
            pub fn row(&self, index: usize) -> $Row { $Row::new($(self.$axis[index]),*) }
            #[inline]
            pub fn transpose(&self) -> $Transposed { $Transposed::from_fn(|index| self.row(index)) }
            #[inline]
            pub fn $mul_vec(&self, vector: $Row) -> $Column { from_fn(|index| self.row(index).dot(vector)).into() }

            fn from_fn(column: impl Fn(usize) -> $Column) -> Self {
                Self::from_cols_array_2d(&from_fn(|index| column(index).to_array()))
            }
        }

        impl Default for $Matrix {
            #[inline]
            fn default() -> Self { Self::IDENTITY }
        }

        operator!(Add add: $Matrix, $Matrix -> $Matrix, |a, b| Self::from_fn(|index| a.col(index) + b.col(index)));
        operator!(Sub sub: $Matrix, $Matrix -> $Matrix, |a, b| Self::from_fn(|index| a.col(index) - b.col(index)));
        operator!(Mul mul: $Matrix, f32 -> $Matrix, |a, factor| Self::from_fn(|index| a.col(index) * factor));
        operator!(Mul mul: f32, $Matrix -> $Matrix, |factor, a| a * factor);
        operator!(Mul mul: $Matrix, $Row -> $Column, |a, vector| a.$mul_vec(vector));
        $(operator!(Mul mul: $Matrix, $Right -> $Product, |a, b| $Product::from_fn(|index| a * b.col(index)));)*
        operator!($Matrix: Add add AddAssign add_assign, Sub sub SubAssign sub_assign, Mul mul MulAssign mul_assign);

        impl Neg for $Matrix {
            type Output = Self;
            #[inline]
            fn neg(self) -> Self { Self::from_fn(|index| -self.col(index)) }
        }
    };
}

macro_rules! operator {
    ($Op:ident $op:ident: $Left:ident, $Right:ident -> $Output:ident, |$left:ident, $right:ident| $result:expr) => {
        impl $Op<$Right> for $Left {
            type Output = $Output;
            #[inline]
            fn $op(self, $right: $Right) -> $Output {
                let $left = self;
                $result
            }
        }
    };
    ($Matrix:ident: $($Op:ident $op:ident $Assign:ident $assign:ident),*) => {$(
        impl<T> $Assign<T> for $Matrix where Self: $Op<T, Output = Self> {
            fn $assign(&mut self, other: T) { *self = $Op::$op(*self, other) }
        }
    )*};
}

const fn identity<const ROWS: usize, const COLUMNS: usize>() -> [[f32; ROWS]; COLUMNS] {
    let (mut columns, mut index) = ([[0.0; ROWS]; COLUMNS], 0);
    while index < ROWS && index < COLUMNS {
        columns[index][index] = 1.0;
        index += 1;
    }
    columns
}

matrix!(Mat2[2 x 2](x_axis, y_axis): Vec2 -> Vec2 by mul_vec2,
    transposed Mat2, times Mat2 -> Mat2, Mat3x2 -> Mat3x2, Mat4x2 -> Mat4x2);
matrix!(Mat2x3[2 x 3](x_axis, y_axis): Vec2 -> Vec3 by mul_vec2,
    transposed Mat3x2, times Mat2 -> Mat2x3, Mat3x2 -> Mat3, Mat4x2 -> Mat4x3);
matrix!(Mat2x4[2 x 4](x_axis, y_axis): Vec2 -> Vec4 by mul_vec2,
    transposed Mat4x2, times Mat2 -> Mat2x4, Mat3x2 -> Mat3x4, Mat4x2 -> Mat4);
matrix!(Mat3x2[3 x 2](x_axis, y_axis, z_axis): Vec3 -> Vec2 by mul_vec3,
    transposed Mat2x3, times Mat2x3 -> Mat2, Mat3 -> Mat3x2, Mat4x3 -> Mat4x2);
matrix!(Mat3[3 x 3](x_axis, y_axis, z_axis): Vec3 -> Vec3 by mul_vec3,
    transposed Mat3, times Mat2x3 -> Mat2x3, Mat3 -> Mat3, Mat4x3 -> Mat4x3);
matrix!(Mat3x4[3 x 4](x_axis, y_axis, z_axis): Vec3 -> Vec4 by mul_vec3,
    transposed Mat4x3, times Mat2x3 -> Mat2x4, Mat3 -> Mat3x4, Mat4x3 -> Mat4);
matrix!(Mat4x2[4 x 2](x_axis, y_axis, z_axis, w_axis): Vec4 -> Vec2 by mul_vec4,
    transposed Mat2x4, times Mat2x4 -> Mat2, Mat3x4 -> Mat3x2, Mat4 -> Mat4x2);
matrix!(Mat4x3[4 x 3](x_axis, y_axis, z_axis, w_axis): Vec4 -> Vec3 by mul_vec4,
    transposed Mat3x4, times Mat2x4 -> Mat2x3, Mat3x4 -> Mat3, Mat4 -> Mat4x3);
matrix!(Mat4[4 x 4](x_axis, y_axis, z_axis, w_axis): Vec4 -> Vec4 by mul_vec4,
    transposed Mat4, times Mat2x4 -> Mat2x4, Mat3x4 -> Mat3x4, Mat4 -> Mat4);
