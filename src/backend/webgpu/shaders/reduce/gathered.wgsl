// Reduces [p.outer, p.length, p.inner] in order, where small elements do not line up in words. A
// thread takes the WIDTH sequences of one vector of the output, and reads their elements one by one.
## include "common/carries"

fn kernel(group: u32, thread: u32) {
  let sequence = (group * THREADS + thread) * WIDTH;
  if sequence >= p.outer * p.inner { return; }
  var column = sequence % p.inner;
  var top = p.input_base + sequence / p.inner * p.length * p.inner + column;
## for v in range(width)
  let top{{ v }} = min(top, p.last_top);
  column = select(column + 1u, 0u, column + 1u == p.inner);
  top += select(1u, (p.length - 1u) * p.inner + 1u, column == 0u);
## endfor

  var carries = begin(sequence);
  for (var row = 0u; row < p.length; row += {{ loads }}u) {
## for k in range(loads)
    let down{{ k }} = min(row + {{ k }}u, p.length - 1u) * p.inner;
    let stored{{ k }} = array({% for v in range(width) %}input_get(top{{ v }} + down{{ k }}), {% endfor %});
## endfor
## for v in range(width)
    {
      var local = open(carries[{{ v }}]);
## for k in range(loads)
      local = advance(local, select(neutral(), decode(stored{{ k }}[{{ v }}]), row + {{ k }}u < p.length));
## endfor
      carries[{{ v }}] = close(carries[{{ v }}], local);
    }
## endfor
  }
  commit(sequence, carries);
}
