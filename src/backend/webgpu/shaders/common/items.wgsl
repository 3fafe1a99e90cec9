// What a thread holds in registers: ITEMS consecutive steps of WIDTH sequences, step by step.

## if length(inputs) == 1
## include "common/item"

## endif
alias Items = array<Item, SIZE>;
alias Elements = array<Stored, SIZE>;

fn items_of(channel: u32, step: u32,
            {% for name in inputs %}{{ name }}: Elements, {% endfor %}) -> Items {
  return Items(
## for i in range(items * width)
## if length(inputs) == 2
    Item(decode(coefficient[{{ i }}]), decode(input[{{ i }}])),
## else
    item_of(decode(input[{{ i }}]), channel + {{ i % width }}u, step + {{ i }}u / WIDTH),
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
