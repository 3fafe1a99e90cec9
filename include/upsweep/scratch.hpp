#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "upsweep/export.hpp"
#include "upsweep/reduce.hpp"
#include "upsweep/scan.hpp"
#include "upsweep/scatter.hpp"
#include "upsweep/segment.hpp"

/// Names here may still change from one release to the next.
namespace upsweep::experimental {

struct TensorSpec {
  DType dtype;
  Shape shape;
};

/// The most working memory that `device` would take for one call, in place or not. `op` is the
/// ONNX name, such as "ReduceProd", and `inputs` are in the order of its arguments.
template <class Options>
UPSWEEP_API std::size_t scratch_bytes(const Device& device, std::string_view op,
                                      const std::vector<TensorSpec>& inputs,
                                      const Options& options);

}  // namespace upsweep::experimental
