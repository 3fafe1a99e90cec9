// Binary search for where each run starts. A thread holds one of the `p.keys` keys, or the end. It
// reads the sorted pairs, and writes one of `starts`.
## include "sort/radix_sort_search"

fn kernel(group: u32, thread: u32) {
  let key = group * THREADS + thread;
  if key <= p.keys { starts[key] = pairs_below(key); }
}
