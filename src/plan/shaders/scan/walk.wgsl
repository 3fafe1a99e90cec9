// A thread walks WIDTH neighbouring lanes from end to end, in order, with a block of rows in flight.
// The problem is [p.outer, p.length, p.packs * WIDTH]. A reversed operand has a negative step.
## include "common/ends"
## include "scan/step"

fn kernel(group: u32, thread: u32) {
  let index = group * THREADS + thread;
  if index >= p.outer * p.packs { return; }
  let offset = index / p.packs * p.slab_stride + index % p.packs * WIDTH;
  let source = p.input_base + offset;
  let destination = p.output_base + offset;

  var carries = begin(index * WIDTH);
  for (var row = 0u; row < p.length; row += {{ rows }}u) {
## for k in range(rows)
    let items{{ k }} = load_items(source + min(row + {{ k }}u, p.length - 1u) * p.input_step);
## endfor
## for v in range(width)
    var local{{ v }} = open(carries[{{ v }}]);
## endfor
## for k in range(rows)
    if row + {{ k }}u < p.length {
      output_store(destination + (row + {{ k }}u) * p.output_step, array(
## for v in range(width)
        scan_step(carries[{{ v }}], &local{{ v }}, items{{ k }}[{{ v }}], {% if k == 0 %}row == 0u{% else %}false{% endif %}),
## endfor
      ));
    }
## endfor
## for v in range(width)
    carries[{{ v }}] = close(carries[{{ v }}], local{{ v }});
## endfor
  }
  commit(index * WIDTH, carries);
}
