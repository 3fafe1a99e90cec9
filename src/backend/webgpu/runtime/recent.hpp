#pragma once

#include <algorithm>
#include <cstddef>
#include <list>
#include <utility>

namespace upsweep::webgpu {

/// A bounded cache that searches from the most recently used entry, and forgets the least.
template <class Key, class Value>
class Recent {
 public:
  explicit Recent(std::size_t capacity) : capacity_(capacity) {}

  Value* find(const Key& key) {
    const auto found = std::ranges::find(entries_, key, &Entry::first);
    if (found == entries_.end()) return nullptr;
    entries_.splice(entries_.begin(), entries_, found);
    return &found->second;
  }

  template <class Make>
  Value& get(const Key& key, Make&& make) {
    if (Value* found = find(key)) return *found;
    entries_.emplace_front(key, make());
    if (entries_.size() > capacity_) entries_.pop_back();
    return entries_.front().second;
  }

  void clear() { entries_.clear(); }

 private:
  using Entry = std::pair<Key, Value>;

  std::size_t capacity_;
  std::list<Entry> entries_;
};

}  // namespace upsweep::webgpu
