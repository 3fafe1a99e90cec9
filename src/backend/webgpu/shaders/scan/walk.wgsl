// A thread walks WIDTH neighbouring sequences from end to end, in order, with a block of rows in flight.
// The problem is [p.outer, p.length, p.inner]. A reversed operand has a negative stride.
## include "common/carries"
## include "scan/rows"
## if splits_exponent
## include "scan/blocks"
## else
## include "scan/step"
## endif

const ROWS = {{ rows }}u;

fn kernel(group: u32, thread: u32) {
  let index = min(group * THREADS + thread, p.outer * p.vectors - 1u);
  let live = index == group * THREADS + thread;
  let vector = index % p.vectors;
  let offset = index / p.vectors * p.slab_stride + vector * WIDTH;
  let sequence = index / p.vectors * p.inner + vector * WIDTH;
  let neighbours = vec2(thread > 0u && vector > 0u, thread + 1u < THREADS && vector + 1u < p.vectors);

  var carries = begin(sequence);
  for (var row = 0u; row < p.length; row += ROWS) {
    let steps = p.length - row;
    let rows = read_rows(p.input_base + offset + row * p.input_stride, steps);
    var results: Results;
## for v in range(width)
    {
      var local = open(carries[{{ v }}]);
## if splits_exponent
## for k in range(rows)
      let item{{ k }} = select(neutral(), items_of(rows[{{ k }}], 0u)[{{ v }}], {{ k }}u < steps);
## if k % 4 == 3
      let block{{ k }} = scan_block(running_from(local), item{{ k - 3 }}, item{{ k - 2 }}, item{{ k - 1 }}, item{{ k }});
      local = advance4(local, item{{ k - 3 }}, item{{ k - 2 }}, item{{ k - 1 }}, item{{ k }});
## for i in range(4)
      results[{{ k - 3 + i }}][{{ v }}] = encode(block{{ k }}.results[{{ i }}]);
## endfor
## endif
## endfor
## else
## for k in range(rows)
      let item{{ k }} = select(neutral(), items_of(rows[{{ k }}], 0u)[{{ v }}], {{ k }}u < steps);
      results[{{ k }}][{{ v }}] = scan_step(carries[{{ v }}], &local, item{{ k }}, {% if k == 0 %}row == 0u{% else %}false{% endif %});
## endfor
## endif
      carries[{{ v }}] = close(carries[{{ v }}], local);
    }
## endfor
    write_rows(p.output_base + offset + row * p.output_stride, select(0u, steps, live), results, thread, vector, neighbours);
## if pairs
    workgroupBarrier();
## endif
  }
  if live { commit(sequence, carries); }
}
