// Each of `p.grids` is a dispatch's grid, then its route: 0 for whole rows, 1 for rows that vary.
fn set_indirect_args(number: u32, rows_vary: u32) {
  if number >= p.indirect_count { return; }
  let args = p.grids[number];
  indirect_args_set(p.indirect_args_base + number, select(vec4u(), args, args.w == rows_vary));
}
