// What passes between the two halves of a thread's run of RUN steps: its total, then its scan.

alias Outputs = array<Bits, 4u * {{ blocks }}u>;

struct Summary {
  // Of the steps since the last start of a lane.
  total: Acc,
  // For scan/product_run.
  range: u32,
}

fn is_whole(cut: u32) -> bool { return cut == 0u || cut >= RUN; }
