// For kernels that write a whole window of data, touched by an update or not. An element that no
// update touches must keep its bits, which the trip through a carry would not do for a NaN.
## include "common/carries"

alias Data = array<Bits, WIDTH>;

// The elements as they were before the scatter, where `write_back` will need them.
fn load_data(at: u32) -> Data {
## if exists("data_is_apart")
  return data_load(p.data_base + at);
## else if carry_in == "elements"
  return carry_in_load(p.carry_in_base + at);
## else
  return Data();
## endif
}

## if float and carry_out == "elements"
fn updated(stored: Bits, carry: Carry) -> Bits {
  let unchanged = all(carry == carry_of(seed(decode(stored))));
  return select(encode(finish(total(carry))), stored, unchanged);
}

fn write_back(at: u32, data: Data, carries: Carries) {
  carry_out_store(p.carry_out_base + at, array(
## for v in range(width)
    updated(data[{{ v }}], carries[{{ v }}]),
## endfor
  ));
}
## else
fn write_back(at: u32, data: Data, carries: Carries) { commit(at, carries); }
## endif
