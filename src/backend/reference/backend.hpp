#pragma once

#include <memory>

#include "backend/backend.hpp"

namespace upsweep::reference {

/// The plain loops of reference.hpp, as a device.
std::unique_ptr<backend::Backend> open();

}  // namespace upsweep::reference
