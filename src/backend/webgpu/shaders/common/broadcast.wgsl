// common/tensor for `{{ b.name }}`, which has one value for each channel. Positions are those that
// it would have if it were dense. Each value stands for a run of them, and then they start again.
fn {{ b.name }}_channel(at: u32) -> u32 {
  let runs = (p.{{ b.name }}_run_before + at) / p.{{ b.name }}_run;
  return (p.{{ b.name }}_first_channel + runs) % p.{{ b.name }}_channels;
}
## if b.stored_width == 1

fn {{ b.name }}_get(at: u32) -> Stored { return {{ b.name }}_stored_get({{ b.name }}_channel(at)); }
## endif

fn {{ b.name }}_load(at: u32) -> array<Stored, {{ b.width }}> {
## if b.stored_width == 1
  return array({% for k in range(b.width) %}{{ b.name }}_get(at + {{ k }}u), {% endfor %});
## else
  return {{ b.name }}_stored_load({{ b.name }}_channel(at));
## endif
}
