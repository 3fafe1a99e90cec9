// Moves a contiguous span of elements through workgroup memory, so that the device sees whole cache
// lines in order, however short the rows are. The stage starts with the cache line that holds the
// span's first element.

const STAGE = {{ stage_depth }}u * THREADS;
const INPUT_VECTOR = {{ input_vector }}u;

## for name in inputs
var<workgroup> {{ name }}_stage: array<Bits, STAGE{% if padded %} + STAGE / 32u{% endif %}>;
## endfor

// Spreads rows of an even length over the memory banks.
fn stage_slot(at: u32) -> u32 {
  return at{% if padded %} + (at >> p.pad_shift){% endif %};
}

struct Span {
  first: u32,
  count: u32,
}

// How far into the stage the span starts.
fn input_lead(span: Span) -> u32 { return span.first % (32u * INPUT_VECTOR); }

// A thread's share of a span, as it waits in registers.
struct Fetched {
## for name in inputs
  {{ name }}: array<array<Stored, INPUT_VECTOR>, {{ input_rounds }}>,
## endfor
}

// Loads and stores here are unconditional: a compiler would move a load down into the condition,
// and wait for each in turn.
fn fetch(span: Span, thread: u32) -> Fetched {
  let own = span.first - input_lead(span) + thread * INPUT_VECTOR;
  let last = (span.first + span.count - 1u) & ~(INPUT_VECTOR - 1u);
  var fetched: Fetched;
## for name in inputs
## for r in range(input_rounds)
  fetched.{{ name }}[{{ r }}] = {{ name }}_load(min(own + {{ r * input_vector }}u * THREADS, last));
## endfor
## endfor
  return fetched;
}

fn stage_fetched(fetched: Fetched, thread: u32) {
## for name in inputs
## for r in range(input_rounds)
## for k in range(input_vector)
  {{ name }}_stage[stage_slot((thread + {{ r }}u * THREADS) * INPUT_VECTOR + {{ k }}u)] =
      decode(fetched.{{ name }}[{{ r }}][{{ k }}]);
## endfor
## endfor
## endfor
}

## if length(inputs) == 1
## include "common/item"

## endif
fn staged_item(at: u32, channel: u32, step: u32) -> Item {
## if length(inputs) == 2
  return Item(coefficient_stage[stage_slot(at)], input_stage[stage_slot(at)]);
## else
  return item_of(input_stage[stage_slot(at)], channel, step);
## endif
}

## if exists("output_vector")
const OUTPUT_VECTOR = {{ output_vector }}u;

// Results take the inputs' place.
fn stage_result(at: u32, result: Result) { input_stage[stage_slot(at)] = result; }

// Stores a span whose first result is `lead` places into the stage.
fn store_staged(span: Span, lead: u32, thread: u32) {
  let output_lead = span.first % (32u * OUTPUT_VECTOR);
  let whole = span.count - min(span.count, OUTPUT_VECTOR - 1u);
## for r in range(output_rounds)
  {
    let at = (thread + {{ r }}u * THREADS) * OUTPUT_VECTOR - output_lead;
    if at < whole {
      output_store(span.first + at, array(
## for k in range(output_vector)
        input_stage[stage_slot(lead + at + {{ k }}u)],
## endfor
      ));
    }
  }
## endfor
## if output_vector > 1
  // The words at the two ends may be shared with the neighbouring spans.
  let head = min((0u - span.first) % OUTPUT_VECTOR, span.count);
  let at = select(span.count - 1u - (thread - head), thread, thread < head);
  if thread < head + (span.count - head) % OUTPUT_VECTOR {
    output_set(span.first + at, input_stage[stage_slot(lead + at)]);
  }
## endif
}
## endif
