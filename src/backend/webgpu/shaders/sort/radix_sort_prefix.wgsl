// A Kogge-Stone block scan of radix 4: the sum of `value` over the earlier threads. It uses the
// first THREADS words of `scratch`.
fn sum_before(thread: u32, value: u32) -> u32 {
  var sum = value;
  for (var distance = 1u; distance < THREADS; distance *= 4u) {
    workgroupBarrier();
    atomicStore(&scratch[thread], sum);
    workgroupBarrier();
## for k in [1, 2, 3]
    if thread >= {{ k }}u * distance { sum += atomicLoad(&scratch[thread - {{ k }}u * distance]); }
## endfor
  }
  return sum - value;
}
