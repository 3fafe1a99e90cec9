// Reads and writes a thread's items where they are consecutive in memory. Stores must be coalesced,
// so results leave through workgroup memory. They pass in time slices, from a few threads at once:
// drivers give workgroups far less of that memory than of registers.
## include "common/contiguous"

// The lowest position of a thread's items. Reversed, the steps that do not exist come first.
fn lowest_position(own: ThreadTile, reversed: bool) -> u32 {
  return own.offset + select(own.step, p.length - own.step - ITEMS, reversed) * WIDTH;
}

fn first_input(own: ThreadTile) -> u32 {
  return p.input_base + select(0u, lowest_position(own, {{ input_reversed }}), own.steps > 0u);
}

fn load_items(own: ThreadTile) -> Items {
  return load_contiguous(first_input(own), own.channel, own.step);
}

## if prefetches
const PREFETCHES = {{ prefetches_a_thread }}u;
alias Prefetched = array<u32, PREFETCHES * {{ length(inputs) }}u>;

// Reads a word of every 64 bytes of the tile from `first`. The caller must seem to use them, but
// only after it has waited for other tiles.
fn prefetch(first: u32, thread: u32) -> Prefetched {
  return Prefetched(
## for q in range(prefetches_a_thread)
## for name in inputs
    {{ name }}_word(min(first + (thread + {{ q }}u * THREADS) * 4u * VECTOR, p.last)).x,
## endfor
## endfor
  );
}
## endif

// Results are staged as 16-byte vectors, unless they are unaligned and a sequence's last thread
// leaves a gap before the next sequence. A unit is what the slice's bounds count: such a vector if
// they are aligned, else one result.
const UNIT = {{ unit }}u;
const PACKED = {{ packed }}u;
const UNITS = SIZE / PACKED;
alias Unit = {% if packed > 1 %}vec4u{% else %}Result{% endif %};

fn units_of(results: Results) -> array<Unit, UNITS> {
  var in_memory = results;
## if output_reversed
## for k in range(items)
## for v in range(width)
  in_memory[{{ (items - 1 - k) * width + v }}] = results[{{ k * width + v }}];
## endfor
## endfor
## endif
## if packed > 1
  var units: array<Unit, UNITS>;
## for i in range(items * width)
## if output_bits == 64
  units[{{ i }} / 2][{{ i % 2 * 2 }}] = in_memory[{{ i }}].x;
  units[{{ i }} / 2][{{ i % 2 * 2 + 1 }}] = in_memory[{{ i }}].y;
## else
  units[{{ i }} / PACKED][{{ i % packed * output_bits }} / 32] |=
      extractBits(in_memory[{{ i }}], 0u, {{ output_bits }}u) << {{ i * output_bits % 32 }}u;
## endif
## endfor
  return units;
## else
  return in_memory;
## endif
}

const SLICE_THREADS = THREADS / {{ time_slices }}u;
const SLICE_UNITS = SLICE_THREADS * UNITS;

// A gap after every 128 bytes spreads threads with an even number of units over the memory banks.
const GAP_EVERY = select({{ bank_units }}u, SLICE_UNITS + 1u, UNITS % 2u == 1u);
var<workgroup> stage: array<Unit, SLICE_UNITS + SLICE_UNITS / GAP_EVERY>;
var<workgroup> slice_bounds: array<u32, 3>;

fn stage_slot(at: u32) -> u32 { return at + select(at / GAP_EVERY, 0u, UNITS % 2u == 1u); }

## if packed > unit
fn staged(at: u32) -> Result {
  let slot = stage_slot(at / PACKED);
  let bit = at % PACKED * {{ output_bits }}u;
## if output_bits == 64
  return Result(stage[slot][bit / 32u], stage[slot][bit / 32u + 1u]);
## else
  return stage[slot][bit / 32u] >> (bit % 32u);
## endif
}
## else
fn staged(at: u32) -> Unit { return stage[stage_slot(at)]; }
## endif

// The units that are stored together, as one word of the output.
const PER_WORD = {{ per_word }}u;

fn store_word(first: u32, skip: u32, at: u32) {
## if aligned
  output_set_word((first + at) * UNIT, staged(skip + at));
## else
  output_store(first + at,
               array({% for e in range(per_word) %}staged(skip + at + {{ e }}u), {% endfor %}));
## endif
}

// Stores `count` units from unit `first` of the output. They are staged from unit `skip` on.
fn store_slice(first: u32, count: u32, skip: u32, thread: u32) {
  let head = min((0u - first) % PER_WORD, count);
  let words = (count - head) / PER_WORD;
## if gapless
  // Nearly all slices are full, and need a check only for their last words.
  if count == SLICE_THREADS * SIZE / UNIT {
## for r in range(store_rounds)
    if {{ r + 1 }}u * THREADS * PER_WORD + PER_WORD - 1u <= SLICE_THREADS * SIZE / UNIT ||
       thread + {{ r }}u * THREADS < words {
      store_word(first, skip, head + (thread + {{ r }}u * THREADS) * PER_WORD);
    }
## endfor
  } else {
    for (var word = thread; word < words; word += THREADS) {
      store_word(first, skip, head + word * PER_WORD);
    }
  }
## else
## for r in range(store_rounds)
  if thread + {{ r }}u * THREADS < words {
    store_word(first, skip, head + (thread + {{ r }}u * THREADS) * PER_WORD);
  }
## endfor
## endif
## if per_word > 1
  // The words at the two ends may be shared with the neighbouring slices.
  let at = thread + select(words * PER_WORD, 0u, thread < head);
  if at < count { output_set(first + at, staged(skip + at)); }
## endif
}

// The threads' results follow one another in memory. Idle threads have those of the last live one.
fn store_contiguous(own: ThreadTile, results: Results, thread: u32, live: bool, writes: bool) {
  let units = units_of(results);
  // In units: where the thread's results would start, and the range of those that exist. The last
  // unit may reach into the padding after the tensor.
  let top = min(own.step, p.length);
  let row = select(top, p.length - top - own.steps, {{ output_reversed }});
  let start = p.output_base + own.offset + row * WIDTH;
  let end = (start + own.steps * WIDTH + UNIT - 1u) / UNIT;
  let begin = select(end, (start + UNIT - 1u) / UNIT, live);
## if gapless
  // Each thread has a fixed place in the stage. Reversed, units that do not exist may come first.
  let skip = (start - p.output_base - lowest_position(own, {{ output_reversed }})) / UNIT;
## else
  let lowest = select(begin, end - UNITS, {{ output_reversed }});
## endif

  // A true loop, into which the compiler cannot sink the results' last steps.
  for (var slice = p.zero; slice < THREADS / SLICE_THREADS; slice++) {
    if thread == slice * SLICE_THREADS {
      slice_bounds[0] = begin;
      slice_bounds[2] = {% if gapless %}skip{% else %}0u{% endif %};
    }
    if thread + 1u == (slice + 1u) * SLICE_THREADS { slice_bounds[1] = end; }
    workgroupBarrier();
    let bounds = slice_bounds;
    if thread / SLICE_THREADS == slice {
## for q in range(units)
## if gapless
      stage[stage_slot(thread % SLICE_THREADS * UNITS + {{ q }}u)] = units[{{ q }}];
## else
      if lowest + {{ q }}u - begin < end - begin {
        stage[stage_slot(lowest + {{ q }}u - bounds[0])] = units[{{ q }}];
      }
## endif
## endfor
    }
    workgroupBarrier();
    store_slice(bounds[0], select(0u, bounds[1] - bounds[0], writes),
                select(0u, bounds[2], {{ output_reversed }}), thread);
  }
}
