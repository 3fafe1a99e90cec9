#include "registry.hpp"

#include <memory>
#include <mutex>
#include <shared_mutex>
#include <unordered_map>

#include "layout.hpp"
#include "nodes.hpp"
#include "plugin.hpp"
#include "provider.hpp"

namespace upsweep::ort {
namespace {

const Provider& provider_of(const Ort::ConstKernelInfo& node) {
  return *static_cast<const Provider*>(node.GetEp());
}

struct RegisteredOperator : OrtKernelImpl {
  explicit RegisteredOperator(const Ort::ConstKernelInfo& node)
      : OrtKernelImpl{}, kernel(node), order(provider_of(node).options.order) {
    ort_version_supported = api_version;
    Compute = [](OrtKernelImpl* impl, OrtKernelContext* context) noexcept {
      return guarded([&] {
        const auto& self = *static_cast<const RegisteredOperator*>(impl);
        Invocation invocation(context, self.order);
        self.kernel.run(invocation);
      });
    };
    Release = [](OrtKernelImpl* impl) noexcept { delete static_cast<RegisteredOperator*>(impl); };
  }

  OperatorKernel kernel;
  Order order;
};

OrtStatus* create_operator(void*, const OrtKernelInfo* node, OrtKernelImpl** result) noexcept {
  return guarded([&] {
    *result = std::make_unique<RegisteredOperator>(Ort::ConstKernelInfo(node)).release();
  });
}

/// The runtime accepts only a Scan kernel of its own making, which loops over the body. The plugin
/// points that kernel's callbacks at its own, and keeps the loop for inputs that suit it better.
class RegisteredScan {
 public:
  static void attach(OrtKernelImpl* impl, const ScanKernel& kernel, Order order) {
    const std::unique_lock lock(table().mutex);
    table().scans.emplace(impl, RegisteredScan(*impl, kernel, order));
    impl->Compute = compute;
    impl->Release = release;
  }

 private:
  /// The runtime's kernel has no room for a pointer of ours, so its address is the key.
  struct Table {
    std::shared_mutex mutex;
    std::unordered_map<const OrtKernelImpl*, RegisteredScan> scans;
  };

  RegisteredScan(const OrtKernelImpl& original, ScanKernel kernel, Order order)
      : original_(original), kernel_(std::move(kernel)), order_(order) {}

  static Table& table() {
    // Never destroyed: a session in a global variable may be released after the plugin's globals.
    static auto* const instance = new Table;
    return *instance;
  }

  static const RegisteredScan& find(const OrtKernelImpl* impl) {
    const std::shared_lock lock(table().mutex);
    return table().scans.find(impl)->second;
  }

  static OrtStatus* compute(OrtKernelImpl* impl, OrtKernelContext* context) noexcept {
    const RegisteredScan& self = find(impl);
    bool loop = false;
    OrtStatus* status = guarded([&] {
      Invocation invocation(context, self.order_);
      const ScanKernel::Layout layout = self.kernel_.lay_out(invocation);
      loop = self.kernel_.prefers_runtime(invocation, layout);
      if (!loop) self.kernel_.run(invocation, layout);
    });
    return loop ? self.original_.Compute(impl, context) : status;
  }

  static void release(OrtKernelImpl* impl) noexcept {
    const auto release_original = find(impl).original_.Release;
    {
      const std::unique_lock lock(table().mutex);
      table().scans.erase(impl);
    }
    release_original(impl);
  }

  OrtKernelImpl original_;
  ScanKernel kernel_;
  Order order_;
};

/// What the runtime's loop asks of a provider. It has no state, so one serves every node.
constinit OrtScanKernelHelper scan_helper{
    .ort_version_supported = api_version,
    .Release = [](OrtScanKernelHelper*) noexcept {},
    .Transpose =
        [](OrtScanKernelHelper*, const std::size_t* axes, std::size_t rank, const OrtValue* from,
           OrtSyncStream*, OrtValue* to) noexcept {
          return guarded([&] {
            transpose(view_of(Ort::ConstValue(from)), {axes, rank},
                      Ort::UnownedValue(to).GetTensorMutableRawData());
          });
        }};

OrtStatus* create_scan(void*, const OrtKernelInfo* info, OrtKernelImpl** result) noexcept {
  return guarded([&] {
    const Ort::ConstKernelInfo node(info);
    const Provider& provider = provider_of(node);
    Ort::ThrowOnError(Ort::GetEpApi().CreateScanKernel(info, &scan_helper, result));
    // The runtime may have renamed the output since the claim. Its own loop then runs.
    const auto found = provider.scans.find({node.GetNodeName(), node.GetOutputName(0)});
    if (found == provider.scans.end()) return;
    RegisteredScan::attach(*result, found->second, provider.options.order);
  });
}

}  // namespace

Ort::KernelRegistry make_registry() {
  Ort::KernelRegistry registry;
  for (const ops::Operator* op : onnx_operators()) {
    // Types are not constrained here, since the claim has checked them.
    Ort::KernelDefBuilder definition;
    definition.SetOperatorType(std::string(op->name).c_str())
        .SetDomain("")
        .SetSinceVersion(1, newest_opset)
        .SetExecutionProvider(provider_name);
    if (op->form == ops::Form::scatter_elements || op->form == ops::Form::scatter_nd) {
      definition.AddInputOutputMutableAlias(0, 0);
    }
    const auto create = op->form == ops::Form::stateful ? create_scan : create_operator;
    Ort::ThrowOnError(registry.AddKernel(definition.Build(), create, nullptr));
  }
  return registry;
}

}  // namespace upsweep::ort
