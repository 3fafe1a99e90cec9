#include "provider.hpp"

#include <memory>

#include "claims.hpp"
#include "nodes.hpp"
#include "plugin.hpp"

namespace upsweep::ort {
namespace {

void claim(Provider& provider, const Ort::ConstNode& node, const ops::Operator& op,
           OrtEpGraphSupportInfo* claims) {
  const char* reason = reason_to_leave(node, op, provider.options);
  const bool fused = reason == nullptr && needs_fusing(node, provider.options);
  if (reason == nullptr && !fused && is_operator(node, "Scan")) {
    const std::pair names(node.GetName(), node.GetOutputs().at(0).GetName());
    if (!provider.scans.try_emplace(names, node, Ports(node)).second) {
      reason = "a Scan in another graph has the same name and output";
    }
  }
  provider.report.add(node, reason);
  if (reason != nullptr) return;

  const OrtNode* claimed = node;
  const OrtNodeFusionOptions fusion{api_version, /*drop_constant_initializers=*/false};
  const OrtEpApi& api = Ort::GetEpApi();
  Ort::ThrowOnError(fused ? api.EpGraphSupportInfo_AddNodesToFuse(claims, &claimed, 1, &fusion)
                          : api.EpGraphSupportInfo_AddSingleNode(claims, claimed));
}

OrtStatus* claim_nodes(OrtEp* self, const OrtGraph* graph, OrtEpGraphSupportInfo* claims) noexcept {
  return guarded([&] {
    for (const Ort::ConstNode& node : Ort::ConstGraph(graph).GetNodes()) {
      const ops::Operator* op = find_operator(node.GetOperatorType());
      if (op == nullptr || !is_operator(node, op->name)) continue;
      claim(*static_cast<Provider*>(self), node, *op, claims);
    }
  });
}

struct FusedScan : OrtNodeComputeInfo {
  FusedScan(ScanKernel made, Order chosen)
      : OrtNodeComputeInfo{}, kernel(std::move(made)), order(chosen) {
    ort_version_supported = api_version;
    CreateState = [](OrtNodeComputeInfo*, OrtNodeComputeContext*, void** state) noexcept {
      *state = nullptr;
      return OrtStatusPtr{};
    };
    ReleaseState = [](OrtNodeComputeInfo*, void*) noexcept {};
    Compute = [](OrtNodeComputeInfo* info, void*, OrtKernelContext* context) noexcept {
      return guarded([&] {
        const auto& self = *static_cast<const FusedScan*>(info);
        Invocation invocation(context, self.order);
        self.kernel.run(invocation, self.kernel.lay_out(invocation));
      });
    };
  }

  ScanKernel kernel;
  Order order;
};

OrtStatus* compile(OrtEp* self, const OrtGraph** graphs, const OrtNode** fused_nodes,
                   std::size_t count, OrtNodeComputeInfo** results, OrtNode**) noexcept {
  return guarded([&] {
    const Order order = static_cast<Provider*>(self)->options.order;
    std::vector<std::unique_ptr<FusedScan>> scans;
    for (std::size_t i = 0; i < count; ++i) {
      const Ort::ConstGraph graph{graphs[i]};
      const Ort::ConstNode fused{fused_nodes[i]};
      ScanKernel kernel{graph.GetNodes().at(0), Ports{fused}};
      scans.push_back(std::make_unique<FusedScan>(std::move(kernel), order));
    }
    for (std::size_t i = 0; i < count; ++i) results[i] = scans[i].release();
  });
}

}  // namespace

Provider::Provider(Options chosen, const OrtLogger* logger)
    : OrtEp{}, options(std::move(chosen)), report(logger, options.report) {
  ort_version_supported = api_version;
  GetName = [](const OrtEp*) noexcept { return provider_name; };
  GetCapability = claim_nodes;
  GetKernelRegistry = [](OrtEp* self, const OrtKernelRegistry** result) noexcept {
    *result = static_cast<Provider*>(self)->registry;
    return OrtStatusPtr{};
  };
  Compile = compile;
  ReleaseNodeComputeInfos = [](OrtEp*, OrtNodeComputeInfo** fused, std::size_t count) noexcept {
    for (std::size_t i = 0; i < count; ++i) delete static_cast<FusedScan*>(fused[i]);
  };
}

}  // namespace upsweep::ort
