// The operators of vectors. Those with no bound on `T` are the matrices' too.

impl<T, const N: usize> Add for Vector<T, N> {
    fn add(self, other: Self) -> Self {
        each!(self + other)
    }
}

impl<T: Number, const N: usize> Add<T> for Vector<T, N> {
    fn add(self, other: T) -> Self {
        each!(self + other)
    }
}

impl<T: Number, const N: usize> Add<Vector<T, N>> for T {
    fn add(self, other: Vector<T, N>) -> Vector<T, N> {
        each!(self + other)
    }
}

impl<T, const N: usize> Sub for Vector<T, N> {
    fn sub(self, other: Self) -> Self {
        each!(self - other)
    }
}

impl<T: Number, const N: usize> Sub<T> for Vector<T, N> {
    fn sub(self, other: T) -> Self {
        each!(self - other)
    }
}

impl<T: Number, const N: usize> Sub<Vector<T, N>> for T {
    fn sub(self, other: Vector<T, N>) -> Vector<T, N> {
        each!(self - other)
    }
}

impl<T: Number, const N: usize> Mul for Vector<T, N> {
    fn mul(self, other: Self) -> Self {
        each!(self * other)
    }
}

impl<T: Number, const N: usize> Mul<T> for Vector<T, N> {
    fn mul(self, other: T) -> Self {
        each!(self * other)
    }
}

impl<T: Number, const N: usize> Mul<Vector<T, N>> for T {
    fn mul(self, other: Vector<T, N>) -> Vector<T, N> {
        each!(self * other)
    }
}

impl<T: Number, const N: usize> Div for Vector<T, N> {
    fn div(self, other: Self) -> Self {
        each!(self / other)
    }
}

impl<T: Number, const N: usize> Div<T> for Vector<T, N> {
    fn div(self, other: T) -> Self {
        each!(self / other)
    }
}

impl<T: Number, const N: usize> Div<Vector<T, N>> for T {
    fn div(self, other: Vector<T, N>) -> Vector<T, N> {
        each!(self / other)
    }
}

impl<T: Number, const N: usize> Rem for Vector<T, N> {
    fn rem(self, other: Self) -> Self {
        each!(self % other)
    }
}

impl<T: Number, const N: usize> Rem<T> for Vector<T, N> {
    fn rem(self, other: T) -> Self {
        each!(self % other)
    }
}

impl<T: Number, const N: usize> Rem<Vector<T, N>> for T {
    fn rem(self, other: Vector<T, N>) -> Vector<T, N> {
        each!(self % other)
    }
}

impl<T: Prim, const N: usize> BitAnd for Vector<T, N> {
    fn bitand(self, other: Self) -> Self {
        each!(self & other)
    }
}

impl<T: Int, const N: usize> BitAnd<T> for Vector<T, N> {
    fn bitand(self, other: T) -> Self {
        each!(self & other)
    }
}

impl<T: Prim, const N: usize> BitOr for Vector<T, N> {
    fn bitor(self, other: Self) -> Self {
        each!(self | other)
    }
}

impl<T: Int, const N: usize> BitOr<T> for Vector<T, N> {
    fn bitor(self, other: T) -> Self {
        each!(self | other)
    }
}

impl<T: Prim, const N: usize> BitXor for Vector<T, N> {
    fn bitxor(self, other: Self) -> Self {
        each!(self ^ other)
    }
}

impl<T: Int, const N: usize> BitXor<T> for Vector<T, N> {
    fn bitxor(self, other: T) -> Self {
        each!(self ^ other)
    }
}

impl<T: Int, U: Int, const N: usize> Shl<U> for Vector<T, N> {
    fn shl(self, count: U) -> Self {
        each!(self << count)
    }
}

impl<T: Int, U: Int, const N: usize> Shr<U> for Vector<T, N> {
    fn shr(self, count: U) -> Self {
        each!(self >> count)
    }
}

impl<T, const N: usize> Neg for Vector<T, N> {
    fn neg(self) -> Self {
        each!(-self)
    }
}

impl<T, const N: usize> Not for Vector<T, N> {
    fn not(self) -> Self {
        each!(!self)
    }
}
