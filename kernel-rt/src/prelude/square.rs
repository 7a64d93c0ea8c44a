//! What only square matrices can do. Methods mean what glam's of the same names do.

#![expect(missing_docs, reason = "glam documents them")]

use super::{Mat2, Mat3, Mat4, Vec2, Vec3, Vec4, vec2, vec3};

impl Mat2 {
    pub const fn from_diagonal(diagonal: Vec2) -> Self {
        Self::from_cols(Vec2::ZERO.with_x(diagonal.x), Vec2::ZERO.with_y(diagonal.y))
    }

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
    pub const fn from_diagonal(diagonal: Vec3) -> Self {
        Self::from_cols(Vec3::ZERO.with_x(diagonal.x), Vec3::ZERO.with_y(diagonal.y), Vec3::ZERO.with_z(diagonal.z))
    }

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
    pub const fn from_diagonal(diagonal: Vec4) -> Self {
        Self::from_cols(
            Vec4::ZERO.with_x(diagonal.x),
            Vec4::ZERO.with_y(diagonal.y),
            Vec4::ZERO.with_z(diagonal.z),
            Vec4::ZERO.with_w(diagonal.w),
        )
    }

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
