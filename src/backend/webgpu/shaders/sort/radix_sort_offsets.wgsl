// LSD radix sort, scan: replaces each of `counts` by the sum of that digit's counts in earlier
// spans. A workgroup takes one digit, and a thread holds ITEMS consecutive counts at a time.
## include "sort/radix_sort"
## include "sort/radix_sort_prefix"

// More items would put a warp's accesses too far apart.
## set items = 8
const ITEMS = {{ items }}u;

var<workgroup> scratch: array<atomic<u32>, THREADS>;
var<workgroup> so_far: u32;

fn kernel(digit: u32, thread: u32) {
  var earlier = 0u;
  for (var start = 0u; start < p.spans; start += ITEMS * THREADS) {
    let first = start + thread * ITEMS;
## for k in range(items)
    let at{{ k }} = count_at(digit, min(first + {{ k }}u, p.spans - 1u));
    let count{{ k }} = counts[at{{ k }}] * u32(first + {{ k }}u < p.spans);
## endfor
    let own = 0u{% for k in range(items) %} + count{{ k }}{% endfor %};
    var sum = earlier + sum_before(thread, own);
## for k in range(items)
    if first + {{ k }}u < p.spans { counts[count_at(digit, first + {{ k }}u)] = sum; }
    sum += count{{ k }};
## endfor
    if thread == THREADS - 1u { so_far = sum; }
    earlier = workgroupUniformLoad(&so_far);
  }
  if thread == 0u { counts[count_at(digit, p.spans)] = earlier; }
}
