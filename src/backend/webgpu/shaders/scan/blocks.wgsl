// The last phase of a parallel scan: outputs, four steps at a time, from a known total before them.
// No other thread builds on a `Running` total, so it may be lighter than an Acc.

struct Block {
  results: array<Bits, 4>,
  end: Running,
}

fn sequence_start(sequence: u32) -> Carries {
## if exclusive and combine == "add" and float and carry_in == "nothing"
  // The identity is -0, but an empty sum is +0. A compiler may drop the addition of a visible zero.
  return Carries({% for v in range(width) %}Carry(p.zero), {% endfor %});
## else
  return begin(sequence);
## endif
}

## if combine == "multiply" and float
## include "scan/product_blocks"
## else
## if compensated
// The start stays out of the chain, which would add to the error of all that came before.
struct Running { start: Acc, local: Acc }
fn running_from(start: Acc) -> Running { return Running(start, identity()); }
fn result_at(running: Running, local: Acc) -> Bits { return finish(combine(running.start, local)); }

fn restarted(running: Running, start: Acc, now: bool) -> Running {
  return Running(select(running.start, start, now), select(running.local, identity(), now));
}
## else
struct Running { local: Acc }
fn running_from(start: Acc) -> Running { return Running(start); }
fn result_at(running: Running, local: Acc) -> Bits { return finish(local); }

fn restarted(running: Running, start: Acc, now: bool) -> Running {
  return Running(select(running.local, start, now));
}
## endif

fn scan_block(running: Running, a: Item, b: Item, c: Item, d: Item) -> Block {
  let after0 = running.local;
  let after1 = advance(after0, a);
  let after2 = advance(after1, b);
  let after3 = advance(after2, c);
  let after4 = {% if compensated %}advance4(after0, a, b, c, d){% else %}advance(after3, d){% endif %};
  var end = running;
  end.local = after4;
  return Block(array({% for k in range(4) %}result_at(running, after{% if exclusive %}{{ k }}{% else %}{{ k + 1 }}{% endif %}), {% endfor %}), end);
}
## endif
