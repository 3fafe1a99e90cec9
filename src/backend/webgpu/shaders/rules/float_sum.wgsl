// Float sums, with whatever the operator applies before and after.

// -0, which a compiler that could see it might take for +0.
fn neutral() -> Item { return SIGN ^ p.zero; }

fn term_of(item: Item) -> u32 {
## if term == "value"
  return item;
## else if term == "magnitude"
  return item & ~SIGN;
## else if term == "square"
  return multiply(item, item);
## endif
}

## if keeps_scaled_sum
// An Acc is the sum, and the scaled sum.
## include "rules/scaled_sum"

fn sum_in(acc: Acc) -> u32 { return acc.x; }
fn from_sum(sum: u32) -> Acc { return Acc(sum, select(sum - (64u << 23u), sum, sum * 2u == 0u)); }

fn identity() -> Acc { return Acc(neutral()); }
fn lift(item: Item) -> Acc { return Acc(term_of(item), scaled_term(item)); }

fn combine(a: Acc, b: Acc) -> Acc {
  return Acc(add(a.x, b.x), {% if rounds_to_even %}device_add{% else %}add{% endif %}(a.y, b.y));
}

fn combine_unchecked(a: Acc, b: Acc) -> Acc {
  return Acc(device_add(a.x, b.x), device_add(a.y, b.y));
}
## else
fn sum_in(acc: Acc) -> u32 { return acc; }
fn from_sum(sum: u32) -> Acc { return sum; }
fn identity() -> Acc { return neutral(); }
fn lift(item: Item) -> Acc { return term_of(item); }

fn combine(a: Acc, b: Acc) -> Acc {
  return {% if compensated %}device_add{% else %}add{% endif %}(a, b);
}

fn combine_unchecked(a: Acc, b: Acc) -> Acc { return device_add(a, b); }
## endif

// Orders magnitudes as integers, with 0 last.
fn smallness(bits: u32) -> u32 { return bits * 2u - 1u; }

// A term is tiny if it lies below 2^-103 and is not 0. Without one, every sum is a multiple of
// 2^-126, so a device that flushes subnormals adds rightly. One check of the `least` smallness of
// several terms is much cheaper than `combine`'s check of each addition.
fn needs_checks(least: u32) -> bool {
  return {{ not rounds_to_even }} ||
         ({{ has_subnormals }} && least < smallness(power_of_two(-103)));
}

## if compensated
// A carry is a value and that value's error, so that no chain is too long.
fn carry_of(acc: Acc) -> Carry { return Carry(acc, 0u); }
fn total(carry: Carry) -> Acc { return carry.x; }

fn absorb(carry: Carry, acc: Acc) -> Carry {
  let a = as_float(carry.x);
  let b = opaque(as_float(device_add(acc, carry.y)));
  let sum = opaque(as_float(device_add(carry.x, as_bits(b))));
  let a_larger = abs(a) >= abs(b);
  let error = select(a, b, a_larger) - opaque(sum - select(b, a, a_larger));
  return Carry(as_bits(sum), select(0u, as_bits(error), is_finite(as_bits(sum))));
}
## endif

## if finish == "divide_by_count"
## include "rules/division"

## endif
fn finish_sum(sum: u32) -> u32 {
## if finish == "none"
  return sum;
## else if finish == "divide_by_count" and own_count
  return divided_by_count(sum, item_count);
## else if finish == "divide_by_count"
  return divided(sum, p.divisor, as_float(p.reciprocal), true);
## else if finish == "square_root"
  if !is_finite(sum) || sum * 2u == 0u { return sum; }
  let subnormal = exponent_of(sum) == 0u;
  return as_bits(select(sqrt(as_float(sum)), sqrt(f32(sum * 2u)) * 0x1p-75f, subnormal));
## else if finish == "logarithm"
  if sum * 2u == 0u { return SIGN | INFINITY; }
  if sum >= INFINITY { return select(NAN, INFINITY, sum == INFINITY); }
  let subnormal = exponent_of(sum) == 0u;
  return as_bits(select(log(as_float(sum)), log(f32(sum)) - opaque(149.0 * log(2.0)), subnormal));
## endif
}

fn finish(acc: Acc) -> Result {
## if not keeps_scaled_sum
  return finish_sum(acc);
## else
  let result = finish_sum(select(acc.y, acc.x, is_finite(acc.x)));
  if is_finite(acc.x) || !is_finite(result) { return result; }
## if finish == "divide_by_count"
  return unscaled_mean(result);
## else if finish == "logarithm"
  return as_bits(opaque(as_float(result)) + 64.0 * log(2.0));
## endif
## endif
}
