// The Euclidean norm by Blue's algorithm. An Acc holds three sums of squares: of the small elements
// scaled up by 2^88, of the middling ones, and of the large ones scaled down by 2^66. No square
// underflows, and no sum overflows unless the norm does.

fn identity() -> Acc { return Acc(); }
fn neutral() -> Item { return 0u; }

fn lift(item: Item) -> Acc {
  let small = is_below(item, -48);
  let large = !is_below(item, 32);
  let scale = select(select(1.0, 0x1p-66f, large), 0x1p64f, small);
  let root = device_multiply(select(item, scale_up(item), small), as_bits(scale));
  let square = device_multiply(root, root);
  return select(Acc(), Acc(square), vec4(small, !small & !large, large, false));
}

fn combine(a: Acc, b: Acc) -> Acc {
  return Acc(device_add(a.x, b.x), device_add(a.y, b.y), device_add(a.z, b.z), 0u);
}

fn finish(acc: Acc) -> Result {
  if !is_finite(acc.z) { return acc.z; }
  // The greatest class that is present, the class below it, and the scale that lies between them.
  var sum = as_float(acc.x);
  var scale = -88;
  if acc.z != 0u {
    sum = multiply_add(opaque(as_float(acc.y) * 0x1p-66f), 0x1p-66f, as_float(acc.z));
    scale = 66;
  } else if acc.y != 0u {
    sum = multiply_add(opaque(sum * 0x1p-88f), 0x1p-88f, as_float(acc.y));
    scale = 0;
  }
  return multiply(as_bits(sqrt(sum)), power_of_two(scale));
}
