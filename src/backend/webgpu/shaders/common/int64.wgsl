// 64-bit integers as (low, high) words.

fn add64(a: vec2u, b: vec2u) -> vec2u {
  let low = a.x + b.x;
  return vec2u(low, a.y + b.y + u32(low < a.x));
}

fn sub64(a: vec2u, b: vec2u) -> vec2u {
  return vec2u(a.x - b.x, a.y - b.y - u32(a.x < b.x));
}

fn less64(a: vec2u, b: vec2u) -> bool {
  return (a.y < b.y) | ((a.y == b.y) & (a.x < b.x));
}

fn sign_word(a: u32) -> u32 {
  return bitcast<u32>(bitcast<i32>(a) >> 31u);
}

fn extend64(a: u32) -> vec2u {
  return vec2u(a, sign_word(a));
}

fn abs64(a: vec2u) -> vec2u {
  return select(a, sub64(vec2u(), a), sign_word(a.y) != 0u);
}

fn full_product(a: u32, b: u32) -> vec2u {
  let low = (a & 0xffffu) * (b & 0xffffu);
  let middle = (a >> 16u) * (b & 0xffffu) + (low >> 16u);
  let other = (a & 0xffffu) * (b >> 16u) + (middle & 0xffffu);
  return vec2u(a * b, (a >> 16u) * (b >> 16u) + (middle >> 16u) + (other >> 16u));
}

fn mul64(a: vec2u, b: vec2u) -> vec2u {
  return full_product(a.x, b.x) + vec2u(0u, a.x * b.y + a.y * b.x);
}
