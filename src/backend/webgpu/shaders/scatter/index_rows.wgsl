// Writes to `heads` the first index of each row that starts among a thread's items, and returns
// whether every other item equals the index before it. Rows have `p.row_size` indices, and this
// buffer starts at `p.column` of one.
fn list_whole_rows(items: Items, start: u32) -> bool {
  // An earlier dispatch has listed a row that began in the buffer before.
  var previous = indices_load(max(start, VECTOR) - VECTOR)[VECTOR - 1u];
  if start == 0u { previous = heads_get(p.heads_base); }
  var changes = u32(any(items[0] != previous));
## for e in range(items - 1)
  changes |= select(0u, 2u << {{ e }}u, any(items[{{ e + 1 }}] != items[{{ e }}]));
## endfor

  let length = min(ITEMS, p.count - start);
  var row = (p.column + start + p.row_size - 1u) / p.row_size;
  for (var at = row * p.row_size - p.column - start; at < length; at += p.row_size) {
    var head = items[0];
## for e in range(items - 1)
    head = select(head, items[{{ e + 1 }}], at == {{ e + 1 }}u);
## endfor
    heads_set(p.heads_base + row, head);
    row++;
    changes &= ~(1u << at);
  }
  return changes << (32u - length) == 0u;
}
