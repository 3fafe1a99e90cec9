#pragma once

#include <cstddef>
#include <functional>
#include <list>
#include <unordered_map>
#include <utility>

namespace upsweep {

/// A map of bounded size that evicts the least recently used entry. A value keeps its address until
/// then.
template <class Key, class Value, class Hash = std::hash<Key>>
class LruCache {
 public:
  explicit LruCache(std::size_t capacity) : capacity_(capacity) {}
  // A copy would point to the original's keys.
  LruCache(LruCache&&) noexcept = default;
  LruCache& operator=(LruCache&&) noexcept = default;

  /// Null if there is none.
  Value* find(const Key& key) {
    const auto found = entries_.find(key);
    if (found == entries_.end()) return nullptr;
    by_use_.splice(by_use_.begin(), by_use_, found->second.use);
    return &found->second.value;
  }

  /// Calls `make()` for a value that is missing. If that throws, the cache is unchanged.
  template <class Make>
  Value& get(const Key& key, Make&& make) {
    if (Value* found = find(key)) return *found;
    Uses use(1);
    auto& [stored_key, entry] = *entries_.emplace(key, Entry{make(), use.begin()}).first;
    use.front() = &stored_key;
    by_use_.splice(by_use_.begin(), use);
    if (entries_.size() > capacity_) {
      entries_.erase(entries_.find(*by_use_.back()));
      by_use_.pop_back();
    }
    return entry.value;
  }

  void clear() {
    by_use_.clear();
    entries_.clear();
  }

 private:
  using Uses = std::list<const Key*>;
  struct Entry {
    Value value;
    typename Uses::iterator use;
  };

  std::size_t capacity_;
  std::unordered_map<Key, Entry, Hash> entries_;
  Uses by_use_;  // The most recently used is first.
};

/// Hashes a range of integers, for keys that the standard library has no hash for.
struct RangeHash {
  template <class Range>
  std::size_t operator()(const Range& values) const {
    std::size_t hash = 0;
    for (const auto value : values) hash = hash * 1000003 + static_cast<std::size_t>(value);
    return hash;
  }
};

}  // namespace upsweep
