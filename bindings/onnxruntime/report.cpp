#include "report.hpp"

#include <nlohmann/json.hpp>

#include "upsweep/error.hpp"

namespace upsweep::ort {
namespace {

/// Names may repeat between graphs, but a node's number within its graph does not.
std::string position_of(const Ort::ConstNode& node) {
  const Ort::ConstGraph graph = node.GetGraph();
  const Ort::ConstNode parent = graph.GetParentNode();
  const std::string outer = parent != nullptr ? std::to_string(parent.GetId()) : "";
  return outer + '/' + graph.GetName() + '/' + std::to_string(node.GetId()) + '/' +
         node.GetOutputs().at(0).GetName();
}

}  // namespace

Report::Report(const OrtLogger* logger, const std::optional<std::string>& path) : logger_(logger) {
  if (!path) return;
  file_.open(*path);
  if (!file_) {
    throw Error(ErrorCode::invalid_argument, "Upsweep cannot write its report to '" + *path + "'");
  }
}

void Report::add(const Ort::ConstNode& node, const char* reason) {
  if (!listed_.insert(position_of(node)).second) return;
  const std::string op = node.GetOperatorType();
  const std::string name = node.GetName();
  const std::string output = node.GetOutputs().at(0).GetName();

  const std::string subject = op + " '" + name + "' (output '" + output + "')";
  const std::string message =
      reason != nullptr ? "Upsweep leaves " + subject + ": " + reason : "Upsweep takes " + subject;
  ORT_CXX_LOG(Ort::Logger(logger_), ORT_LOGGING_LEVEL_INFO, message.c_str());

  if (!file_.is_open()) return;
  const nlohmann::ordered_json line = {{"operator", op},
                                       {"name", name},
                                       {"output", output},
                                       {"taken", reason == nullptr},
                                       {"reason", reason != nullptr ? reason : ""}};
  file_ << line.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) << '\n'
        << std::flush;
}

}  // namespace upsweep::ort
