// What a thread holds in registers: ITEMS consecutive steps of WIDTH sequences, step by step.

alias Items = array<Item, SIZE>;
alias Elements = array<Stored, SIZE>;

fn items_of({% for name in inputs %}{{ name }}: Elements, {% endfor %}) -> Items {
  return Items(
## for i in range(items * width)
## if combine == "affine"
    Item(decode(coefficient[{{ i }}]), decode(input[{{ i }}])),
## else
    decode(input[{{ i }}]),
## endif
## endfor
  );
}

// Replaces the steps from `steps` on with ones that change nothing.
fn padded(items: Items, steps: u32) -> Items {
  if steps >= ITEMS { return items; }
  return Items(
## for i in range(items * width)
    select(neutral(), items[{{ i }}], {{ i }}u / WIDTH < steps),
## endfor
  );
}
