// A mean or a logarithm may fit where its sum does not. So it also takes the same sum of the terms
// times 2^-64. There, terms below 2^-39 count as 0, so that it meets no subnormal.

fn scaled_term(item: u32) -> u32 {
  let scaled = select(item, item - (64u << 23u), is_finite(item));
  return select(scaled, 0u, is_below(item, -39));
}

// Only rounding can take the mean of finite values past the greatest one.
fn unscaled_mean(mean: u32) -> u32 {
  return min(soft_multiply(mean & ~SIGN, power_of_two(64)), INFINITY - 1u) | (mean & SIGN);
}
