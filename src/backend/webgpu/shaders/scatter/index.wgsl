// Indices as signed 64-bit values.

## if wide_indices
alias StoredIndex = vec2u;
fn signed_index(stored: StoredIndex) -> vec2u { return stored; }
## else
alias StoredIndex = u32;
fn signed_index(stored: StoredIndex) -> vec2u { return extend64(stored); }
## endif

// A negative index counts from the end. A bad one comes out at `extent` or above.
fn from_start(index: vec2u, extent: vec2u) -> vec2u {
  return add64(index, extent & vec2u(sign_word(index.y)));
}
