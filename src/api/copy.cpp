#include "api/copy.hpp"

#include "api/state.hpp"
#include "core/strides.hpp"

namespace upsweep::api {

const Device& default_cpu() {
  static const Device cpu = Device::cpu();
  return cpu;
}

void copy_on_host(const ops::CopyProblem& copy, void* to, const void* from) {
  backend::Operands operands;
  operands[ops::Role::input] = backend::Operand(const_cast<void*>(from));
  operands[ops::Role::output] = backend::Operand(to);
  detail::Access::backend(default_cpu()).run(copy, operands, {});
}

ops::CopyProblem relayout(DType type, const Shape& shape, const Strides& from, const Strides& to) {
  return ops::CopyProblem::of(type, type, shape, full_strides(shape, from),
                              full_strides(shape, to));
}

}  // namespace upsweep::api
