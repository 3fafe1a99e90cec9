// common/tensor for `{{ b.name }}`, which has one value for each channel. Positions are those that
// it would have if it were dense. Each value stands for a run of them, and then they start again.
fn {{ b.name }}_get(at: u32) -> {{ b.word }} {
  let runs = (p.{{ b.name }}_run_before + at) / p.{{ b.name }}_run;
  let channel = (p.{{ b.name }}_first_channel + runs) % p.{{ b.name }}_channels;
## if b.bits < 32
  let bit = channel % (32u / {{ b.bits }}u) * {{ b.bits }}u;
  return extractBits({{ b.array }}[channel / (32u / {{ b.bits }}u)], bit, {{ b.bits }}u);
## else
  return {{ b.array }}[channel];
## endif
}

fn {{ b.name }}_load(at: u32) -> array<{{ b.word }}, {{ b.width }}> {
  return array({% for k in range(b.width) %}{{ b.name }}_get(at + {{ k }}u), {% endfor %});
}
