// The updates, by their position as if they were dense. Broadcast ones are stored for one period.

fn stored_position(at: u32) -> u32 { return at{% if exists("repeats") %} % p.period{% endif %}; }
## if update_width == 1
fn update_at(at: u32) -> Stored { return updates_get(stored_position(at)); }
## endif
