// The parallel scan of rows, or of a few columns. The tensor is one flat sequence of steps, in which
// a new sequence starts every `p.length`, so no length wastes a thread or splits a word. A thread holds
// consecutive steps of every column, as aligned 16-byte vectors. The cache makes such loads
// cheap, but not such stores, so results leave through workgroup memory. The modes are those of
// scan/tiles.
## include "common/carries"
## include "common/block_scan"
## include "scan/thread_scan"
## include "scan/raking"
## if mode != "alone"
## include "scan/look_back"
## endif

const COLUMNS = {{ columns }}u;
const ITEMS_PER_THREAD = {{ items_per_thread }}u;      // Steps; no more than a sequence has.
const VECTORS = {{ vectors }}u;  // For each thread.
const VECTOR = {{ vector }}u;    // Elements.

// Steps and vectors are numbered in scan order. Where they are reversed, or the sequence goes on in another
// piece, they start with `p.padding` steps of nothing.
fn vector_in_memory(number: u32) -> u32 {
## if reversed
  return p.tiles * p.tile_vectors - 1u - number;
## else
  return number{% if carries_out %} - p.padding * COLUMNS / VECTOR{% endif %};
## endif
}

struct Vector {
  input: vec4u,
  coefficient: vec4u,
}

fn load_vector(number: u32) -> Vector {
  let at = p.input_base + min(vector_in_memory(number), p.vector_count - 1u) * VECTOR;
  return Vector(input_word(at), {% if combine == "affine" %}coefficient_word(at){% else %}vec4u(){% endif %});
}

fn steps_of(vector: Vector, barrier: u32) -> array<PackedItem, VECTOR> {
## if bits == 64
  return array(PackedItem(vector.input.xy, Bits(), 0u, true), PackedItem(vector.input.zw, Bits(), 0u, true));
## else
  return array(
## for e in range(vector)
    PackedItem(vector.input[{{ e * bits }} / 32] ^ barrier, vector.coefficient[{{ e * bits }} / 32] ^ barrier, {{ e * bits % 32 }}u, true),
## endfor
  );
## endif
}

// One function a column, since only constant positions keep the vectors in registers.
## for v in range(columns)
fn column{{ v }}(vectors: array<Vector, VECTORS>, barrier: u32) -> Items {
## for q in range(vectors)
  let steps{{ q }} = steps_of(vectors[{{ q }}], barrier);
## endfor
  return Items({% for s in range(4 * blocks) %}{% if s < items_per_thread %}steps{{ at(vector_of, v * items_per_thread + s) }}[{{ at(element_of, v * items_per_thread + s) }}]{% else %}PackedItem(){% endif %}, {% endfor %});
}
## endfor

## if partial
// This is part of one sequence. The carry of the earlier parts is added last, so that it keeps its error
// term.
fn start_in_thread(first_step: u32, head: u32, column: u32) -> Acc { return identity(); }
## else
// What the sequence starts from, where one starts among the items from `first_step`.
fn start_in_thread(first_step: u32, head: u32, column: u32) -> Acc {
  if head >= ITEMS_PER_THREAD { return identity(); }
  let slab = min((first_step + ITEMS_PER_THREAD - 1u - p.padding) / p.length, p.outer - 1u);
  return total(sequence_start({% if reversed %}(p.outer - 1u - slab){% else %}slab{% endif %} * COLUMNS + column)[0]);
}
## endif

const SLICE_THREADS = THREADS / {{ time_slices }}u;

// An odd pitch spreads the threads over the memory banks.
var<workgroup> stage: array<array<vec4u, VECTORS | 1u>, SLICE_THREADS>;

// Stores the results of a tile's first `count` vectors, from WINDOW threads at a time.
fn store_tile(tile: u32, thread: u32, count: u32, results: array<vec4u, VECTORS>) {
  // A true loop, into which the compiler cannot sink the results' last steps.
  for (var time_slice = p.zero; time_slice < THREADS / SLICE_THREADS; time_slice++) {
    if thread / SLICE_THREADS == time_slice {
## for q in range(vectors)
      stage[thread % SLICE_THREADS][{{ q }}] = results[{{ q }}];
## endfor
    }
    workgroupBarrier();
## for r in range(store_rounds)
    {
      let own = thread + {{ r }}u * THREADS;
      let number = time_slice * SLICE_THREADS * VECTORS + own;
      let at = vector_in_memory(tile * p.tile_vectors + number);
      if (({{ r }}u + 1u) * THREADS <= SLICE_THREADS * VECTORS || own < SLICE_THREADS * VECTORS) & (number < count) & (at < p.vector_count) {
        output_set_word(p.output_base + at * VECTOR, stage[own / VECTORS][own % VECTORS]);
      }
    }
## endfor
    workgroupBarrier();
  }
}

fn kernel(tile: u32, thread: u32) {
## if mode == "deferred"
  if !was_deferred(tile, thread) { return; }
## else if mode == "single_pass"
  if thread == 0u { atomicStore(&stalled, 0u); }
## endif
  let vectors = array({% for q in range(vectors) %}load_vector(tile * p.tile_vectors + thread * VECTORS + {{ q }}u), {% endfor %});
  let first_step = tile * p.tile_steps + thread * ITEMS_PER_THREAD;
  let position = position_of(first_step);
  let head = head_after(position);
  // Never true. It makes the compiler start every load before the first branch.
  if (p.zero{% for q in range(vectors) %} & vectors[{{ q }}].input.x{% if combine == "affine" %} & vectors[{{ q }}].coefficient.x{% endif %}{% endfor %}) != 0u { cells[thread] = identities(); }

## for v in range(columns)
  let summary{{ v }} = summarise_items(column{{ v }}(vectors, 0u), start_in_thread(first_step, head, {{ v }}u), head);
## endfor
## if prefetches and mode == "single_pass"
  // While this tile waits, a word of every 64 bytes brings a later one into the cache.
## for q in range(vectors)
## if q % 4 == 0
  let ahead{{ q }} = load_vector(tile * p.tile_vectors + p.ahead + min(thread * 4u + {{ q }}u * THREADS, p.tile_vectors - 1u));
## endif
## endfor
## endif
  let befores = totals_before(tile, thread, array({% for v in range(columns) %}summary{{ v }}.total, {% endfor %}), position > thread * ITEMS_PER_THREAD);
## if mode != "totals"
  var count = p.tile_vectors{% if prefetches and mode == "single_pass" %} + (p.zero{% for q in range(vectors) %}{% if q % 4 == 0 %} & (ahead{{ q }}.input.x | ahead{{ q }}.coefficient.x){% endif %}{% endfor %}){% endif %};
## if mode == "single_pass"
  if atomicLoad(&stalled) != 0u {
    if thread == 0u { defer(tile); }
    count = 0u;
  }
## endif

## for q in range(vectors)
  var results{{ q }}: array<Bits, VECTOR>;
## endfor
## for v in range(columns)
## if partial
  let carry{{ v }} = sequence_start({{ v }}u)[0];
  let before{{ v }} = total(absorb(carry{{ v }}, befores[{{ v }}]));
  let start{{ v }} = total(carry{{ v }});
## if carries_out
  if count > 0u && first_step + ITEMS_PER_THREAD == p.tiles * p.tile_steps {
    let earlier = select(befores[{{ v }}], identity(), head < ITEMS_PER_THREAD);
    commit({{ v }}u, Carries(absorb(carry{{ v }}, combine(earlier, summary{{ v }}.total))));
  }
## endif
## else
  let before{{ v }} = befores[{{ v }}];
  let start{{ v }} = start_in_thread(first_step, head, {{ v }}u);
## endif
  // Small elements are unpacked afresh, or the compiler would keep them all in registers.
  let outputs{{ v }} = scan_items(column{{ v }}(vectors, {% if bits < 32 %}p.zero{% else %}0u{% endif %}), before{{ v }}, start{{ v }}, head, summary{{ v }}.range);
## for s in range(items_per_thread)
  results{{ at(vector_of, v * items_per_thread + s) }}[{{ at(element_of, v * items_per_thread + s) }}] = encode(outputs{{ v }}[{{ s }}]);
## endfor
## endfor
  store_tile(tile, thread, count, array({% for q in range(vectors) %}output_pack(results{{ q }}), {% endfor %}));
## endif
}
