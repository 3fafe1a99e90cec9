// Replaces each count by the sum of its digit's counts in earlier spans. A workgroup takes a digit.
## include "sort/radix_sort"
## include "sort/prefix"

// Longer shares would put a warp's accesses too far apart.
## set share = 8
const SHARE = {{ share }}u;

var<workgroup> scratch: array<atomic<u32>, THREADS>;
var<workgroup> so_far: u32;

fn kernel(digit: u32, thread: u32) {
  var earlier = 0u;
  for (var start = 0u; start < p.spans; start += SHARE * THREADS) {
    let first = start + thread * SHARE;
## for k in range(share)
    let count{{ k }} = counts[count_at(digit, min(first + {{ k }}u, p.spans - 1u))] * u32(first + {{ k }}u < p.spans);
## endfor
    var sum = earlier + sum_before(thread, 0u{% for k in range(share) %} + count{{ k }}{% endfor %});
## for k in range(share)
    if first + {{ k }}u < p.spans { counts[count_at(digit, first + {{ k }}u)] = sum; }
    sum += count{{ k }};
## endfor
    if thread == THREADS - 1u { so_far = sum; }
    earlier = workgroupUniformLoad(&so_far);
  }
  if thread == 0u { counts[count_at(digit, p.spans)] = earlier; }
}
