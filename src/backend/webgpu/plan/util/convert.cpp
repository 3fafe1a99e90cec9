#include "backend/webgpu/plan/util/convert.hpp"

namespace upsweep::plan {

void convert(Builder& builder, const Accumulator& accumulator, const CarryInOut& carry,
             std::int64_t inner, std::int64_t rows, std::int64_t row_stride) {
  DispatchBuilder dispatch = builder.dispatch("util/convert");
  accumulator.apply(dispatch, 1, builder.target);
  carry.apply(dispatch, 1);
  dispatch.cancellable()
      .param("rows", rows)
      .param("inner", inner)
      .param("row_stride", row_stride)
      .launch_threads(rows * inner);
}

}  // namespace upsweep::plan
