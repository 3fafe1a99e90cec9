// Moves a contiguous run of elements through workgroup memory, so that the device sees whole cache
// lines in order however short the rows are, and whatever the run's alignment.

// Spreads rows of an even length over the memory banks.
fn stage_slot(element: u32) -> u32 {
  return element{% if padded %} + (element >> p.pad_shift){% endif %};
}

## for name in staged
var<workgroup> {{ name }}_stage: array<Bits, {{ stage_slots }}>;

fn stage_{{ name }}(first: u32, count: u32, thread: u32) {
  const PACK = {{ input_pack }}u;
  let start = (first & ~(32u * PACK - 1u)) + thread * PACK;
  let last = (first + count - 1u) & ~(PACK - 1u);
## for r in range(input_rounds)
  let pack{{ r }} = {{ name }}_load(min(start + {{ r }}u * THREADS * PACK, last));
## endfor
  let own = start - first;
## for r in range(input_rounds)
## for k in range(input_pack)
  {
    let element = own + {{ r * threads * input_pack + k }}u;
    if element < count { {{ name }}_stage[stage_slot(element)] = pack{{ r }}[{{ k }}]; }
  }
## endfor
## endfor
}
## endfor

fn stage_inputs(first: u32, count: u32, thread: u32) {
## for name in staged
  stage_{{ name }}(first, count, thread);
## endfor
  workgroupBarrier();
}

fn staged_item(element: u32) -> Item {
  let slot = stage_slot(element);
## if rule == "affine"
  return Item(decode(coefficient_stage[slot]), decode(input_stage[slot]));
## else
  return decode(input_stage[slot]);
## endif
}

## if exists("output_pack")
// Results take the inputs' place.
fn stage_result(element: u32, stored: Bits) {
  input_stage[stage_slot(element)] = stored;
}

fn unstage_output(first: u32, count: u32, thread: u32) {
  const PACK = {{ output_pack }}u;
  workgroupBarrier();
  let own = (first & ~(32u * PACK - 1u)) + thread * PACK - first;
  let whole = count - min(count, PACK - 1u);
## for r in range(output_rounds)
  {
    let element = own + {{ r * threads * output_pack }}u;
    if element < whole {
      output_store(first + element,
                   array({% for k in range(output_pack) %}input_stage[stage_slot(element + {{ k }}u)], {% endfor %}));
    }
  }
## endfor
## if output_pack > 1
  // The words at the two ends may be shared with the neighbouring runs.
  let head = min((0u - first) % PACK, count);
  let tail = (count - head) % PACK;
  if thread < head + tail {
    let element = select(count - 1u - (thread - head), thread, thread < head);
    output_set(first + element, input_stage[stage_slot(element)]);
  }
## endif
}
## endif
