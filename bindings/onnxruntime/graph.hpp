#pragma once

// Reading ONNX Runtime's graphs.

#include <onnxruntime_cxx_api.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "upsweep/view.hpp"

namespace upsweep::ort {

/// The 24 of "1.24.2", for the runtime that loaded the plugin.
inline int runtime_minor_version = 0;

/// Nothing for the types that Upsweep lacks, such as strings.
std::optional<DType> to_dtype(ONNXTensorElementDataType type);
/// Nothing for a value that is not a tensor of one of Upsweep's types, or has too many axes.
std::optional<DType> type_of(const Ort::ConstValueInfo& value);
/// Nothing if the graph does not give it.
std::optional<std::size_t> rank_of(const Ort::ConstValueInfo& value);
TensorView view_of(const Ort::ConstValue& value);

/// Whether it is that operator of the ONNX standard.
bool is_operator(const Ort::ConstNode& node, std::string_view name);

std::int64_t integer_attribute(const Ort::ConstNode& node, const char* name, std::int64_t absent);
std::vector<std::int64_t> integers_attribute(const Ort::ConstNode& node, const char* name);
std::string string_attribute(const Ort::ConstNode& node, const char* name, const char* absent);

/// For an integer, a list of integers or a string. Nothing if the node has none of that name.
template <class T>
std::optional<T> kernel_attribute(const Ort::ConstKernelInfo& node, const char* name) {
  try {
    if constexpr (std::is_same_v<T, std::vector<std::int64_t>>) {
      return node.GetAttributes<std::int64_t>(name);
    } else {
      return node.GetAttribute<T>(name);
    }
  } catch (const Ort::Exception&) {
    return std::nullopt;
  }
}

/// Where a kernel finds a node's values. A fused node lists each input once, in an order of its
/// own, and drops the outputs that nothing reads.
class Ports {
 public:
  explicit Ports(const Ort::ConstNode& node);

  std::size_t input(const Ort::ConstValueInfo& value) const;
  std::optional<std::size_t> output(const Ort::ConstValueInfo& value) const;

 private:
  std::vector<std::string> inputs_;
  std::vector<std::string> outputs_;
};

}  // namespace upsweep::ort
