// A hash table with double hashing, for updates that are few beside the data. `owners` has the
// destination of each of its `p.window` entries, plus 1, and is at most half full. Which entry a
// destination gets may vary, but not what is accumulated there.

fn entry_for(destination: u32) -> u32 {
  if destination == NONE { return NONE; }
  let hash = destination * 0x9e3779b1u;
  var at = hash >> countLeadingZeros(p.window - 1u);
  // Evenly spaced destinations can all start at one entry, so each has a step of its own. An odd
  // one reaches every entry.
  let step = (((hash ^ (hash >> 15u)) * 0x85ebca6bu) >> countLeadingZeros(p.window - 1u)) | 1u;
  loop {
    var owner = atomicLoad(&owners[at]);
    if owner == 0u {
      let claim = atomicCompareExchangeWeak(&owners[at], 0u, destination + 1u);
      owner = select(claim.old_value, destination + 1u, claim.exchanged);
    }
    if owner == destination + 1u { break; }
    // A weak exchange may fail though the entry is still free.
    at = (at + select(0u, step, owner != 0u)) & (p.window - 1u);
  }
  return at;
}
