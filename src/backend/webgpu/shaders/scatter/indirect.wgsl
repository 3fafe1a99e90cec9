// Writes the indirect dispatch arguments by which the device takes one route of a few. A row of
// `p.grids` is a dispatch's grid, and then its route: 0 for whole rows, 1 for rows that vary, and
// 2 where those crowd into a few bins. The dispatches of the other routes get an empty grid.
fn set_indirect_args(number: u32, route: u32) {
  if number >= p.indirect_count { return; }
  let args = p.grids[number];
  indirect_args_set(p.indirect_args_base + number, select(vec4u(), args, args.w == route));
}
