// Scans short sequences in order, where they lie in workgroup memory.
## include "common/short_sequences"
## include "scan/step"

fn fold_sequence(sequence: u32, top: u32) {
  let stride = select(p.inner, 0u - p.inner, p.input_reversed != 0u);
  var at = top + select(0u, (p.length - 1u) * p.inner, p.input_reversed != 0u);
  var carry = begin(sequence)[0];
  var row = 0u;
  for (; row + 4u <= p.length; row += 4u) {
## for k in range(4)
    let item{{ k }} = staged_item(at + {{ k }}u * stride);
## endfor
    var local = open(carry);
## for k in range(4)
    stage_result(at + {{ k }}u * stride, scan_step(carry, &local, item{{ k }}, {% if k == 0 %}row == 0u{% else %}false{% endif %}));
## endfor
    carry = close(carry, local);
    at += 4u * stride;
  }
  var local = open(carry);
## for k in range(3)
  if row + {{ k }}u < p.length {
    stage_result(at, scan_step(carry, &local, staged_item(at), {% if k == 0 %}row == 0u{% else %}false{% endif %}));
    at += stride;
  }
## endfor
  commit(sequence, Carries(close(carry, local)));

  if p.input_reversed != p.output_reversed {
    for (var i = 0u; i < p.length / 2u; i++) {
      let near = top + i * p.inner;
      let far = top + (p.length - 1u - i) * p.inner;
      let item = input_stage[stage_slot(near)];
      stage_result(near, input_stage[stage_slot(far)]);
      stage_result(far, item);
    }
  }
}
