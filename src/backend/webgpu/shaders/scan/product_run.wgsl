// scan/run for float products. Usually a run is tame: no prefix of it strays far from 1, and plain
// multiplication will do. Its `range` then holds the exponent fields of the least prefix and of a
// bound on the greatest.

const WILD = NONE;

fn summarise_tame(items: Items) -> Summary {
  var product = vec2f(1.0, 0.0);
  var least = 1.0;
  var most = 1.0;
## for s in range(run)
  product = times(product, as_float(item_of(items[{{ s }}])));
  least = min(least, {% if fuses %}abs(product.x){% else %}min(abs(product.x), abs(as_float(item_of(items[{{ s }}])))){% endif %});
  most += abs(product.x);
## endfor
  let tame = (least >= 0x1p-90f) & is_within(as_bits(most), 0, 90);
  return Summary(normalised(product, vec2u()),
                 select(WILD, exponent_of(as_bits(least)) | (exponent_of(as_bits(most)) << 8u), tame));
}

// Whether the outputs are all normal, all too small, or all too large.
fn stays_tame(running: Running, range: u32) -> bool {
  let low = running.exponent + i32(range & 0xffu);
  let high = running.exponent + i32(range >> 8u);
  return (range != WILD) & (((low > 1) & (high < 252)) | (high < -26) | (low > 255));
}

fn scan_tame(items: Items, running: Running) -> Outputs {
  let after0 = as_float(scaled(running.mantissa, running.exponent));
## for s in range(4 * blocks)
  let after{{ s + 1 }} = after{{ s }} * as_float(item_of(items[{{ s }}]));
## endfor
  return Outputs({% for s in range(4 * blocks) %}as_bits(after{% if exclusive %}{{ s }}{% else %}{{ s + 1 }}{% endif %}), {% endfor %});
}

fn queue_of(items: Items) -> Outputs {
  return Outputs({% for s in range(4 * blocks) %}item_of(items[{{ s }}]), {% endfor %});
}

fn rotated(queue: Outputs) -> Outputs {
  return Outputs({% for s in range(4 * blocks) %}queue[{{ (s + 4) % (4 * blocks) }}], {% endfor %});
}

// Totals of products start from no state, so `start` is 1.
fn summarise_run(items: Items, start: Acc, cut: u32) -> Summary {
  if is_whole(cut) {
    let tame = summarise_tame(items);
    if tame.range != WILD { return tame; }
  }
## if not exists("rows") and run * bits > 1024
  // The loop below compiles faster, but its copy of so long a run would not fit the registers.
  return Summary(total_since(items, start, cut), WILD);
## else
  let since = select(0u, cut, cut < RUN);
  var queue = queue_of(items);
  var sum = start;
  for (var first = p.zero; first < RUN; first += 4u) {
    sum = advance4(sum{% for k in range(4) %}, select(neutral(), queue[{{ k }}], first + {{ k }}u >= since){% endfor %});
    queue = rotated(queue);
  }
  return Summary(sum, WILD);
## endif
}

fn scan_run(items: Items, before: Acc, start: Acc, cut: u32, range: u32) -> Outputs {
  var running = running_from(select(before, start, cut == 0u));
  if stays_tame(running, range) { return scan_tame(items, running); }

  // Items shift out as outputs shift in, so that a block is compiled only once. The block in which a
  // lane starts is scanned twice: up to the start, and from it.
  var queue = queue_of(items);
  var next_cut = select(cut, NONE / 2u, is_whole(cut));
  var done = 0u;  // Steps of the first block that are outputs already.
  for (var first = 0u; first < RUN; ) {
    let block = scan_block(running{% for k in range(4) %}, select(queue[{{ k }}], neutral(), {{ k }}u < done){% endfor %});
    let again = next_cut - first < 4u;
    let reach = min(next_cut - first, 4u);
## for k in range(4)
    queue[{{ k }}] = select(queue[{{ k }}], block.results[{{ k }}], ({{ k }}u >= done) & ({{ k }}u < reach));
## endfor
    running = block.end;
    done = reach % 4u;
    if again {
      running = running_from(start);
      next_cut = NONE / 2u;
    } else {
      queue = rotated(queue);
      first += 4u;
    }
  }
  return queue;
}
