// What a thread of scan/flat_tiles does with one column of its items. A sequence starts at item
// `head`, from `start`, unless that is past the last item.
## include "scan/blocks"
## include "scan/thread_summary"

// A step as it waits in registers: a small element stays in its word until it is used.
struct PackedItem {
  input: Bits,
  coefficient: Bits,
  shift: u32,
  // Items are padded to whole blocks.
  real: bool,
}

fn item_of(item: PackedItem) -> Item {
## for name in ["input", "coefficient"]
  let {{ name }} = decode({% if bits < 32 %}extractBits(item.{{ name }}, item.shift, {{ bits }}u){% else %}item.{{ name }}{% endif %});
## endfor
  return select(neutral(), {% if combine == "affine" %}Item(coefficient, input){% else %}input{% endif %}, item.real);
}

alias Items = array<PackedItem, 4u * {{ blocks }}u>;

fn total_since(items: Items, start: Acc, head: u32) -> Acc {
  let since = select(0u, head, head < ITEMS_PER_THREAD);
  var sum = start;
## for b in range(blocks)
  sum = advance4(sum{% for k in range(4) %}, select(neutral(), item_of(items[{{ 4 * b + k }}]), {{ 4 * b + k }}u >= since){% endfor %});
## endfor
  return sum;
}

## if combine == "multiply" and float
## include "scan/product_thread_scan"
## else
// Small elements take no short cut: across a branch, the compiler would keep them all unpacked.
fn summarise_items(items: Items, start: Acc, head: u32) -> Summary {
## if bits >= 32
  if is_whole(head) { return Summary(total_since(items, start, 0u), 0u); }
## endif
  return Summary(total_since(items, start, head), 0u);
}

fn scan_items(items: Items, before: Acc, start: Acc, head: u32, range: u32) -> Outputs {
## if bits >= 32
  if is_whole(head) {
    var end = running_from(select(before, start, head == 0u));
## for b in range(blocks)
    let block{{ b }} = scan_block(end{% for k in range(4) %}, item_of(items[{{ 4 * b + k }}]){% endfor %});
    end = block{{ b }}.end;
## endfor
    return Outputs({% for b in range(blocks) %}{% for k in range(4) %}block{{ b }}.results[{{ k }}], {% endfor %}{% endfor %});
  }
## endif
  var running = running_from(before);
## for s in range(4 * blocks)
  running = restarted(running, start, head == {{ s }}u);
  let earlier{{ s }} = running.local;
  running.local = advance(earlier{{ s }}, item_of(items[{{ s }}]));
  let output{{ s }} = result_at(running, {% if exclusive %}earlier{{ s }}{% else %}running.local{% endif %});
## endfor
  return Outputs({% for s in range(4 * blocks) %}output{{ s }}, {% endfor %});
}
## endif
