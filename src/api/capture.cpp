#include "api/capture.hpp"

#include <algorithm>

namespace upsweep::api {

Captures::Scope::Scope(Captures& captures, const backend::CallContext& context)
    : captures_(captures), context_(context) {
  const std::scoped_lock lock(captures_.mutex_);
  captures_.open_.push_back(this);
  captures_.any_ = true;
}

Captures::Scope::~Scope() {
  const std::scoped_lock lock(captures_.mutex_);
  std::erase(captures_.open_, this);
  captures_.any_ = !captures_.open_.empty();
}

backend::CallContext Captures::innermost() const {
  const std::scoped_lock lock(mutex_);
  const auto found = std::find_if(open_.rbegin(), open_.rend(), [](const Scope* scope) {
    return scope->thread_ == std::this_thread::get_id();
  });
  return found == open_.rend() ? backend::CallContext{} : (*found)->context_;
}

}  // namespace upsweep::api
