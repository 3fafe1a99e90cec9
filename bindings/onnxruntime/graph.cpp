#include "graph.hpp"

#include <algorithm>

#include "upsweep/error.hpp"

namespace upsweep::ort {
namespace {

/// Null if the node has none of that name.
Ort::ConstOpAttr find_attribute(const Ort::ConstNode& node, const char* name) {
  Ort::ConstOpAttr attribute;
  return node.GetAttributeByName(name, attribute).IsOK() ? attribute : Ort::ConstOpAttr{};
}

/// Null for a value that is not known to be a tensor.
Ort::ConstTensorTypeAndShapeInfo tensor_type(const Ort::ConstValueInfo& value) {
  if (value == nullptr) return {};
  const OrtTypeInfo* known = nullptr;
  const Ort::Status status(Ort::GetApi().GetValueInfoTypeInfo(value, &known));
  const Ort::ConstTypeInfo type(known);
  if (known == nullptr || type.GetONNXType() != ONNX_TYPE_TENSOR) return {};
  return type.GetTensorTypeAndShapeInfo();
}

void append_names(std::vector<std::string>& names, const std::vector<Ort::ConstValueInfo>& values) {
  for (const Ort::ConstValueInfo& value : values) {
    names.push_back(value != nullptr ? value.GetName() : "");
  }
}

std::optional<std::size_t> position(const std::vector<std::string>& names,
                                    const Ort::ConstValueInfo& value) {
  if (value == nullptr) return std::nullopt;
  const auto found = std::ranges::find(names, value.GetName());
  if (found == names.end()) return std::nullopt;
  return static_cast<std::size_t>(found - names.begin());
}

}  // namespace

std::optional<DType> to_dtype(ONNXTensorElementDataType type) {
  switch (type) {
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16: return DType::float16;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_BFLOAT16: return DType::bfloat16;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT: return DType::float32;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE: return DType::float64;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8: return DType::int8;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_INT16: return DType::int16;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32: return DType::int32;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64: return DType::int64;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8: return DType::uint8;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT16: return DType::uint16;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT32: return DType::uint32;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT64: return DType::uint64;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL: return DType::boolean;
    default: return std::nullopt;
  }
}

std::optional<DType> type_of(const Ort::ConstValueInfo& value) {
  const Ort::ConstTensorTypeAndShapeInfo tensor = tensor_type(value);
  if (tensor == nullptr || tensor.GetDimensionsCount() > Shape::max_rank) return std::nullopt;
  return to_dtype(tensor.GetElementType());
}

std::optional<std::size_t> rank_of(const Ort::ConstValueInfo& value) {
  const Ort::ConstTensorTypeAndShapeInfo tensor = tensor_type(value);
  if (tensor == nullptr || !Ort::GetApi().TensorTypeAndShape_HasShape(tensor)) return std::nullopt;
  return tensor.GetDimensionsCount();
}

TensorView view_of(const Ort::ConstValue& value) {
  ONNXTensorElementDataType type{};
  const std::int64_t* extents = nullptr;
  std::size_t rank = 0;
  Ort::ThrowOnError(
      Ort::GetApi().GetTensorElementTypeAndShapeDataReference(value, &type, &extents, &rank));
  const std::optional<DType> dtype = to_dtype(type);
  if (!dtype) throw Error(ErrorCode::internal, "a tensor is not of the type that its graph gave");
  return {value.GetTensorRawData(), *dtype, Shape(std::span(extents, rank))};
}

bool is_operator(const Ort::ConstNode& node, std::string_view name) {
  if (node == nullptr || node.GetOperatorType() != name) return false;
  const std::string domain = node.GetDomain();
  return domain.empty() || domain == "ai.onnx";
}

std::int64_t integer_attribute(const Ort::ConstNode& node, const char* name, std::int64_t absent) {
  std::int64_t value = absent;
  if (const auto attribute = find_attribute(node, name))
    Ort::ThrowOnError(attribute.GetValue(value));
  return value;
}

std::vector<std::int64_t> integers_attribute(const Ort::ConstNode& node, const char* name) {
  std::vector<std::int64_t> values;
  if (const auto attribute = find_attribute(node, name)) {
    Ort::ThrowOnError(attribute.GetValueArray(values));
  }
  return values;
}

std::string string_attribute(const Ort::ConstNode& node, const char* name, const char* absent) {
  std::string value = absent;
  if (const auto attribute = find_attribute(node, name))
    Ort::ThrowOnError(attribute.GetValue(value));
  return value;
}

Ports::Ports(const Ort::ConstNode& node) {
  append_names(inputs_, node.GetInputs());
  append_names(inputs_, node.GetImplicitInputs());
  append_names(outputs_, node.GetOutputs());
}

std::size_t Ports::input(const Ort::ConstValueInfo& value) const {
  if (const auto found = position(inputs_, value)) return *found;
  throw Error(ErrorCode::internal, "a node's input is missing");
}

std::optional<std::size_t> Ports::output(const Ort::ConstValueInfo& value) const {
  return position(outputs_, value);
}

}  // namespace upsweep::ort
