// Scatter in workgroup memory. A workgroup owns a bin of `p.bin_size` destinations, so it needs no
// global atomics. A thread holds the totals of a few vectors of them in registers.
//
// The bin's updates come in batches, from scatter/slabs_box or scatter/slabs_runs. Each batch
// passes through `table` to the threads that own its destinations, by scatter/slabs_atomics,
// scatter/slabs_masks or scatter/slabs_last. It reads the bin's data, and writes every destination
// once. Where the updates are split into chunks, it instead writes one chunk's totals, for
// scatter/slabs_combine.
## if not chunked
## include "scatter/tile_data"
## endif

const SLOTS = {{ slots }}u;
const LOADS = {{ loads }}u;

var<workgroup> table: array<array<atomic<u32>, SLOTS>, {{ planes }}>;

struct Update {
  slot: u32,  // Its destination's place in the bin, or NONE.
  value: Stored,
  rank: u32,  // Of two updates to one destination, the later has the greater rank.
  step: u32,  // Its place in its sequence, from the start of the batch.
}

alias Batch = array<Update, LOADS>;

## if partitioned
## include "scatter/slabs_runs"
## else
## include "scatter/slabs_box"
## endif
## if masks
## include "scatter/slabs_masks"
## else if holds_data
## include "scatter/slabs_last"
## else
## include "scatter/slabs_atomics"
## endif

fn collect_all(carries: Carries, bin: Bin, slot: u32) -> Carries {
  if slot >= p.bin_size { return carries; }
  return Carries(
## for v in range(width)
    collect(carries[{{ v }}], bin, slot + {{ v }}u),
## endfor
  );
}

fn kernel(group: u32, thread: u32) {
  if is_cancelled() { return; }
  let bin = bin_of(group);
## for j in range(vectors)
  let slot{{ j }} = ({{ j }}u * THREADS + thread) * WIDTH;
  let at{{ j }} = position_of(bin, slot{{ j }});
## if chunked
  var carries{{ j }} = Carries(carry_of(identity()));
## else
  let data{{ j }} = load_data(select(at{{ j }}, 0u, at{{ j }} == NONE));
  var carries{{ j }} = begin(select(at{{ j }}, 0u, at{{ j }} == NONE));
## endif
## endfor
  let rows = count_rows(bin, thread);
## for j in range(vectors)
## for v in range(width)
## if holds_data
  if slot{{ j }} < SLOTS {
    atomicStore(&table[0][slot{{ j }} + {{ v }}u], carries{{ j }}[{{ v }}]);
  }
## else
  if {{ j * width + v }}u * THREADS + thread < SLOTS {
## for plane in range(planes)
    atomicStore(&table[{{ plane }}][{{ j * width + v }}u * THREADS + thread], 0u);
## endfor
  }
## endif
## endfor
## endfor

  for (var start = 0u; start < rows;) {
    let taken = list_rows(bin, start, thread);
    let batch = load_batch(bin, start, rows, thread);
    start += taken;
    workgroupBarrier();
    deposit(batch, thread);
## if collects_each_batch
    workgroupBarrier();
## for j in range(vectors)
    carries{{ j }} = collect_all(carries{{ j }}, bin, slot{{ j }});
## endfor
## endif
  }
## if not partitioned
  report_indices(group, thread);
## endif
## if not collects_each_batch
  workgroupBarrier();
## endif
  if p.in_place != 0u && rows == 0u { return; }

## for j in range(vectors)
## if not collects_each_batch and not (chunked and combine == "replace")
  carries{{ j }} = collect_all(carries{{ j }}, bin, slot{{ j }});
## endif
  if at{{ j }} != NONE {
## if not chunked
    write_back(at{{ j }}, data{{ j }}, carries{{ j }});
## else if combine == "replace"
    partials_set(bin.chunk * p.window + at{{ j }}, atomicLoad(&table[0][slot{{ j }}]));
## else
    partials_set(bin.chunk * p.window + at{{ j }}, total(carries{{ j }}[0]));
## endif
  }
## endfor
}
