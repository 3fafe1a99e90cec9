// Sequential reduction of short sequences. A thread folds one from left to right, where it lies in
// workgroup memory, and writes its result.
## include "common/short_sequences"

fn fold_sequence(sequence: u32, top: u32) {
  var at = top;
  var acc = begin(sequence)[0];
  var left = p.length;
  for (; left >= 4u; left -= 4u) {
## for k in range(4)
    let item{{ k }} = staged_item(at + {{ k }}u * p.inner, 0u, p.length - left + {{ k }}u);
## endfor
    acc = advance4(acc, item0, item1, item2, item3);
    at += 4u * p.inner;
  }
## for k in range(3)
  if left > {{ k }}u {
    acc = advance(acc, staged_item(at + {{ k }}u * p.inner, 0u, p.length - left + {{ k }}u));
  }
## endfor
  commit(sequence, Accs(acc));
}
