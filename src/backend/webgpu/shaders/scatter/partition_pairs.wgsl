// What scatter/partition leaves for an update: its slot in its bin, and its value. The upper half
// of the slot's word has the value if that fits, or else the update's number in its tile.

const TILE = THREADS * {{ loads }}u;
const BIN_SIZE = {{ slots }}u;

## if length(words) == 1
alias Pair = u32;
fn pair_of(slot: u32, value: u32, number: u32) -> Pair { return slot | (value << 16u); }
fn unpacked(pair: Pair) -> vec3u { return vec3u(pair & 0xffffu, pair >> 16u, 0u); }
## else
alias Pair = vec2u;
fn pair_of(slot: u32, value: u32, number: u32) -> Pair {
  return Pair(slot | (number << 16u), value);
}
fn unpacked(pair: Pair) -> vec3u { return vec3u(pair.x & 0xffffu, pair.y, pair.x >> 16u); }
## endif
