// Moves a contiguous run of elements through workgroup memory, so that the device sees whole cache
// lines in order, however short the rows are. The run is counted from the start of the cache line
// that holds its first element, and passes through a window of STAGE elements at a time: drivers
// give workgroups far less of this memory than of registers, so data waits in those.

const STAGE = {{ stage_depth }}u * THREADS;

// Spreads rows of an even length over the memory banks.
fn stage_slot(at: u32) -> u32 {
  return at{% if padded %} + (at >> p.pad_shift){% endif %};
}

struct Span {
  first: u32,
  count: u32,
}

fn input_lead(span: Span) -> u32 { return span.first % (32u * {{ input_vector }}u); }

struct TimeSlice {
## for name in staged
  {{ name }}: array<array<Bits, {{ input_vector }}>, {{ input_rounds }}>,
## endfor
}

## for name in staged
var<workgroup> {{ name }}_stage: array<Bits, STAGE{% if padded %} + STAGE / 32u{% endif %}>;
## endfor

// Loads and stores here are unconditional: a compiler would move a load down into the condition,
// and wait for each in turn.
fn fetch_time_slice(span: Span, start: u32, thread: u32) -> TimeSlice {
  const VECTOR = {{ input_vector }}u;
  let own = span.first - input_lead(span) + start + thread * VECTOR;
  let last = (span.first + span.count - 1u) & ~(VECTOR - 1u);
  return TimeSlice(
## for name in staged
    array({% for r in range(input_rounds) %}{{ name }}_load(min(own + {{ r }}u * THREADS * VECTOR, last)), {% endfor %}),
## endfor
  );
}

fn stage_time_slice(time_slice: TimeSlice, thread: u32) {
## for name in staged
## for r in range(input_rounds)
## for k in range(input_vector)
  {{ name }}_stage[stage_slot((thread + {{ r }}u * THREADS) * {{ input_vector }}u + {{ k }}u)] = time_slice.{{ name }}[{{ r }}][{{ k }}];
## endfor
## endfor
## endfor
}

fn staged_item(at: u32) -> Item {
## if combine == "affine"
  return Item(decode(coefficient_stage[stage_slot(at)]), decode(input_stage[stage_slot(at)]));
## else
  return decode(input_stage[stage_slot(at)]);
## endif
}

## if exists("output_vector")
fn output_lead(span: Span) -> u32 { return span.first % (32u * {{ output_vector }}u); }

// Results take the inputs' place.
fn stage_result(at: u32, stored: Bits) {
  input_stage[stage_slot(at)] = stored;
}

// Stores the window from `start`, which is staged `skew` places on.
fn unstage_time_slice(span: Span, start: u32, skew: u32, thread: u32) {
  const VECTOR = {{ output_vector }}u;
  let top = start - output_lead(span);
  let whole = span.count - min(span.count, VECTOR - 1u);
## for r in range(output_rounds)
  {
    let at = (thread + {{ r }}u * THREADS) * VECTOR;
    if top + at < whole {
      output_store(span.first + top + at,
                   array({% for k in range(output_vector) %}input_stage[stage_slot(at + skew + {{ k }}u)], {% endfor %}));
    }
  }
## endfor
## if output_vector > 1
  // The words at the two ends may be shared with the neighbouring runs.
  let head = min((0u - span.first) % VECTOR, span.count);
  let element = select(span.count - 1u - (thread - head), thread, thread < head);
  if thread < head + (span.count - head) % VECTOR && element - top < STAGE {
    output_set(span.first + element, input_stage[stage_slot(element - top + skew)]);
  }
## endif
}
## endif
