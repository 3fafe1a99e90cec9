// `{{ b.name }}` by element position. A vector is {{ b.width }} element(s), at a multiple of that.
## if b.bits == 64 and b.word == "vec4u"
fn {{ b.name }}_word(at: u32) -> vec4u { return {{ b.array }}[at / 2u]; }
fn {{ b.name }}_unpack(word: vec4u) -> array<vec2u, 2> { return array(word.xy, word.zw); }
fn {{ b.name }}_load(at: u32) -> array<vec2u, 2> {
  return {{ b.name }}_unpack({{ b.name }}_word(at));
}
## if b.written

fn {{ b.name }}_pack(values: array<vec2u, 2>) -> vec4u { return vec4u(values[0], values[1]); }
fn {{ b.name }}_set_word(at: u32, word: vec4u) { {{ b.array }}[at / 2u] = word; }
fn {{ b.name }}_store(at: u32, values: array<vec2u, 2>) {
  {{ b.name }}_set_word(at, {{ b.name }}_pack(values));
}
## endif
## else if b.bits >= 64
fn {{ b.name }}_word(at: u32) -> {{ b.word }} { return {{ b.array }}[at]; }

fn {{ b.name }}_get(at: u32) -> {{ b.word }} {
  return {{ b.array }}[at];
}

fn {{ b.name }}_load(at: u32) -> array<{{ b.word }}, {{ b.width }}> {
  return array({% for k in range(b.width) %}{{ b.array }}[at + {{ k }}u], {% endfor %});
}
## if b.written

fn {{ b.name }}_set(at: u32, value: {{ b.word }}) {
  {{ b.array }}[at] = value;
}

fn {{ b.name }}_store(at: u32, values: array<{{ b.word }}, {{ b.width }}>) {
## for k in range(b.width)
  {{ b.array }}[at + {{ k }}u] = values[{{ k }}];
## endfor
}
## endif
## else
fn {{ b.name }}_word(at: u32) -> {{ b.word }} {
## if b.atomic
  return atomicLoad(&{{ b.array }}[at / {{ b.per_word }}u]);
## else
  return {{ b.array }}[at / {{ b.per_word }}u];
## endif
}
## if b.word == "u32"

fn {{ b.name }}_get(at: u32) -> u32 {
  return ({{ b.name }}_word(at) >> (at % {{ b.per_word }}u * {{ b.bits }}u)) & {{ b.mask }}u;
}
## endif

## if b.width == 1
fn {{ b.name }}_load(at: u32) -> array<u32, 1> { return array({{ b.name }}_get(at)); }
## else
fn {{ b.name }}_unpack(word: {{ b.word }}) -> array<u32, {{ b.width }}> {
  return array(
## for e in b.elements
    (word{{ e.part }} >> {{ e.shift }}u) & {{ b.mask }}u,
## endfor
  );
}

fn {{ b.name }}_load(at: u32) -> array<u32, {{ b.width }}> {
## if b.width < b.per_word
  return {{ b.name }}_unpack({{ b.name }}_word(at) >> (at % {{ b.per_word }}u * {{ b.bits }}u));
## else
  return {{ b.name }}_unpack({{ b.name }}_word(at));
## endif
}
## endif
## if b.written and b.atomic

// Other threads may own the rest of the word.
fn {{ b.name }}_set(at: u32, value: u32) {
  let shift = at % {{ b.per_word }}u * {{ b.bits }}u;
  atomicAnd(&{{ b.array }}[at / {{ b.per_word }}u], ~({{ b.mask }}u << shift));
  atomicOr(&{{ b.array }}[at / {{ b.per_word }}u], (value & {{ b.mask }}u) << shift);
}
## else if b.written and b.per_word == 1

fn {{ b.name }}_set(at: u32, value: u32) {
  {{ b.array }}[at] = value;
}
## endif
## if b.written

fn {{ b.name }}_set_word(at: u32, word: {{ b.word }}) {
## if b.atomic
  atomicStore(&{{ b.array }}[at / {{ b.per_word }}u], word);
## else
  {{ b.array }}[at / {{ b.per_word }}u] = word;
## endif
}

## if b.width == 1
fn {{ b.name }}_store(at: u32, values: array<u32, 1>) { {{ b.name }}_set(at, values[0]); }
## else
fn {{ b.name }}_pack(values: array<u32, {{ b.width }}>) -> {{ b.word }} {
  var word = {{ b.word }}();
## for e in b.elements
  word{{ e.part }} |= (values[{{ loop.index }}] & {{ b.mask }}u) << {{ e.shift }}u;
## endfor
  return word;
}

fn {{ b.name }}_store(at: u32, values: array<u32, {{ b.width }}>) {
  {{ b.name }}_set_word(at, {{ b.name }}_pack(values));
}
## endif
## endif
## endif

