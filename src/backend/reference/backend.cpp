#include "backend/reference/backend.hpp"

#include "backend/common/host_backend.hpp"
#include "backend/reference/reference.hpp"
#include "core/fail.hpp"

namespace upsweep::reference {
namespace {

class ReferenceBackend final : public backend::HostBackend {
 public:
  std::string name() const override { return "reference"; }

  std::string run(const ops::Problem& problem, const backend::Operands& operands,
                  const backend::CallContext& /*call*/) override {
    reference::run(problem, addresses_of(operands));
    return "loop";
  }

  std::int64_t scratch_bytes(const ops::Problem& /*problem*/) override {
    fail(ErrorCode::unsupported, "the reference does not plan its scratch");
  }

  std::string explain(const ops::Problem& /*problem*/, bool /*with_source*/) override {
    return "variant: loop\nwhy: the reference has one plain method for each family\n";
  }

  void tune(std::string_view key, std::string_view /*value*/) override {
    fail_argument("the reference has nothing to tune, so no '{}'", key);
  }
};

}  // namespace

std::unique_ptr<backend::Backend> open() { return std::make_unique<ReferenceBackend>(); }

}  // namespace upsweep::reference
