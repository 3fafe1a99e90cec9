// Reduces short sequences in order, from workgroup memory.
## include "common/short_sequences"

fn fold_sequence(sequence: u32, top: u32) {
  var at = top;
  var carry = begin(sequence)[0];
  var left = p.length;
  for (; left >= 4u; left -= 4u) {
    carry = close(carry, advance4(open(carry){% for k in range(4) %}, staged_item(at + {{ k }}u * p.inner){% endfor %}));
    at += 4u * p.inner;
  }
  var local = open(carry);
## for k in range(3)
  if left > {{ k }}u { local = advance(local, staged_item(at + {{ k }}u * p.inner)); }
## endfor
  commit(sequence, Carries(close(carry, local)));
}
