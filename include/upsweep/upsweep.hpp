#pragma once

#include <string_view>

#include "upsweep/device.hpp"
#include "upsweep/error.hpp"
#include "upsweep/export.hpp"
#include "upsweep/reduce.hpp"
#include "upsweep/scan.hpp"
#include "upsweep/scatter.hpp"
#include "upsweep/scratch.hpp"
#include "upsweep/segment.hpp"
#include "upsweep/tensor.hpp"

namespace upsweep {

/// The library's version, as "major.minor.patch".
UPSWEEP_API std::string_view version() noexcept;

}  // namespace upsweep
