// Replaces each count by the sum of its digit's counts in earlier tiles. A workgroup takes a digit.
## include "sort/digits"
## include "sort/prefix"

var<workgroup> scratch: array<atomic<u32>, THREADS>;

fn kernel(digit: u32, thread: u32) {
  let share = (p.tiles + THREADS - 1u) / THREADS;
  let first = count_at(digit, min(thread * share, p.tiles));
  let end = count_at(digit, min((thread + 1u) * share, p.tiles));
  var own = 0u;
  for (var at = first; at < end; at++) { own += counts[at]; }
  var sum = sum_before(thread, own);
  for (var at = first; at < end; at++) {
    let count = counts[at];
    counts[at] = sum;
    sum += count;
  }
  if thread == THREADS - 1u { counts[count_at(digit, p.tiles)] = sum; }
}
