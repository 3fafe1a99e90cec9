// Where the folds of WIDTH lanes start and end. A tensor that spans several buffers is folded a
// piece at a time, and between pieces its lanes are held as carries.

fn begin(lane: u32) -> Carries {
## if origin == "nothing"
  return Carries({% for v in range(width) %}carry_of(identity()), {% endfor %});
## else
## if ends_width < width
  let stored = array({% for v in range(width) %}origin_get(p.origin_base + lane + {{ v }}u), {% endfor %});
## else
  let stored = origin_load(p.origin_base + lane);
## endif
## if origin == "carries"
  return stored;
## else
  return Carries({% for v in range(width) %}carry_of(seed(decode(stored[{{ v }}]))), {% endfor %});
## endif
## endif
}

## if result == "nothing" or ends_width == width
fn commit(lane: u32, carries: Carries) {
## if result == "carries"
  result_store(p.result_base + lane, carries);
## else if result == "partials"
  result_store(p.result_base + lane, totals(carries));
## else if result == "elements"
  result_store(p.result_base + lane,
               array({% for v in range(width) %}encode(finish(total(carries[{{ v }}]))), {% endfor %}));
## endif
}
## endif
