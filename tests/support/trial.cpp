#include "support/trial.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <numeric>

#include "api/inspect.hpp"
#include "core/fail.hpp"
#include "core/types.hpp"
#include "verify/verify.hpp"

namespace upsweep::testing {
namespace {

using ops::Role;
using ops::Rule;

double unit(Random& random) { return static_cast<double>(random() >> 11) * 0x1p-53; }

template <Floating T>
T draw(Random& random, Rule rule, Values values, std::int64_t count) {
  using Limits = std::numeric_limits<double>;
  if (values == Values::special && between(random, 0, count / 6 + 8) == 0) {
    return round_to<T>(pick(random, {0.0, -0.0, Limits::infinity(), -Limits::infinity(),
                                     Limits::quiet_NaN(), 1e-40, -6e-8, 6e4, 3e38}));
  }
  const double sign = random() % 2 == 0 ? 1 : -1;
  if (values == Values::full_range) {
    const std::int64_t reach = std::is_same_v<T, Float16> ? 14 : 100;
    const std::int64_t low = random() % 2 == 0 ? -reach * 3 / 2 : -reach;
    const auto exponent = between(random, low, rule == Rule::product ? reach * 5 / 4 : reach);
    return round_to<T>(sign * std::ldexp(1 + unit(random), static_cast<int>(exponent)));
  }
  if (rule == Rule::product) return round_to<T>(sign * std::exp(0.02 * (unit(random) - 0.5)));
  if (rule == Rule::affine) return round_to<T>(1 - 1.5 * std::pow(unit(random), 400));
  return round_to<T>(rule == Rule::log_sum ? unit(random) : 3 * unit(random) - 1);
}

template <std::integral T>
T draw(Random& random, Rule rule, Values values, std::int64_t count) {
  using Limits = std::numeric_limits<T>;
  const bool rare = between(random, 0, count / 6 + 8) == 0;
  if (values == Values::special && rare) return pick(random, {T{0}, Limits::min(), Limits::max()});
  if (values == Values::full_range)
    return static_cast<T>(random() | (rule == Rule::product ? 1 : 0));
  if (rule != Rule::product) return static_cast<T>(between(random, Limits::is_signed ? -9 : 0, 9));
  return static_cast<T>(rare ? 3 : Limits::is_signed && random() % 2 == 0 ? -1 : 1);
}

/// With `any_byte`, a true bool may be any byte but 0.
Tensor random_tensor(Random& random, DType type, const Shape& shape, Rule rule, Values values,
                     bool any_byte = false) {
  const std::int64_t count = shape.element_count();
  return visit_dtype(type, [&]<class T>(T) {
    std::vector<T> elements(count);
    for (T& element : elements) {
      // Mostly the rule's identity, so that the rest show.
      const bool bit = (between(random, 0, 15) == 0) == (rule == Rule::max || rule == Rule::sum);
      element = type == DType::boolean ? T(bit) : draw<T>(random, rule, values, count);
      if constexpr (sizeof(T) == 1) {
        if (type == DType::boolean && any_byte && bit) element = T(between(random, 1, 255));
      }
    }
    return Device::reference().upload({elements.data(), type, shape});
  });
}

/// Puts in the floats that are easiest to change by accident: a signalling NaN, a negative NaN with
/// a payload, -0, and the least and the greatest subnormal.
Tensor with_fragile_floats(const Tensor& data) {
  return visit_dtype(data.dtype(), [&]<class T>(T) -> Tensor {
    if constexpr (Floating<T>) {
      std::vector<T> elements = data.to_vector<T>();
      const T infinity = round_to<T>(std::numeric_limits<double>::infinity());
      std::uint64_t exponent = 0;
      std::memcpy(&exponent, &infinity, sizeof(T));
      const std::uint64_t sign = std::uint64_t{1} << (8 * sizeof(T) - 1);
      const std::uint64_t fraction = sign - 1 - exponent;
      const std::uint64_t patterns[] = {exponent | 5, sign | exponent | (fraction - 2), sign, 1,
                                        sign | fraction};
      for (std::size_t at = 2; at < elements.size(); at += 11)
        std::memcpy(static_cast<void*>(&elements[at]), &patterns[at / 11 % 5], sizeof(T));
      return Device::reference().upload({elements.data(), data.dtype(), data.shape()});
    } else {
      return data;
    }
  });
}

/// Indices for [outer, length, inner] updates into `slots` along the middle axis.
std::vector<std::int64_t> draw_slots(Random& random, Indices pattern, std::int64_t outer,
                                     std::int64_t length, std::int64_t inner, std::int64_t slots) {
  std::vector<std::int64_t> drawn(outer * length * inner);
  if (drawn.empty()) return drawn;
  const std::int64_t hot = between(random, 0, slots - 1);
  std::vector<std::int64_t> order(pattern == Indices::unique ? slots : 0);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, random);
  for (std::int64_t at = 0; at < std::ssize(drawn); ++at) {
    const auto skewed = static_cast<std::int64_t>(std::pow(unit(random), 6) * double(slots));
    switch (pattern) {
      case Indices::uniform: drawn[at] = between(random, 0, slots - 1); break;
      case Indices::one_slot: drawn[at] = hot; break;
      case Indices::skewed: drawn[at] = (hot + skewed) % slots; break;
      case Indices::rows:
        drawn[at] = at % inner == 0 ? (hot + skewed) % slots : drawn[at - 1];
        break;
      case Indices::unique:
        drawn[at] = order[(at / inner + at % inner + at / inner / length) % slots];
    }
  }
  return drawn;
}

Tensor index_tensor(const std::vector<std::int64_t>& indices, const ScatterLayout& layout) {
  if (layout.index_type == DType::int64)
    return Device::reference().upload({indices, layout.indices});
  const std::vector<std::int32_t> narrow(indices.begin(), indices.end());
  return Device::reference().upload({narrow, layout.indices});
}

constexpr std::byte guard_byte{0xa5};

/// Host memory between two guard regions, off the alignment that vector code would like.
class Guarded {
 public:
  Guarded(DType type, const Shape& shape)
      : margin_(256 + 3 * size_of(type)),
        bytes_(2 * margin_ + shape.element_count() * size_of(type), guard_byte),
        view_(bytes_.data() + margin_, type, shape) {}

  const MutableTensorView& view() const { return view_; }

  std::vector<std::byte> contents() const {
    const auto margin = static_cast<std::ptrdiff_t>(margin_);
    if (std::count(bytes_.begin(), bytes_.begin() + margin, guard_byte) != margin ||
        std::count(bytes_.end() - margin, bytes_.end(), guard_byte) != margin) {
      fail(ErrorCode::internal, "a kernel wrote outside its output");
    }
    return {bytes_.begin() + margin, bytes_.end() - margin};
  }

 private:
  std::size_t margin_;
  std::vector<std::byte> bytes_;
  MutableTensorView view_;
};

}  // namespace

Random::result_type Random::operator()() { return std::mt19937_64::operator()(); }

std::int64_t between(Random& random, std::int64_t low, std::int64_t high) {
  return low + static_cast<std::int64_t>(random() % static_cast<std::uint64_t>(high - low + 1));
}

std::int64_t environment_number(const char* name, std::int64_t otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::stoll(text) : otherwise;
}

bool passed_over(int turn) { return turn % environment_number("UPSWEEP_EVERY", 1) != 0; }

std::vector<ops::OperatorId> operator_ids(std::initializer_list<ops::Form> forms) {
  std::vector<ops::OperatorId> ids;
  for (std::size_t i = 0; i < ops::operators().size(); ++i) {
    if (forms.size() == 0 || std::ranges::count(forms, ops::operators()[i].form) > 0)
      ids.push_back(static_cast<ops::OperatorId>(i));
  }
  return ids;
}

bool accepts(ops::OperatorId id, DType type, const ops::Settings& settings) {
  const ops::Operator& op = ops::get_operator(id);
  return ops::accepts(op, ops::rule_of(op, settings), type);
}

Reduction any_scatter_reduction(Random& random) {
  return pick(random, ops::reductions_of(ops::get_operator(ops::OperatorId::scatter_nd)));
}

ops::Lowered Trial::lower() const {
  std::vector<ops::OperandSpec> specs;
  specs.reserve(inputs.size());
  for (const Tensor& input : inputs)
    specs.push_back({input.dtype(), &input.shape(), input.strides()});
  return ops::lower_row_major(*op, specs, settings);
}

std::string Trial::describe() const {
  std::string text(op->name);
  for (const Tensor& input : inputs) {
    text += fmt::format(" {}{}", name_of(input.dtype()), to_string(input.shape()));
    if (!input.strides().empty()) text += fmt::format(" by {}", input.strides());
  }
  const ops::Settings& s = settings;
  return fmt::format(
      "{} axis={} axes={} exclusive={} reverse={} flip={} reduction={} unique={} serial={} "
      "output_dtype={} positions={} last={} in_place={}",
      text, s.axis, s.axes, s.exclusive, s.reverse, s.flip_output, ops::name_of(s.reduction),
      s.unique_indices, s.order == Order::serial,
      s.output_dtype ? name_of(*s.output_dtype) : "default", s.positions, s.select_last_index,
      in_place);
}

Trial fold_trial(Random& random, ops::OperatorId id, DType type, const Shape& shape,
                 const ops::Settings& settings, Values values,
                 const std::optional<Tensor>& offsets) {
  Trial trial{&ops::get_operator(id), settings, {}};
  const Rule rule = ops::rule_of(*trial.op, settings);
  const Rule input_rule = rule == Rule::affine ? Rule::sum : rule;
  if (trial.op->form == ops::Form::stateful) {
    std::vector<std::int64_t> state(shape.begin(), shape.end());
    const auto axis = state.begin() + (settings.axis + std::ssize(state)) % std::ssize(state);
    if (offsets) {
      *axis = offsets->shape()[0] - 1;
    } else {
      state.erase(axis);
    }
    trial.inputs.push_back(random_tensor(random, type, Shape(state), input_rule, values));
  }
  if (rule == Rule::affine) {
    trial.inputs.push_back(random_tensor(random, type, shape, rule,
                                         values == Values::special ? values : Values::plain));
  }
  trial.inputs.push_back(
      random_tensor(random, type, shape, input_rule, values, values != Values::plain));
  if (offsets) trial.inputs.push_back(*offsets);
  return trial;
}

Trial scatter_trial(Random& random, ops::OperatorId id, DType type, const ScatterLayout& layout,
                    const ops::Settings& settings, Values values) {
  const Shape& shape = layout.indices;
  const bool negative = random() % 2 == 0;
  std::vector<std::int64_t> indices;
  std::vector<std::int64_t> updates(shape.begin(), shape.end());
  if (id == ops::OperatorId::scatter_elements) {
    const std::size_t axis = (settings.axis + shape.rank()) % shape.rank();
    const std::int64_t slots = layout.data[axis];
    indices = draw_slots(random, layout.pattern, extent_product(shape, 0, axis), shape[axis],
                         extent_product(shape, axis + 1, shape.rank()), slots);
    for (std::int64_t& index : indices) index -= negative && index % 3 == 0 ? slots : 0;
  } else {
    const auto size = static_cast<std::size_t>(updates.back());
    updates.pop_back();
    for (const std::int64_t row :
         draw_slots(random, layout.pattern, 1, Shape(updates).element_count(), 1,
                    extent_product(layout.data, 0, size))) {
      for (std::size_t d = 0; d < size; ++d) {
        const std::int64_t index = row / extent_product(layout.data, d + 1, size) % layout.data[d];
        indices.push_back(negative && random() % 2 == 0 ? index - layout.data[d] : index);
      }
    }
    updates.insert(updates.end(), layout.data.begin() + size, layout.data.end());
  }
  const Rule rule = ops::rule_of(ops::get_operator(id), settings);
  const Tensor data = random_tensor(random, type, layout.data, rule, values);
  return {
      &ops::get_operator(id),
      settings,
      {values == Values::special ? with_fragile_floats(data) : data, index_tensor(indices, layout),
       random_tensor(random, type, Shape(updates), rule, values)}};
}

std::optional<std::size_t> replaced_input(const Trial& trial, const ops::Port& output) {
  if (!trial.in_place || output.role == Role::positions) return std::nullopt;
  const Role partner = output.role == Role::output ? Role::input : Role::initial_state;
  const auto i =
      std::ranges::find(trial.op->inputs, partner, &ops::Port::role) - trial.op->inputs.begin();
  const ops::Lowered lowered = trial.lower();
  const Tensor& input = trial.inputs[i];
  if (input.dtype() != lowered.output_type || input.shape() != lowered.shape_of(output) ||
      !input.strides().empty())
    return std::nullopt;
  return i;
}

std::vector<std::vector<std::byte>> outputs_of(const Device& device, const Trial& trial,
                                               std::string* variant) {
  const ops::Lowered lowered = trial.lower();
  const bool resident = !api::uses_host_memory(device);
  std::vector<Input> inputs(trial.inputs.begin(), trial.inputs.end());
  std::vector<Guarded> memory;
  std::vector<Tensor> tensors;
  std::vector<Output> outputs;
  memory.reserve(2);
  tensors.reserve(2);
  for (const ops::Port& port : lowered.outputs) {
    const auto& view = memory.emplace_back(lowered.type_of(port), lowered.shape_of(port)).view();
    const std::optional<std::size_t> replaced = replaced_input(trial, port);
    if (replaced) trial.inputs[*replaced].read(view);
    // A GPU keeps its own guard regions, after `guard_buffers`.
    outputs.push_back(resident ? Output(tensors.emplace_back(device.upload(view))) : Output(view));
    if (replaced) inputs[*replaced] = outputs.back();
  }
  api::run({*trial.op, inputs, trial.settings, device, trial.context}, outputs, variant);

  std::vector<std::vector<std::byte>> results;
  for (std::size_t i = 0; i < memory.size(); ++i) {
    if (resident) tensors[i].read(memory[i].view());
    results.push_back(memory[i].contents());
  }
  return results;
}

std::vector<std::vector<std::byte>> without_nan_payloads(
    const Trial& trial, std::vector<std::vector<std::byte>> outputs) {
  const ops::Lowered lowered = trial.lower();
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const DType type = lowered.type_of(lowered.outputs[i]);
    const std::int64_t size = bytes_of(type);
    for (std::int64_t at = 0; at < std::ssize(outputs[i]) / size; ++at) {
      if (std::isnan(element_as_double(type, outputs[i].data(), at)))
        std::memset(&outputs[i][at * size], -1, size);
    }
  }
  return outputs;
}

ops::HostOperands host_operands(const Trial& trial, std::vector<std::vector<std::byte>>& outputs) {
  ops::HostOperands operands;
  for (std::size_t i = 0; i < trial.inputs.size(); ++i) {
    operands[trial.op->inputs[i].role] = const_cast<void*>(trial.inputs[i].view().data());
  }
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    operands[trial.op->outputs[i].role] = outputs[i].data();
  }
  return operands;
}

::testing::AssertionResult holds(const Device& device, const Trial& trial, std::string* variant) {
  std::string ran;
  const auto failure = [&](const std::string& what) {
    return ::testing::AssertionFailure() << trial.describe() << " by " << ran << ": " << what;
  };
  auto results = outputs_of(device, trial, &ran);
  if (variant != nullptr) *variant = ran;

  if (const auto wrong = verify::check_call(trial.lower(), host_operands(trial, results))) {
    return failure(fmt::format("{} at {} is {}, not {}", ops::name_of(wrong->role), wrong->position,
                               wrong->got, wrong->expected));
  }
  if (outputs_of(device, trial) != results) return failure("a second run gave other bits");
  return ::testing::AssertionSuccess();
}

}  // namespace upsweep::testing
