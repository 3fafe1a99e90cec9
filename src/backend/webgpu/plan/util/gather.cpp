#include <utility>

#include "backend/webgpu/plan/common/carries.hpp"
#include "backend/webgpu/plan/families.hpp"
#include "core/strides.hpp"

namespace upsweep::plan {
namespace {

std::string conversion_of(const ops::CopyProblem& p) {
  if (p.type == p.output_type) return "none";
  if (is_signed_integer(p.type)) return "sign";
  return bytes_of(p.type) == 8 ? "saturate" : bytes_of(p.type) == 4 ? "widen" : "none";
}

/// Cuts along the operand's own outermost axes, which gives the fewest pieces.
void cut_for(const Layout& layout, std::vector<Box>& boxes) {
  const std::vector<std::size_t> order = axes_by_stride(layout.strides);
  const Layout sorted{permuted(layout.strides, order), layout.chunk_elements};
  for (Box box : std::exchange(boxes, {})) {
    Box in_order;
    for (const std::size_t axis : order) in_order.push_back(box[axis]);
    for (const Box& piece : cut_at_chunks(in_order, {sorted})) {
      for (std::size_t d = 0; d < order.size(); ++d) box[order[d]] = piece[d];
      boxes.push_back(box);
    }
  }
}

}  // namespace

void plan_family(Builder& builder, const ops::CopyProblem& p) {
  if (p.extents.element_count() == 0) return;
  builder.plan.variant = "copy";
  builder.plan.why = "the operand does not lie as the kernels need it";
  const Layout from = layout_of(builder, ops::Role::input, p.from);
  const Layout to = layout_of(builder, ops::Role::output, p.to);
  std::vector<Box> boxes{whole_box(p.extents)};
  cut_for(from, boxes);
  cut_for(to, boxes);
  for (const Box& box : boxes) {
    std::vector<Row> axes;
    for (std::size_t d = box.size(); d-- > 0;) axes.push_back({box[d].extent, p.from[d], p.to[d]});
    builder.dispatch("util/gather")
        .define("conversion", conversion_of(p))
        .define("bits", 8 * bytes_of(p.type))
        .tensor("input", builder.at(ops::Role::input, from.position(box)), 1, BindingAccess::read)
        .tensor("output", builder.at(ops::Role::output, to.position(box)), 1, BindingAccess::write)
        .table("axes", axes, Shape::max_rank)
        .param("rank", std::ssize(axes))
        .param("count", volume(box))
        .launch_threads(volume(box));
  }
}

}  // namespace upsweep::plan
