/// The size of an image whose pixels lie row by row.
struct Canvas {
    width: u32,
    height: u32,
}

fn contains(canvas: Canvas, pixel: vec2<u32>) -> bool {
    return pixel.x < canvas.width && pixel.y < canvas.height;
}

fn index_of(canvas: Canvas, pixel: vec2<u32>) -> u32 {
    return pixel.y * canvas.width + pixel.x;
}
