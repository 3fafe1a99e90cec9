// The frame of the kernels for short sequences. A batch is `p.slabs` whole [p.length, p.inner]
// slabs, which fit the stage. Each thread takes whole sequences of it with `fold_sequence`. A
// workgroup takes `p.batches` batches, and fetches the next while it folds one.
## include "common/carries"
## include "common/stage"

fn batch_span(base: u32, outer: u32) -> Span {
  let slab_size = p.length * p.inner;
  return Span(base + outer * slab_size, min(p.slabs, p.outer - outer) * slab_size);
}

fn kernel(group: u32, thread: u32) {
  var outer = group * p.batches * p.slabs;
  let end = min(p.outer, outer + p.batches * p.slabs);
  let own_top = thread / p.inner * p.length * p.inner + thread % p.inner;
  var fetched = fetch(batch_span(p.input_base, outer), thread);

  for (; outer < end; outer += p.slabs) {
    stage_fetched(fetched, thread);
    if outer + p.slabs < end { fetched = fetch(batch_span(p.input_base, outer + p.slabs), thread); }
    workgroupBarrier();

    let lead = input_lead(batch_span(p.input_base, outer));
    let sequences = min(p.slabs, p.outer - outer) * p.inner;
    var top = own_top;
    var column = thread % p.inner;
    for (var sequence = thread; sequence < sequences; sequence += THREADS) {
      fold_sequence(outer * p.inner + sequence, lead + top);
      // THREADS sequences on, without dividing.
      column += p.column_advance;
      top += p.top_advance + select(0u, (p.length - 1u) * p.inner, column >= p.inner);
      column -= select(0u, p.inner, column >= p.inner);
    }
    workgroupBarrier();
## if exists("output_vector")
    store_staged(batch_span(p.output_base, outer), lead, thread);
    workgroupBarrier();
## endif
  }
}
