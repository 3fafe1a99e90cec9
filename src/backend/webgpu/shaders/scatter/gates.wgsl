// Each of `p.grids` is a dispatch's grid, then its route: 0 for whole rows, 1 for rows that vary.
fn set_gate(number: u32, rows_vary: u32) {
  if number >= p.gate_count { return; }
  let gate = p.grids[number];
  gates_set(p.gates_base + number, select(vec4u(), gate, gate.w == rows_vary));
}
