// Float products of up to 65,536 factors as (value, exponent). With the exponent apart, only the
// result can overflow. So few roundings come to 0.4% at worst; rules/float_product is for more.
//
// A thread multiplies at most 64 mantissas, which cannot overflow, so it normalizes only its total.
// Scaling by a power of two is exact, so the bits do not depend on where that happens.
## include "rules/split_float"

fn identity() -> Acc { return Acc(ONE, 0u); }
fn neutral() -> Item { return ONE; }

fn acc_of(parts: Split) -> Acc { return Acc(parts.mantissa, bitcast<u32>(parts.exponent)); }
fn lift(item: Item) -> Acc { return acc_of(split(item)); }

fn combine_in_thread(a: Acc, b: Acc) -> Acc { return Acc(device_multiply(a.x, b.x), a.y + b.y); }
fn normalize_total(acc: Acc) -> Acc { return acc_of(split_normal(acc.x)) + Acc(0u, acc.y); }
fn combine(a: Acc, b: Acc) -> Acc { return normalize_total(combine_in_thread(a, b)); }
fn extend(prefix: Acc, total: Acc) -> Acc { return combine_in_thread(prefix, total); }
fn pair_total(a: Acc, b: Acc) -> Acc { return combine_in_thread(a, b); }

fn exponent_apart(acc: Acc) -> i32 { return bitcast<i32>(acc.y); }
fn finish(acc: Acc) -> Result { return scaled(acc.x, exponent_apart(acc)); }
