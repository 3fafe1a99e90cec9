#pragma once

// Gives results that are already made their place in autograd's graph. The `autograd.Function` that
// does so is on the path of each small call, so its `forward` is native.

#include <cstddef>
#include <vector>

#include "arrays.hpp"

namespace upsweep::python {

class Recorder {
 public:
  /// These count through a call's arguments, and then its results.
  using Places = std::vector<std::size_t>;

  /// upsweep/_native.pyi says what each is.
  Recorder(nb::object apply, Places operands, Places saved, Places settings, bool outlines,
           bool has_positions);

  nb::tuple record(const nb::tuple& results, const nb::tuple& arguments) const;

 private:
  nb::object apply_;
  Places operands_;
  Places saved_;
  Places settings_;
  bool outlines_;
  bool has_positions_;
};

void bind_recorder(nb::module_& module);

}  // namespace upsweep::python
