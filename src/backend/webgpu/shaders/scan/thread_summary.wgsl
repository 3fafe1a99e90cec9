// What passes between the two phases of a thread's work on its items: their total, then their scan.

alias Outputs = array<Bits, 4u * {{ blocks }}u>;

struct Summary {
  // Of the steps since the last start of a sequence.
  total: Acc,
  // For scan/product_thread_scan.
  range: u32,
}

fn is_whole(head: u32) -> bool { return head == 0u || head >= ITEMS_PER_THREAD; }
