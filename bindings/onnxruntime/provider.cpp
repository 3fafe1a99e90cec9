#include "provider.hpp"

#include <memory>

#include "nodes.hpp"

namespace upsweep::ort {
namespace {

struct CompiledNode : OrtNodeComputeInfo {
  CompiledNode(Kernel made, Order chosen)
      : OrtNodeComputeInfo{}, kernel(std::move(made)), order(chosen) {
    ort_version_supported = api_version;
    CreateState = [](OrtNodeComputeInfo*, OrtNodeComputeContext*, void** state) noexcept {
      *state = nullptr;
      return OrtStatusPtr{};
    };
    ReleaseState = [](OrtNodeComputeInfo*, void*) noexcept {};
    Compute = [](OrtNodeComputeInfo* info, void*, OrtKernelContext* context) noexcept {
      return guarded([&] {
        const auto& self = *static_cast<const CompiledNode*>(info);
        Invocation invocation(context, self.order);
        self.kernel(invocation);
      });
    };
  }

  Kernel kernel;
  Order order;
};

OrtStatus* claim_nodes(OrtEp*, const OrtGraph* graph, OrtEpGraphSupportInfo* claims) noexcept {
  return guarded([&] {
    // Older runtimes give the claimed nodes of different graphs one name, and then fail.
    if (runtime_minor_version < 25 && Ort::ConstGraph(graph).GetParentNode() != nullptr) return;
    // Constants stay inputs, so that a kernel need not care where its axes or indices come from.
    const OrtNodeFusionOptions options{api_version, /*drop_constant_initializers=*/false};
    for (const Ort::ConstNode& node : Ort::ConstGraph(graph).GetNodes()) {
      if (!make_kernel(node, Ports(node)) || is_fused_by_runtime(node)) continue;
      const OrtNode* claimed = node;
      Ort::ThrowOnError(
          Ort::GetEpApi().EpGraphSupportInfo_AddNodesToFuse(claims, &claimed, 1, &options));
    }
  });
}

OrtStatus* compile(OrtEp* provider, const OrtGraph** graphs, const OrtNode** fused_nodes,
                   std::size_t count, OrtNodeComputeInfo** results, OrtNode**) noexcept {
  return guarded([&] {
    const Order order = static_cast<Provider*>(provider)->order;
    std::vector<std::unique_ptr<CompiledNode>> nodes;
    for (std::size_t i = 0; i < count; ++i) {
      const Ort::ConstNode node = Ort::ConstGraph(graphs[i]).GetNodes().at(0);
      Kernel kernel = make_kernel(node, Ports(Ort::ConstNode(fused_nodes[i])));
      if (!kernel)
        throw Error(ErrorCode::internal, "a claimed node has changed: " + node.GetName());
      nodes.push_back(std::make_unique<CompiledNode>(std::move(kernel), order));
    }
    for (std::size_t i = 0; i < count; ++i) results[i] = nodes[i].release();
  });
}

void release_nodes(OrtEp*, OrtNodeComputeInfo** nodes, std::size_t count) noexcept {
  for (std::size_t i = 0; i < count; ++i) delete static_cast<CompiledNode*>(nodes[i]);
}

}  // namespace

Provider::Provider(Order chosen) : OrtEp{}, order(chosen) {
  ort_version_supported = api_version;
  GetName = [](const OrtEp*) noexcept { return provider_name; };
  GetCapability = claim_nodes;
  Compile = compile;
  ReleaseNodeComputeInfos = release_nodes;
}

}  // namespace upsweep::ort
