// Indices as 64-bit values, counted from the start of their axis.

fn signed_index(stored: {% if wide_indices %}vec2u{% else %}u32{% endif %}) -> vec2u {
  return {% if wide_indices %}stored{% else %}extend64(stored){% endif %};
}

// A bad index comes out at `extent` or above.
fn from_start(index: vec2u, extent: vec2u) -> vec2u {
  return add64(index, extent & vec2u(sign_word(index.y)));
}
