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

fn summarise_run(items: Items, start: Acc, cut: u32) -> Summary {
  if is_whole(cut) {
    let tame = summarise_tame(items);
    if tame.range != WILD { return tame; }
  }
  return Summary(total_since(items, start, cut), WILD);
}

fn scan_cut_block(running: Running, start: Acc, cut: u32, a: Item, b: Item, c: Item, d: Item) -> Block {
  let block = scan_block(running, a, b, c, d);
  if cut >= 4u { return block; }
  let fresh = scan_block(running_from(start), select(neutral(), a, cut == 0u), select(neutral(), b, cut <= 1u),
                         select(neutral(), c, cut <= 2u), d);
  return Block(array({% for k in range(4) %}select(block.results[{{ k }}], fresh.results[{{ k }}], cut <= {{ k }}u), {% endfor %}),
               fresh.end);
}

fn scan_run(items: Items, before: Acc, start: Acc, cut: u32, range: u32) -> Outputs {
  var running = running_from(select(before, start, cut == 0u));
  if stays_tame(running, range) { return scan_tame(items, running); }

  // Items shift out as outputs shift in, so that a block is compiled only once.
  let inside = select(cut, RUN + 4u, cut == 0u);
  var queue = Outputs({% for s in range(4 * blocks) %}item_of(items[{{ s }}]), {% endfor %});
  for (var first = p.zero; first < RUN; first += 4u) {
    let block = scan_cut_block(running, start, inside - first, queue[0], queue[1], queue[2], queue[3]);
    running = block.end;
    queue = Outputs({% for s in range(4 * blocks - 4) %}queue[{{ s + 4 }}], {% endfor %}{% for k in range(4) %}block.results[{{ k }}], {% endfor %});
  }
  return queue;
}
