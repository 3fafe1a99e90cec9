// scan/thread_scan for float products. Usually a thread's items are in range: no prefix of them is
// far from 1, and plain multiplication will do. Their `range` then holds the exponent fields of the
// least prefix and of a bound on the greatest.

const OUT_OF_RANGE = NONE;

fn summarise_in_range(items: Items) -> Summary {
  var product = vec2f(1.0, 0.0);
  var least = 1.0;
  var most = 1.0;
## for s in range(items_per_thread)
  product = times(product, as_float(item_of(items[{{ s }}])));
  least = min(least, {% if fuses %}abs(product.x){% else %}min(abs(product.x), abs(as_float(item_of(items[{{ s }}])))){% endif %});
  most += abs(product.x);
## endfor
  let in_range = (least >= 0x1p-90f) & is_within(as_bits(most), 0, 90);
  return Summary(normalised(product, vec2u()),
                 select(OUT_OF_RANGE, exponent_of(as_bits(least)) | (exponent_of(as_bits(most)) << 8u), in_range));
}

// Whether the outputs are all normal, all too small, or all too large.
fn stays_in_range(running: Running, range: u32) -> bool {
  let low = running.exponent + i32(range & 0xffu);
  let high = running.exponent + i32(range >> 8u);
  return (range != OUT_OF_RANGE) & (((low > 1) & (high < 252)) | (high < -26) | (low > 255));
}

fn scan_in_range(items: Items, running: Running) -> Outputs {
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
fn summarise_items(items: Items, start: Acc, head: u32) -> Summary {
  if is_whole(head) {
    let in_range = summarise_in_range(items);
    if in_range.range != OUT_OF_RANGE { return in_range; }
  }
## if not exists("rows") and items_per_thread * bits > 1024
  // The loop below compiles faster, but its copy of so many items would not fit the registers.
  return Summary(total_since(items, start, head), OUT_OF_RANGE);
## else
  let since = select(0u, head, head < ITEMS_PER_THREAD);
  var queue = queue_of(items);
  var sum = start;
  for (var first = p.zero; first < ITEMS_PER_THREAD; first += 4u) {
    sum = advance4(sum{% for k in range(4) %}, select(neutral(), queue[{{ k }}], first + {{ k }}u >= since){% endfor %});
    queue = rotated(queue);
  }
  return Summary(sum, OUT_OF_RANGE);
## endif
}

fn scan_items(items: Items, before: Acc, start: Acc, head: u32, range: u32) -> Outputs {
  var running = running_from(select(before, start, head == 0u));
  if stays_in_range(running, range) { return scan_in_range(items, running); }

  // Items shift out as outputs shift in, so that a block is compiled only once. The block in which a
  // sequence starts is scanned twice: up to the start, and from it.
  var queue = queue_of(items);
  var next_head = select(head, NONE / 2u, is_whole(head));
  var done = 0u;  // Steps of the first block that are outputs already.
  for (var first = 0u; first < ITEMS_PER_THREAD; ) {
    let block = scan_block(running{% for k in range(4) %}, select(queue[{{ k }}], neutral(), {{ k }}u < done){% endfor %});
    let again = next_head - first < 4u;
    let valid = min(next_head - first, 4u);
## for k in range(4)
    queue[{{ k }}] = select(queue[{{ k }}], block.results[{{ k }}], ({{ k }}u >= done) & ({{ k }}u < valid));
## endfor
    running = block.end;
    done = valid % 4u;
    if again {
      running = running_from(start);
      next_head = NONE / 2u;
    } else {
      queue = rotated(queue);
      first += 4u;
    }
  }
  return queue;
}
