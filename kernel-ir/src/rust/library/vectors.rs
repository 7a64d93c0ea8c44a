// Vectors, with glam's names.

type Vec2 = Vector<f32, 2>;
type Vec3 = Vector<f32, 3>;
type Vec4 = Vector<f32, 4>;
type DVec2 = Vector<f64, 2>;
type DVec3 = Vector<f64, 3>;
type DVec4 = Vector<f64, 4>;
type IVec2 = Vector<i32, 2>;
type IVec3 = Vector<i32, 3>;
type IVec4 = Vector<i32, 4>;
type UVec2 = Vector<u32, 2>;
type UVec3 = Vector<u32, 3>;
type UVec4 = Vector<u32, 4>;
type BVec2 = Vector<bool, 2>;
type BVec3 = Vector<bool, 3>;
type BVec4 = Vector<bool, 4>;

fn vec2(x: f32, y: f32) -> Vec2 {
    Vec2 { x, y }
}

fn vec3(x: f32, y: f32, z: f32) -> Vec3 {
    Vec3 { x, y, z }
}

fn vec4(x: f32, y: f32, z: f32, w: f32) -> Vec4 {
    Vec4 { x, y, z, w }
}

fn dvec2(x: f64, y: f64) -> DVec2 {
    DVec2 { x, y }
}

fn dvec3(x: f64, y: f64, z: f64) -> DVec3 {
    DVec3 { x, y, z }
}

fn dvec4(x: f64, y: f64, z: f64, w: f64) -> DVec4 {
    DVec4 { x, y, z, w }
}

fn ivec2(x: i32, y: i32) -> IVec2 {
    IVec2 { x, y }
}

fn ivec3(x: i32, y: i32, z: i32) -> IVec3 {
    IVec3 { x, y, z }
}

fn ivec4(x: i32, y: i32, z: i32, w: i32) -> IVec4 {
    IVec4 { x, y, z, w }
}

fn uvec2(x: u32, y: u32) -> UVec2 {
    UVec2 { x, y }
}

fn uvec3(x: u32, y: u32, z: u32) -> UVec3 {
    UVec3 { x, y, z }
}

fn uvec4(x: u32, y: u32, z: u32, w: u32) -> UVec4 {
    UVec4 { x, y, z, w }
}

/// 0, 1 and so on, for `each!` to count with. It never reads past the first `N`.
fn positions<const N: usize>() -> Vector<usize, N> {
    retype([0usize, 1, 2, 3])
}

impl<T, const N: usize> Vector<T, N> {
    fn total(self) -> T {
        let two = self[0] + self[1];
        if N == 2 {
            two
        } else if N == 3 {
            two + self[2]
        } else {
            two + self[2] + self[3]
        }
    }
}

impl<T: Prim, const N: usize> Vector<T, N> {
    pub fn splat(value: T) -> Self {
        retype([value; N])
    }

    pub fn from_array(array: [T; N]) -> Self {
        retype(array)
    }

    pub fn to_array(self) -> [T; N] {
        retype(self)
    }

    pub fn from_slice(slice: &[T]) -> Self {
        let (slice, position) = (&slice[..N], positions::<N>());
        each!(*element(slice, position))
    }

    pub fn write_to_slice(self, slice: &mut [T]) {
        let (slice, position) = (&slice[..N], positions::<N>());
        each!(*element_mut(slice, position) = self);
    }

    pub fn select(mask: Vector<bool, N>, if_true: Self, if_false: Self) -> Self {
        each!(if mask { if_true } else { if_false })
    }

    pub fn cmpeq(self, other: Self) -> Vector<bool, N> {
        each!(self == other)
    }

    pub fn cmpne(self, other: Self) -> Vector<bool, N> {
        each!(self != other)
    }

    pub fn cmplt(self, other: Self) -> Vector<bool, N> {
        each!(self < other)
    }

    pub fn cmple(self, other: Self) -> Vector<bool, N> {
        each!(self <= other)
    }

    pub fn cmpgt(self, other: Self) -> Vector<bool, N> {
        each!(self > other)
    }

    pub fn cmpge(self, other: Self) -> Vector<bool, N> {
        each!(self >= other)
    }

    pub fn with_x(self, x: T) -> Self {
        Self { x, ..self }
    }

    pub fn with_y(self, y: T) -> Self {
        Self { y, ..self }
    }

    pub fn xy(self) -> Vector<T, 2> {
        retype([self.x, self.y])
    }

    pub fn yx(self) -> Vector<T, 2> {
        retype([self.y, self.x])
    }
}

impl<const N: usize> Vector<bool, N> {
    pub const FALSE: Self = Self::splat(false);
    pub const TRUE: Self = Self::splat(true);

    pub fn any(self) -> bool {
        self != Self::FALSE
    }

    pub fn all(self) -> bool {
        self == Self::TRUE
    }
}

impl<T: Number, const N: usize> Vector<T, N> {
    pub const ZERO: Self = Self::splat(0 as T);
    pub const ONE: Self = Self::splat(1 as T);
    pub const NEG_ONE: Self = -Self::ONE;
    pub const MIN: Self = Self::splat(T::MIN);
    pub const MAX: Self = Self::splat(T::MAX);
    pub const X: Self = Self::axis(0);
    pub const Y: Self = Self::axis(1);
    pub const Z: Self = Self::axis(2);
    pub const W: Self = Self::axis(3);

    fn axis(axis: usize) -> Self {
        let position = positions::<N>();
        each!((position == axis) as u32 as T)
    }

    pub fn dot(self, other: Self) -> T {
        (self * other).total()
    }

    pub fn length_squared(self) -> T {
        self.dot(self)
    }

    pub fn distance_squared(self, other: Self) -> T {
        (self - other).length_squared()
    }

    pub fn element_sum(self) -> T {
        self.total()
    }

    pub fn element_product(self) -> T {
        let two = self[0] * self[1];
        if N == 2 {
            two
        } else if N == 3 {
            two * self[2]
        } else {
            two * self[2] * self[3]
        }
    }

    pub fn min(self, other: Self) -> Self {
        each!(self.min(other))
    }

    pub fn min_element(self) -> T {
        let two = self[0].min(self[1]);
        if N == 2 { two } else { two.min(self[2].min(self[N - 1])) }
    }

    pub fn max(self, other: Self) -> Self {
        each!(self.max(other))
    }

    pub fn max_element(self) -> T {
        let two = self[0].max(self[1]);
        if N == 2 { two } else { two.max(self[2].max(self[N - 1])) }
    }

    pub fn clamp(self, least: Self, most: Self) -> Self {
        self.max(least).min(most)
    }

    pub fn abs(self) -> Self {
        each!(self.abs())
    }

    pub fn signum(self) -> Self {
        each!(self.signum())
    }

    pub fn rem_euclid(self, other: Self) -> Self {
        each!(self.rem_euclid(other))
    }
}

impl<T: Float, const N: usize> Vector<T, N> {
    pub const INFINITY: Self = Self::splat(T::INFINITY);
    pub const NEG_INFINITY: Self = Self::splat(T::NEG_INFINITY);

    pub fn length(self) -> T {
        self.length_squared().sqrt()
    }

    pub fn length_recip(self) -> T {
        self.length().recip()
    }

    pub fn distance(self, other: Self) -> T {
        (self - other).length()
    }

    pub fn normalize(self) -> Self {
        self * self.length_recip()
    }

    pub fn try_normalize(self) -> Option<Self> {
        let scale = self.length_recip();
        (scale.is_finite() && scale > 0.0).then_some(self * scale)
    }

    pub fn normalize_or_zero(self) -> Self {
        self.try_normalize().unwrap_or(Self::ZERO)
    }

    pub fn lerp(self, other: Self, weight: T) -> Self {
        self * (1.0 - weight) + other * weight
    }

    pub fn midpoint(self, other: Self) -> Self {
        (self + other) * 0.5
    }

    pub fn reflect(self, normal: Self) -> Self {
        self - 2.0 * self.dot(normal) * normal
    }

    pub fn project_onto(self, other: Self) -> Self {
        other * self.dot(other) * other.length_squared().recip()
    }

    pub fn clamp_length_max(self, most: T) -> Self {
        if self.length_squared() > most * most { most * (self / self.length()) } else { self }
    }

    pub fn mul_add(self, factor: Self, addend: Self) -> Self {
        each!(self.mul_add(factor, addend))
    }

    pub fn copysign(self, sign: Self) -> Self {
        each!(self.copysign(sign))
    }

    pub fn powf(self, exponent: T) -> Self {
        each!(self.powf(exponent))
    }

    pub fn floor(self) -> Self {
        each!(self.floor())
    }

    pub fn ceil(self) -> Self {
        each!(self.ceil())
    }

    pub fn round(self) -> Self {
        each!(self.round())
    }

    pub fn trunc(self) -> Self {
        each!(self.trunc())
    }

    pub fn fract(self) -> Self {
        each!(self.fract())
    }

    pub fn recip(self) -> Self {
        each!(self.recip())
    }

    pub fn exp(self) -> Self {
        each!(self.exp())
    }

    pub fn is_finite(self) -> bool {
        each!(self.is_finite()).all()
    }

    pub fn is_nan(self) -> bool {
        each!(self.is_nan()).any()
    }
}

impl<T: Prim> Vector<T, 2> {
    pub fn new(x: T, y: T) -> Self {
        Self { x, y }
    }

    pub fn extend(self, z: T) -> Vector<T, 3> {
        retype([self.x, self.y, z])
    }

    pub fn perp(self) -> Self {
        Self::new(-self.y, self.x)
    }

    pub fn perp_dot(self, other: Self) -> T {
        self.x * other.y - self.y * other.x
    }

    pub fn as_vec2(self) -> Vec2 {
        each!(self as f32)
    }

    pub fn as_dvec2(self) -> DVec2 {
        each!(self as f64)
    }

    pub fn as_ivec2(self) -> IVec2 {
        each!(self as i32)
    }

    pub fn as_uvec2(self) -> UVec2 {
        each!(self as u32)
    }
}

impl<T> From<(T, T)> for Vector<T, 2> {
    fn from(parts: (T, T)) -> Self {
        retype(parts)
    }
}

impl<T: Prim> Vector<T, 3> {
    pub fn new(x: T, y: T, z: T) -> Self {
        Self { x, y, z }
    }

    pub fn extend(self, w: T) -> Vector<T, 4> {
        retype([self.x, self.y, self.z, w])
    }

    pub fn truncate(self) -> Vector<T, 2> {
        self.xy()
    }

    pub fn with_z(self, z: T) -> Self {
        Self { z, ..self }
    }

    pub fn cross(self, other: Self) -> Self {
        self.yzx() * other.zxy() - other.yzx() * self.zxy()
    }

    pub fn xz(self) -> Vector<T, 2> {
        retype([self.x, self.z])
    }

    pub fn yz(self) -> Vector<T, 2> {
        retype([self.y, self.z])
    }

    pub fn xzy(self) -> Vector<T, 3> {
        retype([self.x, self.z, self.y])
    }

    pub fn yxz(self) -> Vector<T, 3> {
        retype([self.y, self.x, self.z])
    }

    pub fn yzx(self) -> Vector<T, 3> {
        retype([self.y, self.z, self.x])
    }

    pub fn zxy(self) -> Vector<T, 3> {
        retype([self.z, self.x, self.y])
    }

    pub fn zyx(self) -> Vector<T, 3> {
        retype([self.z, self.y, self.x])
    }

    pub fn as_vec3(self) -> Vec3 {
        each!(self as f32)
    }

    pub fn as_dvec3(self) -> DVec3 {
        each!(self as f64)
    }

    pub fn as_ivec3(self) -> IVec3 {
        each!(self as i32)
    }

    pub fn as_uvec3(self) -> UVec3 {
        each!(self as u32)
    }
}

impl<T> From<(T, T, T)> for Vector<T, 3> {
    fn from(parts: (T, T, T)) -> Self {
        retype(parts)
    }
}

impl<T: Prim> Vector<T, 4> {
    pub fn new(x: T, y: T, z: T, w: T) -> Self {
        Self { x, y, z, w }
    }

    pub fn truncate(self) -> Vector<T, 3> {
        self.xyz()
    }

    pub fn with_z(self, z: T) -> Self {
        Self { z, ..self }
    }

    pub fn with_w(self, w: T) -> Self {
        Self { w, ..self }
    }

    pub fn xz(self) -> Vector<T, 2> {
        retype([self.x, self.z])
    }

    pub fn yz(self) -> Vector<T, 2> {
        retype([self.y, self.z])
    }

    pub fn zw(self) -> Vector<T, 2> {
        retype([self.z, self.w])
    }

    pub fn xyz(self) -> Vector<T, 3> {
        retype([self.x, self.y, self.z])
    }

    pub fn zyx(self) -> Vector<T, 3> {
        retype([self.z, self.y, self.x])
    }

    pub fn wzyx(self) -> Vector<T, 4> {
        retype([self.w, self.z, self.y, self.x])
    }

    pub fn zyxw(self) -> Vector<T, 4> {
        retype([self.z, self.y, self.x, self.w])
    }

    pub fn as_vec4(self) -> Vec4 {
        each!(self as f32)
    }

    pub fn as_dvec4(self) -> DVec4 {
        each!(self as f64)
    }

    pub fn as_ivec4(self) -> IVec4 {
        each!(self as i32)
    }

    pub fn as_uvec4(self) -> UVec4 {
        each!(self as u32)
    }
}

impl<T> From<(T, T, T, T)> for Vector<T, 4> {
    fn from(parts: (T, T, T, T)) -> Self {
        retype(parts)
    }
}

impl<T, const N: usize> From<[T; N]> for Vector<T, N> {
    fn from(array: [T; N]) -> Self {
        retype(array)
    }
}

impl<T, const N: usize> From<Vector<T, N>> for [T; N] {
    fn from(vector: Vector<T, N>) -> Self {
        retype(vector)
    }
}
