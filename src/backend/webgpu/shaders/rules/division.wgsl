// A float sum divided by a count, correctly rounded.

// Markstein's division: the first correction comes within an ulp, and the second rounds right.
// That needs a `reciprocal` that `suffices`: a correctly rounded one, or a small divisor's.
fn divided(sum: u32, divisor: u32, reciprocal: f32, suffices: bool) -> u32 {
## if fuses and rounds_to_even
  if suffices && is_within(sum, -40, 127) {
    var quotient = opaque(as_float(sum) * reciprocal);
## for step in range(2)
    let remainder{{ step }} = opaque(fma(-quotient, as_float(divisor), as_float(sum)));
    quotient = opaque(fma(remainder{{ step }}, reciprocal, quotient));
## endfor
    return as_bits(quotient);
  }
## endif
  return soft_divide(sum, divisor);
}

## if own_count
fn divided_by_count(sum: u32, count: u32) -> u32 {
  // WGSL lets a conversion round either way, so the count is first rounded to 24 bits.
  let extra = 8u - min(countLeadingZeros(count), 8u);
  let kept = count >> extra;
  let rounds_up = 2u * (count - (kept << extra)) + kept % 2u > (1u << extra);
  let divisor = as_bits(f32(kept + u32(rounds_up))) + (extra << 23u);
  return divided(sum, divisor, opaque(1.0 / as_float(divisor)), count <= 65536u);
}
## endif
