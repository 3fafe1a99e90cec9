// Each segment's final state: its last output, or with no steps, its initial state. The two states
// may be one buffer, which a dispatch cannot bind twice. So a thread puts one state in `held`, and
// in a second dispatch, which `stores`, moves it from there.

const ITEMS = {{ items }}u;
const SIZE = ITEMS;

## include "scan/thread_tile"

fn kernel(group: u32, thread: u32) {
  let own = thread_tile_at(group * THREADS + thread, 0u);
  if own.sequence == NONE { return; }
## if stores
  final_state_set(own.sequence, held_get(own.sequence));
## else
  var last = encode(decode(state_get(own.sequence)));
  if own.length > 0u {
    last = output_get(p.output_base + own.output_offset + (own.length - 1u) * p.output_stride);
  }
  held_set(own.sequence, last);
## endif
}
