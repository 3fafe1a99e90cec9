// The element to store for one step of a sequence that a single thread scans from left to right.
fn step_result(before: Acc, after: Acc, is_first: bool) -> Result {
## if exclusive and sums_floats and carry_in == "nothing"
  // The identity is -0, but an empty sum is +0.
  if is_first { return 0u; }
## endif
  return encode(finish({% if exclusive %}before{% else %}after{% endif %}));
}

## if exists("items")
fn step_results(before: Accs, prefixes: Prefixes, is_first: bool) -> Results {
  return Results(
## for v in range(width)
    step_result(before[{{ v }}], prefixes[{{ v }}], is_first),
## endfor
## for i in range((items - 1) * width)
    step_result(prefixes[{{ i }}], prefixes[{{ i + width }}], false),
## endfor
  );
}
## endif
