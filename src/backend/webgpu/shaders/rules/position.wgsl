// The position of the minimum or the maximum, as (rank, key). The greatest key wins, and then the
// greatest rank, which is made from the position. A rank of 0 stands for no item.
## include "rules/keys"

alias Item = Acc;

fn identity() -> Acc { return Acc(); }
fn neutral() -> Item { return Acc(); }
fn lift(item: Item) -> Acc { return item; }

fn ranked(value: Bits, position: u32) -> Item {
  let rank = {% if highest_wins %}position + 1u{% else %}~position{% endif %};
## if float
  return Item(rank, key_of(select(value, 0u, value == SIGN)));
## else
  return Item(rank, key_of(value){% if value_bits == 64 %}, 0u{% endif %});
## endif
}

fn combine(a: Acc, b: Acc) -> Acc {
## if value_bits == 64
  return select(a, b, less64(a.yz, b.yz) | (all(a.yz == b.yz) & (a.x < b.x)));
## else
  return select(a, b, less64(a, b));
## endif
}

fn finish(acc: Acc) -> Result {
  return Result({% if highest_wins %}acc.x - 1u{% else %}~acc.x{% endif %}, select(0u, NONE, acc.x == 0u));
}
