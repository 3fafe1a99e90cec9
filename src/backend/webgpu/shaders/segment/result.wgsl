// The result of a reduction of a segment that is not empty.
fn store_reduced(own: ThreadTile, acc: Acc) {
## if own_count
  item_count = own.length;
## endif
  output_set(own.sequence, encode(finish(acc)));
}
