// Where a position along some axes lies in memory. Each table lists (extent, stride), innermost
// first.

## for axes in offset_tables
fn {{ axes }}_offset(index: u32) -> u32 {
  var rest = index;
  var offset = 0u;
  for (var d = 0u; d + 1u < p.{{ axes }}_rank; d++) {
    offset += rest % p.{{ axes }}[d].x * p.{{ axes }}[d].y;
    rest /= p.{{ axes }}[d].x;
    if p.{{ axes }}_rank == 2u { break; }
  }
  return offset + rest * p.{{ axes }}[p.{{ axes }}_rank - 1u].y;
}
## endfor
