#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace upsweep::cpu {

/// An instruction set, as one of Highway's target bits.
enum class Isa : std::int64_t {};

/// Those that this build has kernels for and this machine can run, the best first.
std::vector<Isa> available_isas();

std::string_view name_of(Isa isa);

}  // namespace upsweep::cpu
