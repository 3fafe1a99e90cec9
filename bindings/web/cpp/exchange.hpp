#pragma once

// How JavaScript calls a module: a JSON request and some bytes go in, and a JSON reply comes out.
// The other side is src/wasm.ts.

#include <nlohmann/json.hpp>
#include <string_view>

#include "upsweep/dtype.hpp"
#include "upsweep/shape.hpp"

namespace upsweep::web {

using Json = nlohmann::json;

/// Each module defines this. What it throws reaches JavaScript as an `UpsweepError`.
Json answer(std::string_view call, const Json& request, std::string_view bytes);

Json tensor_json(DType dtype, const Shape& shape, const Strides& strides = {});

}  // namespace upsweep::web
