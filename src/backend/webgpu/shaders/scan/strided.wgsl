// Reads and writes a thread's items where they lie, a row apart, so that neighbouring threads share
// cache lines. A reversed operand has a negative stride. Steps that do not exist are read as
// something, and are not written.

fn first_input(own: ThreadTile) -> u32 {
  return p.input_base + select(0u, own.offset + own.step * p.input_stride, own.steps > 0u);
}

fn first_output(own: ThreadTile) -> u32 {
  return p.output_base + own.output_offset + own.step * p.output_stride;
}

fn load_items(own: ThreadTile) -> Items {
  let first = first_input(own);
  let last_step = max(own.steps, 1u) - 1u;
  return items_of(own.channel, own.origin + own.step,
                  {% for name in inputs %}{{ name }}_elements(first, last_step), {% endfor %});
}

## if pairs
## include "scan/paired"
## else
## for name in inputs
fn {{ name }}_elements(first: u32, last_step: u32) -> Elements {
## for k in range(items)
  let row{{ k }} = {{ name }}_load(first + min({{ k }}u, last_step) * p.input_stride);
## endfor
  return Elements(
## for k in range(items)
    {% for v in range(width) %}row{{ k }}[{{ v }}], {% endfor %}
## endfor
  );
}
## endfor

fn store_strided(own: ThreadTile, results: Results, thread: u32, columns: u32) {
  let first = first_output(own);
## for k in range(items)
  if {{ k }}u < own.steps {
    output_store(first + {{ k }}u * p.output_stride,
                 array({% for v in range(width) %}results[{{ k * width + v }}], {% endfor %}));
  }
## endfor
}
## endif
