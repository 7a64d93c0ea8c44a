//! Vectors. Their methods mean what glam's of the same names do.

#![expect(missing_docs, reason = "glam documents them")]

use std::ops::*;

use super::number::{Float, Number, Signed};

macro_rules! aliases {
    ($($Vector:ident<$ty:ty>: $name:ident $($function:ident $fields:tt)?;)*) => {
        pub(super) mod aliases {
            $(pub type $name = super::$Vector<$ty>;
            $(aliases!(@function $name $ty, $function $fields);)?)*
        }
    };
    (@function $name:ident $ty:ty, $function:ident ($($field:ident)*)) => {
        pub const fn $function($($field: $ty),*) -> $name {
            $name { $($field),* }
        }
    };
}

aliases! {
    Vector2<f32>: Vec2 vec2(x y);
    Vector3<f32>: Vec3 vec3(x y z);
    Vector4<f32>: Vec4 vec4(x y z w);
    Vector2<f64>: DVec2 dvec2(x y);
    Vector3<f64>: DVec3 dvec3(x y z);
    Vector4<f64>: DVec4 dvec4(x y z w);
    Vector2<i32>: IVec2 ivec2(x y);
    Vector3<i32>: IVec3 ivec3(x y z);
    Vector4<i32>: IVec4 ivec4(x y z w);
    Vector2<u32>: UVec2 uvec2(x y);
    Vector3<u32>: UVec3 uvec3(x y z);
    Vector4<u32>: UVec4 uvec4(x y z w);
    Vector2<bool>: BVec2;
    Vector3<bool>: BVec3;
    Vector4<bool>: BVec4;
}

macro_rules! vector {
    (
        $Vector:ident[$len:literal]($($field:ident: $T:ident, $with:ident, $AXIS:ident;)*)
        $($cast:ident: $convert:ident $to:ty),*; $($swizzle:ident: $Result:ident($($from:ident)*)),*
    ) => {
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        #[repr(C)]
        pub struct $Vector<T> {
            $(pub $field: T),*
        }

        impl<T: Copy> $Vector<T> {
            pub const fn new($($field: T),*) -> Self { Self { $($field),* } }
            pub const fn splat(value: T) -> Self { Self { $($field: value),* } }
            pub const fn from_array([$($field),*]: [T; $len]) -> Self { Self { $($field),* } }
            pub const fn to_array(self) -> [T; $len] { [$(self.$field),*] }
            pub fn from_slice(slice: &[T]) -> Self { Self::from_array(std::array::from_fn(|index| slice[index])) }
            pub fn write_to_slice(self, slice: &mut [T]) { slice[..$len].copy_from_slice(&self.to_array()) }
            $(pub const fn $with(mut self, $field: T) -> Self { self.$field = $field; self })*
            $(pub const fn $swizzle(self) -> $Result<T> { $Result::new($(self.$from),*) })*

            pub fn select(mask: $Vector<bool>, if_true: Self, if_false: Self) -> Self {
                Self { $($field: if mask.$field { if_true.$field } else { if_false.$field }),* }
            }

            fn map<U>(self, change: impl Fn(T) -> U) -> $Vector<U> { $Vector { $($field: change(self.$field)),* } }

            fn zip<U>(self, other: Self, join: impl Fn(T, T) -> U) -> $Vector<U> {
                $Vector { $($field: join(self.$field, other.$field)),* }
            }

            fn reduce(self, join: impl Fn(T, T) -> T) -> T { self.to_array().into_iter().skip(1).fold(self.x, join) }
        }

        impl $Vector<bool> {
            pub const FALSE: Self = Self::splat(false);
            pub const TRUE: Self = Self::splat(true);

            pub fn any(self) -> bool { self != Self::FALSE }
            pub fn all(self) -> bool { self == Self::TRUE }
        }

        impl<T: Number> $Vector<T> {
            pub const ZERO: Self = Self::splat(T::ZERO);
            pub const ONE: Self = Self::splat(T::ONE);
            pub const MIN: Self = Self::splat(T::LEAST);
            pub const MAX: Self = Self::splat(T::GREATEST);
            $(pub const $AXIS: Self = Self::ZERO.$with(T::ONE);)*

            pub fn cmpeq(self, other: Self) -> $Vector<bool> { self.zip(other, |a, b| a == b) }
            pub fn cmpne(self, other: Self) -> $Vector<bool> { self.zip(other, |a, b| a != b) }
            pub fn cmplt(self, other: Self) -> $Vector<bool> { self.zip(other, |a, b| a < b) }
            pub fn cmple(self, other: Self) -> $Vector<bool> { self.zip(other, |a, b| a <= b) }
            pub fn cmpgt(self, other: Self) -> $Vector<bool> { self.zip(other, |a, b| a > b) }
            pub fn cmpge(self, other: Self) -> $Vector<bool> { self.zip(other, |a, b| a >= b) }
            pub fn dot(self, other: Self) -> T { (self * other).element_sum() }
            pub fn length_squared(self) -> T { self.dot(self) }
            pub fn distance_squared(self, other: Self) -> T { (self - other).length_squared() }
            pub fn element_sum(self) -> T { self.reduce(T::add) }
            pub fn element_product(self) -> T { self.reduce(T::mul) }
            pub fn min(self, other: Self) -> Self { self.zip(other, T::least_of) }
            pub fn max(self, other: Self) -> Self { self.zip(other, T::greatest_of) }
            pub fn min_element(self) -> T { self.reduce(T::least_of) }
            pub fn max_element(self) -> T { self.reduce(T::greatest_of) }
            pub fn clamp(self, min: Self, max: Self) -> Self { self.max(min).min(max) }
            pub fn rem_euclid(self, other: Self) -> Self { self.zip(other, T::rem_euclid) }
            $(pub fn $cast(self) -> $Vector<$to> { self.map(T::$convert) })*
        }

        impl<T: Signed> $Vector<T> {
            pub const NEG_ONE: Self = Self::splat(T::NEG_ONE);

            pub fn abs(self) -> Self { self.map(T::abs) }
            pub fn signum(self) -> Self { self.map(T::signum) }
        }

        impl<T: Float> $Vector<T> {
            pub const INFINITY: Self = Self::splat(T::UNBOUNDED);
            pub const NEG_INFINITY: Self = Self::splat(T::NEG_UNBOUNDED);

            pub fn length(self) -> T { self.length_squared().sqrt() }
            pub fn length_recip(self) -> T { self.length().recip() }
            pub fn distance(self, other: Self) -> T { (self - other).length() }
            pub fn normalize(self) -> Self { self * self.length_recip() }
            pub fn normalize_or_zero(self) -> Self { self.try_normalize().unwrap_or(Self::ZERO) }
            pub fn lerp(self, other: Self, weight: T) -> Self { self * (T::ONE - weight) + other * weight }
            pub fn midpoint(self, other: Self) -> Self { (self + other) * T::HALF }
            pub fn reflect(self, normal: Self) -> Self { self - normal * ((T::ONE + T::ONE) * self.dot(normal)) }
            pub fn project_onto(self, other: Self) -> Self { other * self.dot(other) * other.length_squared().recip() }
            pub fn copysign(self, sign: Self) -> Self { self.zip(sign, T::copysign) }
            pub fn powf(self, exponent: T) -> Self { self.map(|base| base.powf(exponent)) }
            pub fn floor(self) -> Self { self.map(T::floor) }
            pub fn ceil(self) -> Self { self.map(T::ceil) }
            pub fn round(self) -> Self { self.map(T::round) }
            pub fn trunc(self) -> Self { self.map(T::trunc) }
            pub fn fract(self) -> Self { self.map(T::fract) }
            pub fn recip(self) -> Self { self.map(T::recip) }
            pub fn exp(self) -> Self { self.map(T::exp) }
            pub fn is_finite(self) -> bool { self.map(T::is_finite).all() }
            pub fn is_nan(self) -> bool { self.map(T::is_nan).any() }

            pub fn try_normalize(self) -> Option<Self> {
                let scale = self.length_recip();
                (scale.is_finite() && scale > T::ZERO).then(|| self * scale)
            }

            pub fn clamp_length_max(self, max: T) -> Self {
                if self.length_squared() > max * max { self / self.length() * max } else { self }
            }

            pub fn mul_add(self, factor: Self, addend: Self) -> Self {
                Self { $($field: self.$field.mul_add(factor.$field, addend.$field)),* }
            }
        }

        impl<T: Copy> From<[T; $len]> for $Vector<T> {
            fn from(array: [T; $len]) -> Self { Self::from_array(array) }
        }

        impl<T: Copy> From<$Vector<T>> for [T; $len] {
            fn from(vector: $Vector<T>) -> Self { vector.to_array() }
        }

        impl<T> From<($($T),*)> for $Vector<T> {
            fn from(($($field),*): ($($T),*)) -> Self { Self { $($field),* } }
        }

        impl<T> Index<usize> for $Vector<T> {
            type Output = T;
            fn index(&self, index: usize) -> &T { [$(&self.$field),*][index] }
        }

        impl<T> IndexMut<usize> for $Vector<T> {
            fn index_mut(&mut self, index: usize) -> &mut T {
                [$(&mut self.$field),*].into_iter().nth(index).expect("index out of bounds")
            }
        }

        impl<T: Number> std::iter::Sum for $Vector<T> {
            fn sum<I: Iterator<Item = Self>>(items: I) -> Self { items.fold(Self::ZERO, Add::add) }
        }

        impl<'a, T: Number> std::iter::Sum<&'a Self> for $Vector<T> {
            fn sum<I: Iterator<Item = &'a Self>>(items: I) -> Self { items.copied().sum() }
        }

        operators!($Vector: unary Neg neg, Not not);
        operators!($Vector: shift Shl shl ShlAssign shl_assign, Shr shr ShrAssign shr_assign);
        operators!($Vector: binary BitAnd bitand BitAndAssign bitand_assign, BitOr bitor BitOrAssign bitor_assign,
            BitXor bitxor BitXorAssign bitxor_assign);
        operators!($Vector: arithmetic Add add AddAssign add_assign, Sub sub SubAssign sub_assign,
            Mul mul MulAssign mul_assign, Div div DivAssign div_assign, Rem rem RemAssign rem_assign);
    };
}

macro_rules! operators {
    ($Vector:ident: unary $($Op:ident $op:ident),*) => {$(
        impl<T: Copy + $Op<Output = T>> $Op for $Vector<T> {
            type Output = Self;
            fn $op(self) -> Self { self.map(T::$op) }
        }
    )*};
    ($Vector:ident: shift $($Op:ident $op:ident $Assign:ident $assign:ident),*) => {$(
        impl<T: Copy + $Op<U, Output = T>, U: Copy> $Op<U> for $Vector<T> {
            type Output = Self;
            fn $op(self, count: U) -> Self { self.map(|value| value.$op(count)) }
        }

        operators!($Vector: assign $Op $op $Assign $assign);
    )*};
    ($Vector:ident: binary $($Op:ident $op:ident $Assign:ident $assign:ident),*) => {$(
        impl<T: Copy + $Op<Output = T>> $Op for $Vector<T> {
            type Output = Self;
            fn $op(self, other: Self) -> Self { self.zip(other, T::$op) }
        }

        impl<T: Copy + $Op<Output = T>> $Op<T> for $Vector<T> {
            type Output = Self;
            fn $op(self, other: T) -> Self { self.$op(Self::splat(other)) }
        }

        operators!($Vector: assign $Op $op $Assign $assign);
    )*};
    ($Vector:ident: arithmetic $($Op:ident $op:ident $Assign:ident $assign:ident),*) => {$(
        operators!($Vector: binary $Op $op $Assign $assign);
        operators!($Vector: after_scalar $Op $op f32 f64 i32 u32);
    )*};
    ($Vector:ident: after_scalar $Op:ident $op:ident $($ty:ident)*) => {$(
        impl $Op<$Vector<$ty>> for $ty {
            type Output = $Vector<$ty>;
            #[inline]
            fn $op(self, other: $Vector<$ty>) -> $Vector<$ty> { $Vector::splat(self).$op(other) }
        }
    )*};
    ($Vector:ident: assign $Op:ident $op:ident $Assign:ident $assign:ident) => {
        impl<T: Copy, U> $Assign<U> for $Vector<T> where Self: $Op<U, Output = Self> {
            fn $assign(&mut self, other: U) { *self = $Op::$op(*self, other) }
        }
    };
}

vector! {
    Vector2[2](x: T, with_x, X; y: T, with_y, Y;)
    as_vec2: as_f32 f32, as_dvec2: as_f64 f64, as_ivec2: as_i32 i32, as_uvec2: as_u32 u32;
    xy: Vector2(x y), yx: Vector2(y x)
}

vector! {
    Vector3[3](x: T, with_x, X; y: T, with_y, Y; z: T, with_z, Z;)
    as_vec3: as_f32 f32, as_dvec3: as_f64 f64, as_ivec3: as_i32 i32, as_uvec3: as_u32 u32;
    truncate: Vector2(x y), xy: Vector2(x y), xz: Vector2(x z), yx: Vector2(y x), yz: Vector2(y z),
    xzy: Vector3(x z y), yxz: Vector3(y x z), yzx: Vector3(y z x), zxy: Vector3(z x y), zyx: Vector3(z y x)
}

vector! {
    Vector4[4](x: T, with_x, X; y: T, with_y, Y; z: T, with_z, Z; w: T, with_w, W;)
    as_vec4: as_f32 f32, as_dvec4: as_f64 f64, as_ivec4: as_i32 i32, as_uvec4: as_u32 u32;
    truncate: Vector3(x y z), xy: Vector2(x y), xz: Vector2(x z), yx: Vector2(y x), yz: Vector2(y z), zw: Vector2(z w),
    xyz: Vector3(x y z), zyx: Vector3(z y x), wzyx: Vector4(w z y x), zyxw: Vector4(z y x w)
}

impl<T: Copy> Vector2<T> {
    pub const fn extend(self, z: T) -> Vector3<T> {
        Vector3::new(self.x, self.y, z)
    }
}

impl<T: Copy> Vector3<T> {
    pub const fn extend(self, w: T) -> Vector4<T> {
        Vector4::new(self.x, self.y, self.z, w)
    }
}

impl<T: Signed> Vector2<T> {
    pub fn perp(self) -> Self {
        Self::new(-self.y, self.x)
    }

    pub fn perp_dot(self, other: Self) -> T {
        self.x * other.y - self.y * other.x
    }
}

impl<T: Number> Vector3<T> {
    pub fn cross(self, other: Self) -> Self {
        self.yzx() * other.zxy() - other.yzx() * self.zxy()
    }
}
