#include "invocation.hpp"

#include <algorithm>
#include <cstring>

#include "api/call.hpp"
#include "core/platform/platform.hpp"
#include "core/types.hpp"

namespace upsweep::ort {
namespace {

std::size_t byte_size(const TensorView& values) {
  return static_cast<std::size_t>(values.shape().element_count()) * size_of(values.dtype());
}

bool overlap(const TensorView& a, const TensorView& b) {
  const auto a_start = reinterpret_cast<std::uintptr_t>(a.data());
  const auto b_start = reinterpret_cast<std::uintptr_t>(b.data());
  return std::max(a_start, b_start) < std::min(a_start + byte_size(a), b_start + byte_size(b));
}

/// Whether an output is the very input that it replaces, which is the one overlap that Upsweep
/// takes.
bool is_in_place(ops::Role output, const TensorView& written, ops::Role input,
                 const TensorView& read) {
  return input == (output == ops::Role::output ? ops::Role::input : ops::Role::initial_state) &&
         written.data() == read.data() && byte_size(written) == byte_size(read);
}

}  // namespace

bool Invocation::has_input(std::size_t port) const {
  return port < context_.GetInputCount() && context_.GetInput(port) != nullptr;
}

TensorView Invocation::input(std::size_t port) const { return view_of(context_.GetInput(port)); }

std::vector<std::int64_t> Invocation::integers(std::size_t port) const {
  const TensorView view = input(port);
  const auto read = [&]<class T>(const T* values) {
    return std::vector<std::int64_t>(values, values + view.shape().element_count());
  };
  return view.dtype() == DType::int32 ? read(static_cast<const std::int32_t*>(view.data()))
                                      : read(static_cast<const std::int64_t*>(view.data()));
}

MutableTensorView Invocation::temporary(DType dtype, const Shape& shape) {
  temporaries_.push_back(allocate_host(shape.element_count() * bytes_of(dtype)));
  return {temporaries_.back().get(), dtype, shape};
}

MutableTensorView Invocation::output(std::optional<std::size_t> port, DType dtype,
                                     const Shape& shape) {
  if (!port) return temporary(dtype, shape);
  void* data = context_.GetOutput(*port, shape.begin(), shape.rank()).GetTensorMutableRawData();
  platform::prefer_huge_pages(data, shape.element_count() * bytes_of(dtype));
  return {data, dtype, shape};
}

TensorView Invocation::copy_of(const TensorView& values) {
  const MutableTensorView copy = temporary(values.dtype(), values.shape());
  std::memcpy(copy.data(), values.data(), byte_size(values));
  return copy;
}

void Invocation::run(const ops::Operator& op, std::span<const TensorView> inputs,
                     ops::Settings settings, std::span<const std::optional<std::size_t>> outputs) {
  settings.order = order_;
  std::vector<TensorView> views(inputs.begin(), inputs.end());  // An `Input` refers to its view.
  std::vector<Input> operands(views.begin(), views.end());
  const std::optional<Device> on_the_cpu;
  const api::Call call{op, operands, settings, on_the_cpu};

  const ops::Lowered lowered = api::lower(call);
  std::vector<MutableTensorView> results;
  results.reserve(outputs.size());
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    results.push_back(output(outputs[i], lowered.output_type, lowered.shape_of(op.outputs[i])));
  }

  // With IOBinding, any output may lie over any input.
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    for (std::size_t o = 0; o < results.size(); ++o) {
      if (!overlap(results[o], inputs[i])) continue;
      if (!is_in_place(op.outputs[o].role, results[o], op.inputs[i].role, inputs[i])) {
        operands[i] = views[i] = copy_of(inputs[i]);
      }
    }
  }

  // The runtime's threads spin between nodes, so a second pool would fight them for the cores.
  const backend::Executor threads([this](int most, const std::function<void()>& work) {
    const auto each = [](void* f, std::size_t) { (*static_cast<std::function<void()>*>(f))(); };
    context_.ParallelFor(each, static_cast<std::size_t>(most), 0,
                         const_cast<std::function<void()>*>(&work));
  });
  const std::vector<Output> destinations(results.begin(), results.end());
  const backend::CallContext context{.executor = &threads};
  api::run({op, operands, settings, on_the_cpu, &context}, destinations);
}

}  // namespace upsweep::ort
