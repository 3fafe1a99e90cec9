// In place, one bad index cancels the whole scatter, so that the data stays as it was.
## if guarded
fn is_cancelled() -> bool { return status[0].x != 0u; }
## else
fn is_cancelled() -> bool { return false; }
## endif
