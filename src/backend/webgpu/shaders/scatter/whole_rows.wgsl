// Lists the first index of each row that starts in a share, and says whether the others repeat
// theirs. Rows have `p.row_size` indices, and this buffer starts `p.column` into one.
fn list_whole_rows(share: Share, start: u32) -> bool {
  // An earlier dispatch has listed a row that began in the buffer before.
  var previous = indices_load(max(start, VECTOR) - VECTOR)[VECTOR - 1u];
  if start == 0u { previous = heads_get(p.heads_base); }
  var changes = u32(any(share[0] != previous));
## for e in range(share - 1)
  changes |= select(0u, 2u << {{ e }}u, any(share[{{ e + 1 }}] != share[{{ e }}]));
## endfor

  let length = min(SHARE, p.count - start);
  var row = (p.column + start + p.row_size - 1u) / p.row_size;
  for (var at = row * p.row_size - p.column - start; at < length; at += p.row_size) {
    var head = share[0];
## for e in range(share - 1)
    head = select(head, share[{{ e + 1 }}], at == {{ e + 1 }}u);
## endfor
    heads_set(p.heads_base + row, head);
    row++;
    changes &= ~(1u << at);
  }
  return changes << (32u - length) == 0u;
}
