// Short lanes, in order. A workgroup stages `p.slabs` whole [p.length, p.inner] slabs, and each
// thread folds whole lanes from workgroup memory.
## include "common/ends"
## include "common/stage"

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) thread: u32) {
  if group_index(id) >= p.groups { return; }
  let outer = group_index(id) * p.slabs;
  let slabs = min(p.slabs, p.outer - outer);
  let slab_size = p.length * p.inner;

  stage_inputs(p.input_base + outer * slab_size, slabs * slab_size, thread);
  for (var lane = thread; lane < slabs * p.inner; lane += THREADS) {
    var at = lane / p.inner * slab_size + lane % p.inner;
    var carry = begin(outer * p.inner + lane)[0];
    var left = p.length;
    for (; left >= 4u; left -= 4u) {
      carry = close(carry, advance4(open(carry){% for k in range(4) %}, staged_item(at + {{ k }}u * p.inner){% endfor %}));
      at += 4u * p.inner;
    }
    var local = open(carry);
## for k in range(3)
    if left > {{ k }}u { local = advance(local, staged_item(at + {{ k }}u * p.inner)); }
## endfor
    commit(outer * p.inner + lane, Carries(close(carry, local)));
  }
}
