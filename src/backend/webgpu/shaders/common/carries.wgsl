// The carry-in and carry-out of WIDTH sequences: where their folds start and end. A tensor that
// spans several buffers is folded a piece at a time, and its sequences wait between pieces as
// carries.

fn begin(sequence: u32) -> Carries {
## if carry_in == "nothing"
  return Carries({% for v in range(width) %}carry_of(identity()), {% endfor %});
## else
## if carry_width < width
  let stored = array(
## for v in range(width)
    carry_in_get(p.carry_in_base + sequence + {{ v }}u),
## endfor
  );
## else
  let stored = carry_in_load(p.carry_in_base + sequence);
## endif
## if carry_in == "carries"
  return stored;
## else
  return Carries(
## for v in range(width)
    carry_of(seed(decode(stored[{{ v }}]))),
## endfor
  );
## endif
## endif
}

## if carry_out == "nothing" or carry_width == width
fn commit(sequence: u32, carries: Carries) {
## if carry_out == "carries"
  carry_out_store(p.carry_out_base + sequence, carries);
## else if carry_out == "elements"
  carry_out_store(p.carry_out_base + sequence, array(
## for v in range(width)
    encode(finish(total(carries[{{ v }}]))),
## endfor
  ));
## endif
}
## endif
