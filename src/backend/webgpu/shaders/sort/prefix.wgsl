// The sum of `value` over the earlier threads, through the first THREADS words of `scratch`.
fn sum_before(thread: u32, value: u32) -> u32 {
  var sum = value;
  for (var reach = 1u; reach < THREADS; reach *= 4u) {
    workgroupBarrier();
    atomicStore(&scratch[thread], sum);
    workgroupBarrier();
## for k in [1, 2, 3]
    if thread >= {{ k }}u * reach { sum += atomicLoad(&scratch[thread - {{ k }}u * reach]); }
## endfor
  }
  return sum - value;
}
