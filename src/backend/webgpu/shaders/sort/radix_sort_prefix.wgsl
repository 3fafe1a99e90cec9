// A Kogge-Stone block scan of radix 4: the sum of `value` over the earlier threads. It uses the
// first THREADS words of `scratch`.
fn sum_before(thread: u32, value: u32) -> u32 {
  var sum = value;
## for distance in [1, 4, 16, 64, 256]
## if distance < threads
  workgroupBarrier();
  atomicStore(&scratch[thread], sum);
  workgroupBarrier();
## for k in [1, 2, 3]
  if thread >= {{ k * distance }}u { sum += atomicLoad(&scratch[thread - {{ k * distance }}u]); }
## endfor
## endif
## endfor
  return sum - value;
}
