// Sequential scan of short sequences. A thread scans one from left to right, where it lies in
// workgroup memory, and its results take the items' place.
## include "common/short_sequences"
## include "scan/step"

fn scan_step(acc: ptr<function, Acc>, item: Item, is_first: bool) -> Result {
  let before = *acc;
  *acc = advance(before, item);
  return step_result(before, *acc, is_first);
}

fn fold_sequence(sequence: u32, top: u32) {
  let stride = select(p.inner, 0u - p.inner, p.input_reversed != 0u);
  var at = top + select(0u, (p.length - 1u) * p.inner, p.input_reversed != 0u);
  var acc = begin(sequence)[0];
  var step = 0u;
  for (; step + 4u <= p.length; step += 4u) {
## for k in range(4)
    let item{{ k }} = staged_item(at + {{ k }}u * stride, sequence, step + {{ k }}u);
## endfor
## for k in range(4)
    stage_result(at + {{ k }}u * stride, scan_step(&acc, item{{ k }}, {{ k == 0 }} && step == 0u));
## endfor
    at += 4u * stride;
  }
## for k in range(3)
  if step + {{ k }}u < p.length {
    let item = staged_item(at, sequence, step + {{ k }}u);
    stage_result(at, scan_step(&acc, item, {{ k == 0 }} && step == 0u));
    at += stride;
  }
## endfor
  commit(sequence, Accs(acc));

  if p.input_reversed != p.output_reversed {
    for (var i = 0u; i < p.length / 2u; i++) {
      let near = top + i * p.inner;
      let far = top + (p.length - 1u - i) * p.inner;
      let result = input_stage[stage_slot(near)];
      stage_result(near, input_stage[stage_slot(far)]);
      stage_result(far, result);
    }
  }
}
