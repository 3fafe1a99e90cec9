// The frame of the kernels for short lanes. A batch is `p.slabs` whole [p.length, p.inner] slabs,
// which fit the stage; each thread takes whole lanes of it, in order, with `fold_lane`. A workgroup
// takes `p.batches` of them, and fetches the next while it folds one.
## include "common/ends"
## include "common/stage"

fn batch_span(base: u32, outer: u32) -> Span {
  let slab_size = p.length * p.inner;
  return Span(base + outer * slab_size, min(p.slabs, p.outer - outer) * slab_size);
}

fn kernel(group: u32, thread: u32) {
  var outer = group * p.batches * p.slabs;
  let end = min(p.outer, outer + p.batches * p.slabs);
  let own_top = thread / p.inner * p.length * p.inner + thread % p.inner;
  var window = fetch_window(batch_span(p.input_base, outer), 0u, thread);

  for (; outer < end; outer += p.slabs) {
    stage_window(window, thread);
    if outer + p.slabs < end { window = fetch_window(batch_span(p.input_base, outer + p.slabs), 0u, thread); }
    workgroupBarrier();

    let lead = input_lead(batch_span(p.input_base, outer));
    var top = own_top;
    var column = thread % p.inner;
    for (var lane = thread; lane < min(p.slabs, p.outer - outer) * p.inner; lane += THREADS) {
      fold_lane(outer * p.inner + lane, lead + top);
      // THREADS lanes on, without dividing.
      column += p.column_step;
      top += p.top_step + select(0u, (p.length - 1u) * p.inner, column >= p.inner);
      column -= select(0u, p.inner, column >= p.inner);
    }
    workgroupBarrier();
## if exists("output_pack")
    let results = batch_span(p.output_base, outer);
    unstage_window(results, 0u, lead - output_lead(results), thread);
    workgroupBarrier();
## endif
  }
}
