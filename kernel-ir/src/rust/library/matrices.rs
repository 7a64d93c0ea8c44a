// Matrices, with glam's names. `MatCxR` has `C` columns of `R` rows.

type Matrix<const C: usize, const R: usize> = Vector<Vector<f32, R>, C>;
type Mat2 = Matrix<2, 2>;
type Mat3 = Matrix<3, 3>;
type Mat4 = Matrix<4, 4>;
type Mat2x3 = Matrix<2, 3>;
type Mat2x4 = Matrix<2, 4>;
type Mat3x2 = Matrix<3, 2>;
type Mat3x4 = Matrix<3, 4>;
type Mat4x2 = Matrix<4, 2>;
type Mat4x3 = Matrix<4, 3>;

fn identity<const C: usize, const R: usize>() -> Matrix<C, R> {
    let position = positions::<C>();
    each!(Vector::<f32, R>::axis(position))
}

impl<const C: usize, const R: usize> Matrix<C, R> {
    pub const ZERO: Self = retype([Vector::<f32, R>::ZERO; C]);
    pub const IDENTITY: Self = identity();

    pub fn from_cols_array_2d(columns: &[[f32; R]; C]) -> Self {
        let position = positions::<C>();
        each!(Vector::from_array(columns[position]))
    }

    pub fn from_cols_array(numbers: &[f32]) -> Self {
        if is_known(numbers.len()) && numbers.len() != C * R {
            refuse("`from_cols_array` takes one number for each place of the matrix");
        }
        let position = positions::<C>();
        each!(Vector::from_slice(&numbers[position * R..]))
    }

    pub fn to_cols_array_2d(&self) -> [[f32; R]; C] {
        retype(*self)
    }

    pub fn col(&self, index: usize) -> Vector<f32, R> {
        self[index]
    }

    pub fn row(&self, index: usize) -> Vector<f32, C> {
        let column = *self;
        each!(column[index])
    }

    pub fn transpose(&self) -> Matrix<R, C> {
        let position = positions::<R>();
        each!(self.row(position))
    }
}

impl<const C: usize, const R: usize> Mul<Vector<f32, C>> for Matrix<C, R> {
    fn mul(self, vector: Vector<f32, C>) -> Vector<f32, R> {
        each!(self * vector).total()
    }
}

impl<const C: usize, const R: usize, const K: usize> Mul<Matrix<K, C>> for Matrix<C, R> {
    fn mul(self, other: Matrix<K, C>) -> Matrix<K, R> {
        let whole = &self;
        each!(*whole * other)
    }
}

impl<const C: usize, const R: usize> Mul<f32> for Matrix<C, R> {
    fn mul(self, factor: f32) -> Self {
        each!(self * factor)
    }
}

impl<const C: usize, const R: usize> Mul<Matrix<C, R>> for f32 {
    fn mul(self, matrix: Matrix<C, R>) -> Matrix<C, R> {
        matrix * self
    }
}

impl<const R: usize> Matrix<2, R> {
    pub fn from_cols(x_axis: Vector<f32, R>, y_axis: Vector<f32, R>) -> Self {
        Self { x_axis, y_axis }
    }

    pub fn mul_vec2(&self, vector: Vec2) -> Vector<f32, R> {
        *self * vector
    }
}

impl<const R: usize> Matrix<3, R> {
    pub fn from_cols(x_axis: Vector<f32, R>, y_axis: Vector<f32, R>, z_axis: Vector<f32, R>) -> Self {
        Self { x_axis, y_axis, z_axis }
    }

    pub fn mul_vec3(&self, vector: Vec3) -> Vector<f32, R> {
        *self * vector
    }
}

impl<const R: usize> Matrix<4, R> {
    pub fn from_cols(
        x_axis: Vector<f32, R>,
        y_axis: Vector<f32, R>,
        z_axis: Vector<f32, R>,
        w_axis: Vector<f32, R>,
    ) -> Self {
        Self { x_axis, y_axis, z_axis, w_axis }
    }

    pub fn mul_vec4(&self, vector: Vec4) -> Vector<f32, R> {
        *self * vector
    }
}

impl<const N: usize> Matrix<N, N> {
    pub fn from_diagonal(diagonal: Vector<f32, N>) -> Self {
        let axis = Self::IDENTITY;
        each!(Vector::select(axis.cmpeq(Vector::ONE), Vector::splat(diagonal), axis))
    }
}

impl Mat2 {
    pub fn from_angle(angle: f32) -> Self {
        let (sin, cos) = angle.sin_cos();
        Self::from_cols(vec2(cos, sin), vec2(-sin, cos))
    }

    pub fn determinant(&self) -> f32 {
        self.x_axis.perp_dot(self.y_axis)
    }

    pub fn inverse(&self) -> Self {
        let Self { x_axis: a, y_axis: b } = *self;
        Self::from_cols(vec2(b.y, -a.y), vec2(-b.x, a.x)) * self.determinant().recip()
    }
}

impl Mat3 {
    pub fn from_mat4(matrix: Mat4) -> Self {
        Self::from_cols(matrix.x_axis.xyz(), matrix.y_axis.xyz(), matrix.z_axis.xyz())
    }

    pub fn from_rotation_x(angle: f32) -> Self {
        let (sin, cos) = angle.sin_cos();
        Self::from_cols(Vec3::X, vec3(0.0, cos, sin), vec3(0.0, -sin, cos))
    }

    pub fn from_rotation_y(angle: f32) -> Self {
        let (sin, cos) = angle.sin_cos();
        Self::from_cols(vec3(cos, 0.0, -sin), Vec3::Y, vec3(sin, 0.0, cos))
    }

    pub fn from_rotation_z(angle: f32) -> Self {
        let (sin, cos) = angle.sin_cos();
        Self::from_cols(vec3(cos, sin, 0.0), vec3(-sin, cos, 0.0), Vec3::Z)
    }

    pub fn determinant(&self) -> f32 {
        self.z_axis.dot(self.x_axis.cross(self.y_axis))
    }

    pub fn inverse(&self) -> Self {
        let Self { x_axis: a, y_axis: b, z_axis: c } = *self;
        Self::from_cols(b.cross(c), c.cross(a), a.cross(b)).transpose() * self.determinant().recip()
    }
}

impl Mat4 {
    pub fn from_mat3(matrix: Mat3) -> Self {
        Self::from_cols(matrix.x_axis.extend(0.0), matrix.y_axis.extend(0.0), matrix.z_axis.extend(0.0), Vec4::W)
    }

    pub fn from_translation(offset: Vec3) -> Self {
        Self { w_axis: offset.extend(1.0), ..Self::IDENTITY }
    }

    pub fn from_scale(scale: Vec3) -> Self {
        Self::from_diagonal(scale.extend(1.0))
    }

    pub fn transform_point3(&self, point: Vec3) -> Vec3 {
        self.transform_vector3(point) + self.w_axis.xyz()
    }

    pub fn transform_vector3(&self, vector: Vec3) -> Vec3 {
        Mat3::from_mat4(*self) * vector
    }

    pub fn project_point3(&self, point: Vec3) -> Vec3 {
        let projected = *self * point.extend(1.0);
        projected.xyz() / projected.w
    }

    pub fn determinant(&self) -> f32 {
        self.adjugate().row(0).dot(self.x_axis)
    }

    pub fn inverse(&self) -> Self {
        self.adjugate() * self.determinant().recip()
    }

    /// From cross products of the columns' first three rows.
    fn adjugate(&self) -> Self {
        let (a, b, c, d) = (self.x_axis.xyz(), self.y_axis.xyz(), self.z_axis.xyz(), self.w_axis.xyz());
        let Vec4 { x, y, z, w } = self.row(3);
        let (s, t, u, v) = (a.cross(b), c.cross(d), a * y - b * x, c * w - d * z);
        let rows = Self::from_cols(
            (b.cross(v) + t * y).extend(-b.dot(t)),
            (v.cross(a) - t * x).extend(a.dot(t)),
            (d.cross(u) + s * w).extend(-d.dot(s)),
            (u.cross(c) - s * z).extend(c.dot(s)),
        );
        rows.transpose()
    }
}
