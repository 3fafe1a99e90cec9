// In place, one bad index cancels a scatter, so that the data stays as it was. Even writing an
// element back could change it, if it is a NaN.
fn is_cancelled() -> bool {
  return {% if guarded %}status[0].x != 0u{% else %}false{% endif %};
}
