// Integer sums and products that wrap, as scans and scatters have them; and plain replacement,
// which has no true identity: its kernels fold only the last item.

fn identity() -> Acc {
  let low = {% if combine == "multiply" %}1u{% else %}0u{% endif %};
  return {% if value_bits == 64 %}Acc(low, 0u){% else %}low{% endif %};
}

fn neutral() -> Item { return identity(); }
fn lift(item: Item) -> Acc { return item; }
fn finish(acc: Acc) -> Result { return acc; }

fn combine(a: Acc, b: Acc) -> Acc {
## if combine == "replace"
  return b;
## else if combine == "multiply"
  return {% if value_bits == 64 %}mul64(a, b){% else %}a * b{% endif %};
## else if combine == "add"
  return {% if value_bits == 64 %}add64(a, b){% else %}a + b{% endif %};
## endif
}
