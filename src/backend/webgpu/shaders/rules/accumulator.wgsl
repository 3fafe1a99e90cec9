// What kernels know of a rule. Each rule's file beside this one defines:
//   identity()      the partial result, an Acc, of no items. Combining with it changes no bits.
//   neutral()       an Item that changes no result, to fill partial blocks with
//   lift(item)      one item as an Acc
//   combine(a, b)   associative but for rounding; `a` holds the earlier items
//   finish(acc)     the Result to encode

alias Acc = {{ acc }};

## if combine != "affine" and not gives_positions
alias Item = Bits;

// A state, or a scatter's data, as the start of a fold.
fn seed(value: Bits) -> Acc { return lift(value); }
## endif

## if own_count and not counts_items
// What a mean divides by. The kernel sets it before `finish`.
var<private> item_count: u32;

## endif
## if not has_advance
fn advance(acc: Acc, item: Item) -> Acc { return combine(acc, lift(item)); }
## endif

fn advance4(acc: Acc, a: Item, b: Item, c: Item, d: Item) -> Acc {
  return advance(advance(advance(advance(acc, a), b), c), d);
}

// What a chain of any length is held in. It is an Acc, except in a scatter's long float sums, which
// are compensated. So scatters fold a short block at a time:
//   var local = open(carry);  local = advance(local, item); …  carry = close(carry, local);
alias Carry = {{ carry }};

## if compensated
// The rule defines `carry_of`, `total` and `absorb`. Blocks start afresh, to bound the error.
fn open(carry: Carry) -> Acc { return identity(); }
fn close(carry: Carry, local: Acc) -> Carry { return absorb(carry, local); }
## else
fn carry_of(acc: Acc) -> Carry { return acc; }
fn total(carry: Carry) -> Acc { return carry; }
fn absorb(carry: Carry, acc: Acc) -> Carry { return combine(carry, acc); }
fn open(carry: Carry) -> Acc { return carry; }
fn close(carry: Carry, local: Acc) -> Carry { return local; }
## endif

// A thread works on WIDTH neighbouring sequences at once.
const WIDTH = {{ width }}u;
alias Accs = array<Acc, WIDTH>;
alias Carries = array<Carry, WIDTH>;

fn identities() -> Accs {
  return Accs({% for v in range(width) %}identity(), {% endfor %});
}

fn join(a: Accs, b: Accs) -> Accs {
  return Accs({% for v in range(width) %}combine(a[{{ v }}], b[{{ v }}]), {% endfor %});
}

fn absorb_all(carries: Carries, accs: Accs) -> Carries {
  return Carries({% for v in range(width) %}absorb(carries[{{ v }}], accs[{{ v }}]), {% endfor %});
}

fn totals(carries: Carries) -> Accs {
  return Accs({% for v in range(width) %}total(carries[{{ v }}]), {% endfor %});
}
